"""Translating with a run folder or an export. TensorFlow is imported only for a model that needs it."""

from keras_s2s.documents.po import FilledCatalogue
from keras_s2s.runtime.catalogue import translate_catalogue
from keras_s2s.runtime.files import TranslatedFile, translate_file
from keras_s2s.runtime.glossary import Glossary
from keras_s2s.runtime.options import Limits, SearchOptions
from keras_s2s.runtime.results import AttentionMap, Hypothesis, Score, Translation
from keras_s2s.runtime.translator import Translator

__all__ = [
    "AttentionMap",
    "FilledCatalogue",
    "Glossary",
    "Hypothesis",
    "Limits",
    "Score",
    "SearchOptions",
    "TranslatedFile",
    "Translation",
    "Translator",
    "translate_catalogue",
    "translate_file",
]
