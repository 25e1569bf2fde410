"""The whole Translator, in the steps that /translate queues."""

from collections.abc import Mapping, Sequence

from keras_s2s.runtime.joining import Prepared, Searched
from keras_s2s.runtime.preparation import Sentence
from keras_s2s.server.signatures import ServedModel
from keras_s2s.server.work import search_work


class RunningText:
    """Splits texts into segments, says what each may cost, and searches those of any requests together.

    Args:
        model: Gives the translator and the search settings.
    """

    def __init__(self, model: ServedModel) -> None:
        self._model = model
        # They are the same for every text. Two sentences, so that no client waits for the splitter to load.
        self._options = self.prepare(["Warm up. Now."], {})[0].options

    def prepare(self, texts: Sequence[str], glossary: Mapping[str, str]) -> list[Prepared]:
        return self._model.translator.prepare(texts, glossary=glossary or None, **self._model.search)

    def work(self, segment: Sentence) -> int:
        def forcing(terms: list[list[int]]) -> int:
            limits = self._model.beam_size, self._model.info.max_tokens
            return search_work(len(segment.source), *limits, terms=[len(term) for term in terms])

        may_search_again = segment.terms != segment.required
        return forcing(segment.required) + (forcing(segment.terms) if may_search_again else 0)

    def search(self, segments: Sequence[Sentence]) -> list[Searched]:
        return self._model.translator.search(segments, self._options)
