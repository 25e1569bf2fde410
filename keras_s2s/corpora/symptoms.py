"""Signs that a corpus was damaged or prepared for another toolkit, though each pair could be sound."""

import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap
from operator import ne
from statistics import correlation, fmean

# What Moses's tokenizer writes for ' " & < > [ ] and |.
_ESCAPE = re.compile("&(?:apos|quot|amp|lt|gt|#91|#93|#124);")
# How subword-nmt and OpenNMT mark a word that they have cut.
_JOINER = re.compile(r"\w@@ |￭")
# Any large corpus has a few by chance.
_LEAST_SHARE = 0.01
_LONG_RUN_OF_COPIES = 100

_ASKING = ("?", "？", "؟")
_WINDOW, _SHORT_WINDOW, _STRIDE = 100, 30, 50
_SHIFTS = (1, -1, 2, -2, 3, -3)
_LEAST_CORRELATION = 0.6
_STANDARD_ERRORS = 4
# One question that is in step outweighs several that are not, so chance cannot add up to a slip.
_WEIGHT_IN_STEP, _QUESTIONS_OUT_OF_STEP = 4, 30


class Symptoms:
    """Watches one pass over a corpus, in constant memory. Pairs are numbered from 1."""

    def __init__(self) -> None:
        self._count = 0
        self._escapes: set[str] = set()
        self._escaped, self._cut, self._copies = _Tally(), _Tally(), _Tally()
        self._run_of_copies = self._long_run_from = 0
        self._lengths: deque[tuple[float, float]] = deque(maxlen=2 * _WINDOW)  # as logarithms
        self._asked = False, False  # whether each side of the last pair was a question
        self._misplaced = {1: _Tally(), -1: _Tally()}  # by shift
        self._slip: tuple[int, int] | None = None  # the pair at which it starts, and its shift

    def add(self, source: str, target: str) -> None:
        self._count += 1
        both = f"{source} {target}"
        # Beside tags, escapes are as they should be.
        if "&" in both and "<" not in both and (found := _ESCAPE.findall(both)):
            self._escaped.add(self._count)
            self._escapes.update(found)
        if ("@@" in both or "￭" in both) and _JOINER.search(both):
            self._cut.add(self._count)
        if source != target:
            self._run_of_copies = 0
        elif source:
            self._copies.add(self._count)
            self._run_of_copies += 1
            if self._run_of_copies == _LONG_RUN_OF_COPIES and not self._long_run_from:
                self._long_run_from = self._count + 1 - _LONG_RUN_OF_COPIES
        self._follow_questions(source.endswith(_ASKING), target.endswith(_ASKING))
        # A blank side says nothing of lengths.
        self._lengths.append((math.log(len(source or target or " ")), math.log(len(target or source or " "))))
        if not self._count % _STRIDE:
            self._look_for_slip(_WINDOW)

    def warnings(self) -> Iterator[str]:
        """After the last pair."""
        self._look_for_slip(_WINDOW)
        self._look_for_slip(_SHORT_WINDOW)
        if self._slip:
            start, shift = self._slip
            where = f"{abs(shift)} line{'s' * (abs(shift) > 1)} {'below' if shift > 0 else 'above'}"
            yield (
                f"the sides seem to be out of step from about pair {start}: each source fits the target "
                f"{where} better than its own. Look there for a line that is missing or split"
            )
        count, escaped, cut, copies = self._count, self._escaped, self._cut, self._copies
        if escaped.count >= _LEAST_SHARE * count:
            yield (
                f"{escaped.count} of {count} pairs hold the escapes {' '.join(sorted(self._escapes))}, as "
                f"Moses and HTML write them, from pair {escaped.first} on. A model would learn them in "
                "place of the characters; undo them first, with Python's html.unescape for example"
            )
        if cut.count >= _LEAST_SHARE * count:
            yield (
                f"{cut.count} of {count} pairs are already cut into pieces with @@ or ￭, from pair "
                f"{cut.first} on. A model would learn to write those marks; give it the text as it was before"
            )
        if self._long_run_from or 2 * copies.count > max(count, 4):
            yield (
                f"in {copies.count} of {count} pairs the target equals its source, from pair "
                f"{self._long_run_from or copies.first} on. A model would learn to leave text as it is; "
                "check that they were translated"
            )

    def _follow_questions(self, source: bool, target: bool) -> None:
        """Question marks show a slip where lengths cannot, as in a corpus that is sorted by length."""
        (last_source, last_target), self._asked = self._asked, (source, target)
        if target == last_target or self._slip:
            return
        for shift, fits in {1: last_source == target, -1: source == last_target}.items():
            tally = self._misplaced[shift]
            if fits:
                tally.add(self._count)
            elif tally.count > _WEIGHT_IN_STEP:
                tally.count -= _WEIGHT_IN_STEP
            else:
                self._misplaced[shift] = _Tally()
            if tally.count >= _QUESTIONS_OUT_OF_STEP:
                self._slip = tally.first, shift

    def _look_for_slip(self, window: int) -> None:
        """A long text has a long translation. After a slip, a neighbour's length fits clearly better."""
        if self._slip:
            return
        recent = list(self._lengths)[-window:]
        # In a sorted corpus, one step in the lengths would decide.
        is_varied = all(
            2 * sum(starmap(ne, pairwise(side))) > len(side) for side in zip(*recent, strict=True)
        )
        if len(recent) < _SHORT_WINDOW // 2 or not is_varied:
            return
        if (in_step := _fit(recent, 0)) > _LEAST_CORRELATION:  # which hardly any shift could clearly beat
            return
        best, shift = max((_fit(recent, shift), shift) for shift in _SHIFTS)
        # Fisher's test of two correlations.
        gain = (math.atanh(best) - math.atanh(in_step)) * math.sqrt((len(recent) - 3) / 2)
        if best > _LEAST_CORRELATION and gain > _STANDARD_ERRORS:
            self._slip = self._start_of(shift), shift

    def _start_of(self, shift: int) -> int:
        """The pair up to which the lengths differ least in step, and from which they do when shifted."""
        sources, targets = zip(*self._lengths, strict=True)
        usual = fmean(targets) - fmean(sources)
        costs = (
            abs(targets[at] - source - usual) - abs(targets[(at + shift) % len(targets)] - source - usual)
            for at, source in enumerate(sources)
        )
        totals = list(accumulate(costs, initial=0.0))
        return self._count - len(sources) + totals.index(min(totals)) + 1


class _Tally:
    count = first = 0

    def add(self, number: int) -> None:
        self.count, self.first = self.count + 1, self.first or number


def _fit(lengths: list[tuple[float, float]], shift: int) -> float:
    """The correlation of each source's length with that of the target `shift` pairs on."""
    sources, targets = zip(*lengths, strict=True)
    pairs = zip(sources[max(-shift, 0) :], targets[max(shift, 0) :], strict=False)
    return 0.999 * correlation(*zip(*pairs, strict=True))  # short of 1, where atanh has no value
