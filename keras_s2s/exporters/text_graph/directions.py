"""`text/directions.py` in array operations: each text gets the rules of its language, and all share a search.

Every direction's steps run on every batch, with the others' texts left empty.
"""

from collections.abc import Sequence

from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, joined, only
from keras_s2s.exporters.text_graph.tables import Trie, code_points, stored
from keras_s2s.exporters.text_graph.tokenizer import Pieces
from keras_s2s.exporters.text_graph.translator import Answer, Found, GraphTranslator, Search
from keras_s2s.text.directions import Directions, tagged
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.pieces import Tokenizer

_UNKNOWN = -1


class GraphDirections:
    def __init__(
        self,
        graph: Graph,
        directions: Directions,
        tokenizer: Tokenizer,
        pieces: Pieces,
        options: ExportOptions,
    ) -> None:
        self._graph, self._directions, self._pieces, self._options = graph, directions, pieces, options
        is_raw = directions.takes_any_tag and not (options.split or options.protect)
        tag = None if is_raw else directions.tag
        self.has_tags = bool(directions.tag) and not directions.takes_any_tag
        self._steps = [
            GraphTranslator(graph, one, tag, tokenizer, pieces, options) for one in directions.rules
        ]
        self._first = self._steps[0]

    def __call__(self, text: Tensor, too_long: Tensor, search: Search) -> Answer:
        """`text` is rows. One that is `too_long` [B] should be empty."""
        text, tags = self._first.without_tags(self._first.cleaned(text))
        refusals = too_long.cast() * WARNING_BITS["too_long"]
        if not (tags and self.has_tags):
            sources, finish = self._first.read(text, tags)
            return finish(self._first.searched(Rows(sources), search), refusals)
        numbers = self._chosen(text, tags)
        refusals += numbers.part(0, -1).equals(_UNKNOWN).cast() * WARNING_BITS["no_language"]
        own_tags = self._own_tags(numbers)
        batches, finishes = zip(
            *(
                steps.read(_emptied(text, numbers, number), own_tags)
                for number, steps in enumerate(self._steps)
            ),
            strict=True,
        )
        # Only the last one keeps its spare row.
        found = self._first.searched(
            Rows(self._graph.join(*(one.part(0, -1) for one in batches[:-1]), batches[-1])), search
        )
        answers, start = [], self._graph.join(0)
        for sources, finish in zip(batches, finishes, strict=True):
            count = (Rows(sources).ends.size() - 1) * self._options.beam_size
            own = self._graph.join(self._graph.range(count) + start, found.scores.size() - 1)
            answers.append(finish(Found(Rows(found.ids).of(own), *(one[own] for one in found[1:])), refusals))
            start += count
        return self._merged(answers, numbers.at_least(0))

    def _chosen(self, text: Tensor, tags: Tensor) -> Tensor:
        """For each row, the number of its direction, or `_UNKNOWN`. A blank one needs no tag."""
        numbers, given = self._directions.numbers, Rows(tags)
        without = (Rows(text).count(text > SPACE) > 0).where(numbers.get("", _UNKNOWN), numbers.get("", 0))
        if not (known := {tag: number + 1 for tag, number in numbers.items() if tag}):
            return (given.lengths > 0).where(_UNKNOWN, without)
        return (given.lengths > 0).where(Trie(self._graph, known).longest(tags, given.starts)[0] - 1, without)

    def _own_tags(self, numbers: Tensor) -> Tensor:
        """A row for each text, which the model reads before each of its sentences."""
        tags = ["", *(tagged(rules.conventions.tag, "") for rules in self._directions.rules)]
        table = stored(self._graph, code_points("".join(f"{tag}\0" for tag in tags)))
        return Rows(table).of(self._graph.join(numbers.part(0, -1) + 1, 0))

    def _merged(self, answers: list[Answer], numbers: Tensor) -> Answer:
        graph, texts = self._graph, numbers.part(0, -1)
        slots = numbers[graph.range(texts.size() * self._options.n_best + 1) // self._options.n_best]

        translations, *figures = zip(*answers, strict=True)
        return Answer(
            _picked_rows(translations, slots),
            *(_picked(parts, slots.part(0, -1)) for parts in figures[:3]),
            *(_picked(parts, texts) for parts in figures[3:]),
        )

    def as_it_stands(self, text: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Rows of one sentence with nothing protected, as the model reads them.

        And for each row its direction, and whether it was all capitals.
        """
        text = self._pieces.normalise(self._first.without_marks(text))
        numbers, tags = Rows(text).ends * 0, None
        if self.has_tags:
            text, tags = self._first.without_tags(text)
            numbers = self._chosen(text, tags or text)
        ordinary, capitals = zip(
            *(one.in_ordinary_case(one.folded(text, False), False) for one in self._steps), strict=True
        )
        own = numbers.at_least(0)
        read = _picked_rows(ordinary, own)
        read = joined(Rows(self._own_tags(numbers)), Rows(read)) if tags else read
        return read, numbers, _picked(capitals, own)

    def as_it_comes(self, outputs: Tensor, numbers: Tensor, capitals: Tensor) -> Tensor:
        """The translations of such rows. One in no known direction is left empty."""
        rows = Rows(outputs).numbers()
        text = only(outputs, (outputs < 1) | (numbers[rows] >= 0))
        for number, steps in enumerate(self._steps):
            text = steps.in_capitals(text, (capitals & numbers.equals(number))[Rows(text).numbers()])
        return text

    def with_its_tag(self, text: Tensor) -> Tensor:
        """For scoring with a model that `has_tags`, where nothing else is done to a text."""
        text, tags = self._first.without_tags(text)
        return joined(Rows(self._own_tags(self._chosen(text, tags or text))), Rows(text))


def _emptied(text: Tensor, numbers: Tensor, number: int) -> Tensor:
    rows = Rows(text)
    return only(text, rows.is_end | numbers[rows.numbers()].equals(number))


def _picked(parts: Sequence[Tensor], owners: Tensor) -> Tensor:
    """Each entry from the part that `owners` names for it."""
    return owners.graph.join(*parts)[owners * owners.size() + owners.indices()]


def _picked_rows(parts: Sequence[Tensor], owners: Tensor) -> Tensor:
    if len(parts) == 1:
        return parts[0]
    return Rows(owners.graph.join(*parts)).of(owners * owners.size() + owners.indices())
