"""The translator of one direction, around a search: `runtime/texts.py` in array operations, for both formats.

Shapes in comments: B texts, S segments, K hypotheses of each, N slots for alternatives. Unless it says
otherwise, a vector that has an entry for each text or segment has a last one for the spare row.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW, ExportOptions
from keras_s2s.exporters.text_graph import faults, segments
from keras_s2s.exporters.text_graph.casing import GraphCasing, upper_case_rules
from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.masking import Masked, Masker, one_of
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, covered, joined, only, repeat, spans
from keras_s2s.exporters.text_graph.segments import Segments, Shown, StandIns
from keras_s2s.exporters.text_graph.tables import Lookup, Rewriter
from keras_s2s.exporters.text_graph.tokenizer import Pieces
from keras_s2s.runtime.segment import FAULTS
from keras_s2s.search.parts import IMPOSSIBLE
from keras_s2s.text import marks
from keras_s2s.text.masking import Mask, Pass, Rule
from keras_s2s.text.rules import CARRIES_ITS_SPACE, TextRules
from keras_s2s.text.warnings import WARNING_BITS, confidence_divisor
from keras_s2s.tokenizer.normalisation import CONTROL, ODD_LINE_END
from keras_s2s.tokenizer.pieces import Tokenizer

# From ids [rows, length] to target ids [rows, K, length], and scores, log_probs and truncated [rows, K].
Search = Callable[[Tensor], Sequence[Tensor]]

# So many segments are searched at once, which bounds the memory that a long text takes.
_SEARCHED_TOGETHER = 64
# No more of a source can fit the model, so no more is checked for its numbers.
_CHARACTERS_PER_TOKEN = 16
_MARK = one_of(marks.RANGE)


class Answer(NamedTuple):
    """With nothing for the spare row."""

    translations: Tensor  # B * N rows, and the spare one; best first, all different
    scores: Tensor  # [B * N], IMPOSSIBLE in an empty slot
    log_probs: Tensor  # [B * N]
    truncated: Tensor  # [B * N]
    warnings: Tensor  # [B], of `WARNING_BITS`
    confidence: Tensor  # [B]
    source_truncated: Tensor  # [B]


class Found(NamedTuple):
    ids: Tensor  # S * K rows, and the spare one
    scores: Tensor  # [S * K], with one more for the spare row
    log_probs: Tensor
    truncated: Tensor


class _Reading(NamedTuple):
    found_in: Segments
    texts: Tensor  # [S], the text of each
    normal: Tensor
    shown: Shown
    has_spans: Tensor
    capitals: Tensor
    lowered: Tensor  # [S], whether it is read without its first capital
    sources: Rows


# From what the search found, and the bits [B] of the texts that are refused and so were left empty.
Finish = Callable[[Found, Tensor], Answer]


class GraphTranslator:
    def __init__(
        self,
        graph: Graph,
        rules: TextRules,
        tag: re.Pattern[str] | None,
        tokenizer: Tokenizer,
        pieces: Pieces,
        options: ExportOptions,
    ) -> None:
        self._graph, self._rules, self._pieces = graph, rules, pieces
        self._longest = (options.max_output_tokens or rules.max_tokens) + len(rules.stand_ins.all)
        self._beam, self._slots = options.beam_size, options.n_best
        self._split, self._protect = options.split, options.protect
        self._own = [Pass(Rule(Mask(pattern, marks.WORD))) for pattern in options.patterns]
        self._first = [*self._own, *rules.spans * self._protect, *rules.sentences * self._split]
        self._clauses = [rules.clauses] * rules.cuts_clauses(self._split, self._protect)
        self._layout = rules.layout * self._protect
        self._tag = (
            [Pass(Rule(Mask(rf"(?<![\s\S])(?:{tag.pattern})", marks.GONE)), needs="[<>_]")] if tag else []
        )
        checks = [rules.misplaced, *(values.scan for values in rules.values)]
        tests = [*segments.TESTS, *faults.TESTS, CONTROL, ODD_LINE_END, CARRIES_ITS_SPACE, _MARK, rules.signs]
        passes = [*self._tag, *self._first, *self._clauses, *self._layout, *checks]
        self._masker = Masker(graph, list(dict.fromkeys(passes)), [*tests, *filter(None, [rules.unreadable])])
        self._stand_ins = StandIns(graph, self._masker, rules, self._beam)
        self._faults = faults.Faults(graph, self._masker, rules, self._beam)
        casing = GraphCasing(graph, rules.casing) if rules.casing.usual else None
        self._casing = casing and graph.function(casing.ordinary)
        lowers = self._protect and any(map(rules.casing.is_rare_with_a_capital, rules.casing.usual.values()))
        self._lowering = casing if lowers else None
        # A tokenizer of today's undoes pasted characters itself.
        pasted = {chr(code): plain for code, plain in tokenizer.pasted.items()}
        self._pasted = {
            old: new for old, new in pasted.items() if self._protect and tokenizer.normalised(old) != new
        }

    def _holds(self, test: re.Pattern[str], text: Tensor) -> Tensor:
        return self._masker.holds(test, self._masker.classes(text))

    def read(self, text: Tensor, tags: Tensor | None) -> tuple[Tensor, Finish]:
        """From cleaned rows and their tags, the segments as rows of ids, and the step after the search."""
        graph, rules, stand_ins = self._graph, self._rules, self._stand_ins
        masked = self._masked(text)
        found_in = Segments(self._masker, masked)
        texts = Rows(masked.text).numbers()[found_in.starts]

        normal = self._pieces.normalise(
            Rewriter(graph, self._pasted)(found_in.rows) if self._pasted else found_in.rows
        )
        ordinary, capitals = self.in_ordinary_case(normal, self._protect)
        lowered = Rows(normal).ends < 0
        if self._lowering:
            ordinary, lowered = graph.function(self._lowering.opening_in_lower_case)(ordinary)
        has_spans = stand_ins.are_needed(found_in)
        shown = Shown(
            *graph.branches(
                has_spans, lambda: stand_ins.shown(found_in, ordinary), *stand_ins.plain(ordinary)
            )
        )
        read = shown.text if tags is None else joined(Rows(Rows(tags).of(texts)), Rows(shown.text))
        # Spaces may have come together, and in its other case a letter may compose with the accent after it.
        is_changed = graph.branch(
            read.size().equals(normal.size()).scalar(), lambda: (~read.equals(normal)).any(), True
        )
        read = graph.branch(is_changed, lambda: self._pieces.normalise(read), read)
        sources = self._pieces.encode(read, rules.max_tokens)
        reading = _Reading(found_in, texts, normal, shown, has_spans, capitals, lowered, Rows(sources))
        return sources, partial(self._finished, reading)

    def _finished(self, reading: _Reading, found: Found, refusals: Tensor) -> Answer:
        graph, rules = self._graph, self._rules
        found_in, texts, normal, sources = reading.found_in, reading.texts, reading.normal, reading.sources
        masked = found_in.masked
        outputs = self._pieces.decode(found.ids)
        restored, flags = self._restored(reading, outputs)
        picks = self._chosen(restored, found.scores, flags)
        best = picks[found_in.starts.indices() * self._slots]  # [S]
        divisors = graph.tensor(
            np.array([confidence_divisor(size + 1) for size in range(self._longest + 1)], np.float32)
        )
        confidence = (found.log_probs / divisors[Rows(found.ids).lengths]).exp()[best]
        warnings = {code: flag[best] for code, flag in flags.items()} | {
            "cut": sources.lengths > rules.max_tokens,
            "limit": found.truncated[best] > 0,
            "unsure": confidence < float(rules.conventions.unsure_below),
        }
        if rules.unreadable:
            warnings["unreadable"] = (
                Rows(normal).count(self._holds(rules.unreadable, normal) & ~self._holds(_MARK, normal)) > 0
            )
        count = Rows(masked.text).ends.size()
        bits, owners = graph.filled(count, 0), Rows(masked.source).numbers()
        of_rules = {rule.warning for one in (*rules.spans, *rules.layout) for rule in one.rules}
        for code, bit in WARNING_BITS.items():
            flagged = graph.filled(count, 0)
            if code in warnings:
                flagged = flagged.put(texts, warnings[code].cast(), "max")
            if code in of_rules:
                flagged = flagged.put(owners, masked.warnings.equals(bit).cast(), "max")
            bits += flagged * bit
        bits = bits.part(0, -1) + refusals
        is_unread = (refusals > 0) | (bits % (2 * WARNING_BITS["cut"]) >= WARNING_BITS["cut"])
        least = graph.filled(count, 1.0).put(texts, confidence, "min").part(0, -1)
        translations, scores, log_probs, truncated = self._assembled(found_in, texts, restored, picks, found)
        return Answer(
            translations,
            scores,
            log_probs,
            truncated,
            bits,
            (refusals > 0).where(0.0, least),
            is_unread,
        )

    def cleaned(self, text: Tensor) -> Tensor:
        text = only(text, ~self._holds(CONTROL, text))
        text = self._holds(ODD_LINE_END, text).where(SPACE, text)
        if self._protect:
            return text
        text = self.without_marks(text)
        return (
            text if self._split and self._rules.conventions.task.takes_items else self._pieces.normalise(text)
        )

    def without_marks(self, text: Tensor) -> Tensor:
        return only(text, ~self._holds(_MARK, text))

    def without_tags(self, text: Tensor) -> tuple[Tensor, Tensor | None]:
        """And a row for each text that holds its language tag, if the model has any."""
        if not self._tag:
            return text, None

        def parted() -> list[Tensor]:
            masked, rows = self._masker.apply(Masked.of(text), self._tag), Rows(text)
            sizes = masked.widths()[Rows(masked.text).starts]
            is_tag = covered(text.size(), rows.starts, rows.starts + sizes * (sizes > 1).cast()) > 0
            return [only(text, ~is_tag), only(text, is_tag | rows.is_end)]

        untagged, tags = self._graph.branches(
            self._holds(self._rules.signs, text).any(), parted, text, only(text, text < 1)
        )
        return untagged, tags

    def folded(self, text: Tensor, protected: bool) -> Tensor:
        other = Lookup(self._graph, table)(text) if (table := self._rules.folded(protected)) else None
        return text if other is None else (other > 0).where(other, text)

    def _masked(self, text: Tensor) -> Masked:
        graph, masker, rules = self._graph, self._masker, self._rules
        plain = Masked.of(text, self.folded(text, self._protect))
        if not self._first:
            return plain
        is_needed = self._holds(rules.signs, plain.text).any() | bool(self._own)
        if self._clauses:
            is_needed |= self._may_be_long(plain.text).any()

        def masked() -> Masked:
            first = masker.apply(plain, self._first)
            cut = self._in_clauses(first) if self._clauses else first
            return masker.written(masker.apply(cut, self._layout) if self._layout else cut)

        return Masked(*graph.branches(is_needed, masked, *plain))

    def _may_be_long(self, text: Tensor) -> Tensor:
        """For each row. A token holds at least a byte."""
        rows, rules = Rows(text), self._rules
        most = min(rules.max_tokens - 1, rules.conventions.task.longest_stretch or rules.max_tokens)
        return rows.lengths + rows.count(text > 127) * 3 > most

    def _in_clauses(self, masked: Masked) -> Masked:
        sentences, rules = Segments(self._masker, masked), self._rules

        def cut() -> Masked:
            ids = self._pieces.encode(self._pieces.normalise(sentences.rows), rules.max_tokens)
            is_long = Rows(ids).lengths > rules.max_tokens
            if longest := rules.conventions.task.longest_stretch:
                is_long |= sentences.ends - sentences.starts > longest
            return self._masker.apply(
                masked, self._clauses, (is_long[sentences.numbers()] & sentences.inside).cast()
            )

        return Masked(*self._graph.branches(self._may_be_long(sentences.rows).any(), cut, *masked))

    def in_ordinary_case(self, text: Tensor, protected: bool) -> Sequence[Tensor]:
        """And for each row, whether it was all capitals."""
        return (
            self._casing(text, self._graph.join(int(protected)))
            if self._casing
            else [text, Rows(text).ends < 0]
        )

    def in_capitals(self, text: Tensor, flags: Tensor) -> Tensor:
        """Each character that has a flag."""
        upper = Rewriter(self._graph, upper_case_rules() | self._rules.upper_case)
        return self._graph.branch(flags.any(), lambda: upper(text, flags), text)

    def searched(self, sources: Rows, search: Search) -> Found:
        """Where there is no segment, the spare row is searched, as not every runtime takes an empty batch."""
        graph, count = self._graph, sources.ends.size() - 1

        def some(number: Tensor, ids: Tensor, *figures: Tensor) -> list[Tensor]:
            first = number * _SEARCHED_TOGETHER
            rows = graph.range((count - first).at_most(_SEARCHED_TOGETHER).at_least(1)) + first
            batch = Rows(sources.of(graph.join(rows, count))).padded(self._rules.max_tokens)
            targets, scores, log_probs, truncated = search(batch.cast(np.int32))
            targets = (
                targets.cast().reshape(rows.size() * self._beam, targets.size(2)).grown(0, 1, -1).reshape(-1)
            )
            new = [one.reshape(-1) for one in (scores, log_probs, truncated.cast())]
            ids = graph.join(ids, only(targets, ~targets.equals(0)).at_least(0))
            return [(count > first + _SEARCHED_TOGETHER).scalar(), ids, *map(graph.join, figures, new)]

        # Each starts with an entry that is dropped again, for the same reason.
        start = map(graph.tensor, ([0], np.zeros(1, np.float32), np.zeros(1, np.float32), [0]))
        ids, *figures = graph.loop_of_searches(
            some, *start, kinds=[(np.int64, 1), (np.float32, 1), (np.float32, 1), (np.int64, 1)]
        )
        end = count * self._beam + 1
        ids = ids.part(1, Rows(ids).ends[end - 1] + 1)
        return Found(graph.join(ids, 0), *(graph.join(one.part(1, end), one.part(0, 1)) for one in figures))

    def _restored(self, reading: _Reading, outputs: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The outputs as translations, and for each of `FAULTS` a flag for each of them."""
        graph, stand_ins, rules = self._graph, self._stand_ins, self._rules
        found_in, shown, has_spans = reading.found_in, reading.shown, reading.has_spans
        sources, rows = Rows(Rows(shown.text).cut(_CHARACTERS_PER_TOKEN * rules.max_tokens)), Rows(outputs)
        sound = rows.ends < 0

        def checked(check: Callable[[Rows, Rows], Tensor]) -> Tensor:
            return graph.join(check(sources, rows), [False])

        flags = {
            "number": checked(self._faults.numbers) if rules.keeps_numbers else sound,
            "repeats": checked(self._faults.repeats) if rules.conventions.task.repeats_are_faults else sound,
        }
        outputs = stand_ins.without_added_stops(found_in, outputs)

        def completed() -> list[Tensor]:
            whole, lacked = stand_ins.completed(shown, outputs)
            has_stand_ins = stand_ins.counts(shown)[rows.ends.indices() // self._beam] > 0
            forced = (checked(self._faults.misplaced) & has_stand_ins) | (lacked > 0)
            return [whole, stand_ins.stressed(found_in, shown, whole) > 0, forced]

        text, stressed, flags["forced"] = graph.branches(
            has_spans | stand_ins.have_marks(outputs), completed, outputs, outputs < 0, sound
        )
        owners = Rows(text).numbers() // self._beam
        raised = reading.capitals[owners] | stressed
        if self._lowering:
            raised |= reading.lowered[owners] & self._lowering.initials(text)
        text = self.in_capitals(text, raised)
        return graph.branch(has_spans, lambda: stand_ins.restored(found_in, shown, text), text), flags

    def _chosen(self, restored: Tensor, scores: Tensor, flags: dict[str, Tensor]) -> Tensor:
        """[S * N]: each segment's different hypotheses that have the least faults, then the spare one."""
        graph, rows, beam = self._graph, Rows(restored), self._beam
        hypotheses = rows.ends.indices()
        segment, rank = hypotheses // beam, hypotheses % beam
        badness = ((scores < EMPTY_SLOT_BELOW) & (rank > 0)).cast()
        for fault in FAULTS if self._protect else ():
            badness = badness * 2 + flags[fault].cast()
        count = segment.take([-1]) + 1
        is_fit = badness.equals(
            graph.filled(count, 2 ** (len(FAULTS) + 1)).put(segment, badness, "min")[segment]
        )
        if self._slots > 1:  # Two spellings in pieces can give one text; the later one goes.
            numbers = rows.numbers()
            texts = faults.hashes(
                hypotheses.size(), numbers, restored.indices() - rows.starts[numbers], restored
            )
            later, earlier = repeat(rank)
            earlier = segment[later] * beam + earlier
            is_fit &= (
                graph.totals(
                    hypotheses.size(), later, (texts[later].equals(texts[earlier]) & is_fit[earlier]).cast()
                )
                < 1
            )
        slots = is_fit.cast().sums_before()
        slots = slots - slots[segment * beam]
        kept = (is_fit & (slots < self._slots)).places()
        return graph.filled(count * self._slots, hypotheses.size() - 1).put(
            segment[kept] * self._slots + slots[kept], kept
        )

    def _assembled(
        self, found_in: Segments, texts: Tensor, restored: Tensor, picks: Tensor, found: Found
    ) -> list[Tensor]:
        """The first four parts of an `Answer`. Only a text of one segment fills more than its first slot."""
        graph, masked, width = self._graph, found_in.masked, self._slots
        rows, outputs = Rows(masked.text), Rows(restored)
        answers = graph.range((rows.ends.size() - 1) * width + 1)
        text, slot = answers // width, answers % width
        counts = graph.totals(rows.ends.size(), texts, 1)
        has_other = picks[counts.sums_before()[text] * width + slot] < outputs.ends.size() - 1
        is_real = (slot < 1) | (counts[text].equals(1) & has_other)

        # Each real slot copies its masked text, where a segment's first character stands for its output.
        owners, offsets = repeat(is_real.where(rows.lengths[text], 0) + 1)
        places = is_real.where(rows.starts[text], rows.ends[text])[owners] + offsets
        pick, is_first = picks[found_in.numbers()[places] * width + slot[owners]], found_in.is_first[places]
        mark, starts, sizes = masked.text[places], masked.bounds[places], masked.widths()[places]
        is_join = mark.equals(ord(marks.JOIN)) & (
            (sizes < 1) | (sizes.equals(1) & masked.source[starts].equals(SPACE))
        )
        sizes = (found_in.inside[places] | mark.equals(ord(marks.GONE))).where(0, is_join.where(1, sizes))
        pool = graph.join(-1, masked.source, restored)  # with -1 for the space between sentences
        starts = is_first.where(outputs.starts[pick] + masked.source.size(), is_join.where(-1, starts)) + 1
        whole = spans(pool, starts, is_first.where(outputs.lengths[pick], sizes))

        def spaced() -> Tensor:
            kept = only(
                whole, ~((whole < 0) & self._holds(CARRIES_ITS_SPACE, whole.at_least(0)).previous(False))
            )
            return (kept < 0).where(SPACE, kept)

        firsts = is_first.places()
        owners, pick = owners[firsts], pick[firsts]
        scores, log_probs = (
            is_real.where(0.0, IMPOSSIBLE).put(owners, values[pick], "add").part(0, -1)
            for values in (found.scores, found.log_probs)
        )
        truncated = graph.totals(answers.size(), owners, found.truncated[pick]).part(0, -1) > 0
        return [graph.branch(is_join.any(), spaced, whole), scores, log_probs, truncated]
