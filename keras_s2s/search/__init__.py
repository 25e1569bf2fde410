"""One search loop, and the pieces that steer it. These are tensor functions that know no model.

Shapes in comments: B sentences still being searched, K hypotheses of each, V vocabulary, T tokens.
"""

from keras_s2s.search.beam import Best
from keras_s2s.search.loop import search
from keras_s2s.search.parts import Hypotheses, Problem
from keras_s2s.search.sampling import Sample
from keras_s2s.search.terms import RequireTerms

__all__ = ["Best", "Hypotheses", "Problem", "RequireTerms", "Sample", "search"]
