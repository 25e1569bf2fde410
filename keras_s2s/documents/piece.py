"""One stretch of a document's prose, between the file and the translator.

A format says which parts of the stretch are not plain text, and what each is to the sentence around it:

    as written    Run `make`, then *read\\n> the rest*.[^a]
    masked        Run □, then ‹read the rest›.†           WORD, OPEN, a space, CLOSE and ASIDE
    text          Run <1/>, then <2>read the rest</2>.[^3]
    translation   Lancez <1/>, puis <2>lisez la suite</2>.[^3]
    written       Lancez `make`, puis *lisez\\n> la suite*.[^a]

BREAK is for what must keep its place, and any other sign is the character that an escape stands for.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import ClassVar, NamedTuple

from keras_s2s.text.characters import IN_WORD, PAUSES, STOPS
from keras_s2s.text.marks import ASIDE, BREAK, CLOSE, CUT, OPEN, RANGE, WORD
from keras_s2s.text.masking import Mask, Masked, Pass, Rule

TAG = re.compile(r"(</?\d+/?>|\[\^\d+\]|<br \d+>)")
LINE_END = re.compile(r"\r\n?|\n")
# A number such as 1,250 means another in many languages, so it is translated even where it stands alone.
WORDS = re.compile(r"[^\W\d_]+|\d,\d{3}")
_TAGS = {OPEN: "<{}>", CLOSE: "</{}>", WORD: "<{}/>", ASIDE: "[^{}]", BREAK: "<br {}>"}
_VALUES = {"true", "false", "null", "ltr", "rtl"}
# The translator would drop these, or take them for its own marks.
_UNREADABLE = re.compile(f"[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff{RANGE}]")
_INSIDE, _GAP = f"[^<>{OPEN}{CLOSE}{BREAK}]", rf"[\s{ASIDE}{BREAK}]"
_QUOTED_MARKUP = Pass(
    Rule(Mask(rf"</?\w(?:(?!\s){_INSIDE})*>|<\w+ (?:\d+|(?:(?!=){_INSIDE})*={_INSIDE}*)>|\[\^\d+\]", WORD)),
    Rule(Mask(rf"{WORD}\[[\d;]*m", BREAK)),  # a terminal's colour, whose ESC is unreadable
    needs=r"[<\[]",
)
_SPLIT_WORD = (
    rf"(?<!{IN_WORD})(?:{IN_WORD}+{OPEN}{IN_WORD}+{CLOSE}{IN_WORD}*|{OPEN}{IN_WORD}+{CLOSE}{IN_WORD}{{2,}})"
)
# A link in bold is one pair, so that the model cannot put words between its tags.
_DOUBLE_PAIRS = Pass(Rule(Mask(OPEN * 2, OPEN), f"[^{OPEN}{CLOSE}]*", Mask(CLOSE * 2, CLOSE)), needs=OPEN)
_TIDYING = Pass(
    # An icon or a footnote at an edge is no word of the sentence, and stays at that edge.
    Rule(Mask(rf"(?<!{_GAP})(?:{_GAP}*{BREAK}{_GAP}*|{_GAP}+\Z)|\A{_GAP}+", BREAK)),
    Rule(Mask(f"{ASIDE}{{2,}}", ASIDE)),
    Rule(Mask(_SPLIT_WORD, WORD), warning="untranslated"),
)
# For a place that has no way to escape them.
_LOOKALIKES = dict(zip("<>{}#|", "‹›()＃¦", strict=True))


@dataclass(slots=True)
class Mark:
    """`sign` stands for `source[start:end]`."""

    start: int
    end: int
    sign: str


class Part(NamedTuple):
    """Of a translation: the model's words, or with a `mark`, what the source has there."""

    text: str
    mark: Mark | None = None


def escaped_character(start: int, end: int, meaning: str) -> Mark:
    is_readable = len(meaning) == 1 and not _UNREADABLE.match(meaning)
    return Mark(start, end, meaning if is_readable else WORD)


def cover(marks: list[Mark], start: int, end: int, sign: str) -> list[Mark]:
    """Put one mark in place of the last ones, from `start` on, and give those."""
    first = bisect_right(marks, start, key=lambda mark: mark.end)
    inner = marks[first:]
    marks[first:] = [Mark(min(start, inner[0].start) if inner else start, end, sign)]
    return inner


class Piece:
    """`text` is what to translate, and is empty if there is nothing. A format adds how to write it back."""

    passes: ClassVar[Sequence[Pass]] = ()  # for what a pattern finds, once the escapes have been read
    # Where a line may end, for a translation that is wrapped over as many lines as its source.
    line_ends = re.compile(r"(?<=[^\s\\]) (?<!<br )(?=[\w(«“\"]|<\d)")

    def __init__(self, source: str, start: int, end: int, marks: Iterable[Mark] = ()) -> None:
        self.source, self.start, self.end = source, start, end
        masked = Masked(source[start:end])
        masked.text = _UNREADABLE.sub(WORD, masked.text)
        masked.replace([(one.start - start, one.end - start, one.sign.replace(CUT, BREAK)) for one in marks])
        masked.apply([*self.passes, _QUOTED_MARKUP])
        if OPEN in masked.text or CLOSE in masked.text:
            for edits in (_unpaired, _wordless_pairs, _outside_prose):
                masked.replace(edits(masked.text))
        masked.apply([_DOUBLE_PAIRS, _DOUBLE_PAIRS, _TIDYING])
        self.warnings = [(start + place, code) for place, code in masked.warnings]
        self.rewritten: dict[int, str] = {}  # characters of its marks that change if its words do
        self.gaps: list[tuple[int, Mark]] = []  # the line ends among its words, by their place in `text`
        self.marks: dict[str, Mark] = {}  # by their tags
        self._spellings: dict[str, Mark] = {}  # characters that it always writes as escapes
        self._places: list[tuple[int, int]] = []  # places in `text`, with theirs in the source
        self.bare = ""  # the characters that it writes as they are
        prose = masked.text.strip(BREAK)
        first = int(masked.text.startswith(BREAK))
        self._edges = [start + masked.bounds[at] for at in (first, first + len(prose))]
        is_prose = WORDS.search(prose) and prose not in _VALUES
        self.text = self._tagged(prose, masked.bounds[first:]) if is_prose else ""

    def _tagged(self, prose: str, bounds: Sequence[int]) -> str:
        numbers, unclosed, shown, bare, length = count(1), list[int](), [], set(), 0
        for at, sign in enumerate(prose):
            start, end = self.start + bounds[at], self.start + bounds[at + 1]
            if self.source[start:end] == sign and sign not in _TAGS:
                bare.add(sign)
            else:
                mark = Mark(start, end, sign)
                if sign in _TAGS:
                    number = unclosed.pop() if sign == CLOSE else next(numbers)
                    unclosed += [number] * (sign == OPEN)
                    self.marks[sign := _TAGS[sign].format(number)] = mark
                elif sign != " ":
                    self._spellings[sign] = mark
                elif LINE_END.search(self.source, start, end):
                    self.gaps.append((length, mark))
                self._places.append((length + len(sign), end))
            shown.append(sign)
            length += len(sign)
        self.bare = "".join(bare)
        self._spellings = {sign: mark for sign, mark in self._spellings.items() if sign not in bare}
        return "".join(shown)

    def place(self, offset: int) -> int:
        """A place in the source on the same line as `text[offset]`."""
        index = bisect_right(self._places, offset, key=lambda pair: pair[0])
        return self._places[index - 1][1] if index else self._edges[0]

    def restored(self, translation: str, raw: Callable[[int, int], str]) -> str | None:
        """What takes its place in the file, or None if the markup would suffer. `raw` gives the source."""
        translation = self._with_own_tags(translation)
        if not self._is_whole(translation):
            return None
        before, after = Mark(self.start, self._edges[0], BREAK), Mark(self._edges[1], self.end, BREAK)
        pieces: list[str | Mark] = [before]
        for gap, line in self.shared_out(translation):
            pieces += [*([gap] if gap else []), *self._split(line)]
        return self.written(
            [
                Part(one) if isinstance(one, str) else Part(raw(one.start, one.end), one)
                for one in (*pieces, after)
            ]
        )

    def _with_own_tags(self, translation: str) -> str:
        """On one line. What only looks like one of its tags is made to look otherwise."""
        unseen = dict.fromkeys(self.marks, True)
        line = re.sub(r"(?<!\s)\s*[\r\n\f\x85\u2028\u2029]\s*", " ", _UNREADABLE.sub("", translation).strip())
        line = TAG.sub(lambda tag: tag[0] if unseen.pop(tag[0], False) else f"({tag[0][1:-1]})", line)
        line = re.sub(r"(<(\d+)>)\s*(</\2>)", self._refilled, line)
        return re.sub(r"(?:(?<! ) +)?(<br \d+>) *", r"\1", line)

    def _refilled(self, pair: re.Match[str]) -> str:
        """An empty link could not be seen, so it gets the source's words."""
        words = self.text.partition(pair[1])[2].partition(pair[3])[0]
        return f"{pair[1]}{TAG.sub('', words).strip()}{pair[3]}"

    def _is_whole(self, translation: str) -> bool:
        """Whether it has some text and every tag, with the pairs nested and the breaks in order."""
        tags, unclosed = TAG.findall(translation), []
        for tag in tags:
            if self.marks[tag].sign == OPEN:
                unclosed.append(tag)
            elif self.marks[tag].sign == CLOSE and (not unclosed or unclosed.pop() != tag.replace("/", "")):
                return False
        breaks = [self.marks[tag].start for tag in tags if self.marks[tag].sign == BREAK]
        has_text = bool(TAG.sub("", translation).strip())
        return has_text and len(tags) == len(self.marks) and breaks == sorted(breaks)

    def _split(self, line: str) -> Iterator[str | Mark]:
        marks = self.marks | self._spellings if self._spellings else self.marks
        spelled = "".join(f"|{re.escape(sign)}" for sign in sorted(self._spellings))
        for index, text in enumerate(re.split(f"({TAG.pattern[1:-1]}{spelled})", line)):
            if text:
                yield marks[text] if index % 2 else text

    def shared_out(self, translation: str) -> list[tuple[Mark | None, str]]:
        """Its lines, each with the gap before it."""
        ends = [match.span() for match in self.line_ends.finditer(translation)]
        return self.cut(translation, self.gaps[: len(ends)], ends)

    def cut(
        self, translation: str, gaps: list[tuple[int, Mark]], ends: list[tuple[int, int]]
    ) -> list[tuple[Mark | None, str]]:
        """Each gap takes one of `ends`: as far in as it was in the source, or at a pause nearby."""
        chosen, first = [], 0
        for left, (offset, _) in zip(range(len(gaps), 0, -1), gaps, strict=True):
            wanted, last = offset * len(translation) / len(self.text), len(ends) - left
            pull = 14 if self.text[offset - 1] in STOPS + PAUSES else 3  # in characters
            near = bisect_left(ends, (wanted,), first, last)
            costs = {
                index: abs(ends[index][0] - wanted)
                - pull * (translation[ends[index][0] - 1] in STOPS + PAUSES)
                for index in range(max(first, near - 8), min(last, near + 8) + 1)
            }
            first = min(costs, key=costs.__getitem__) + 1
            chosen.append(ends[first - 1])
        edges = pairwise([(0, 0), *chosen, (len(translation), 0)])
        lines = [translation[start:end] for (_, start), (end, _) in edges]
        return list(zip([None, *(mark for _, mark in gaps)], lines, strict=True))

    def written(self, parts: list[Part]) -> str | None:
        return "".join(part.text if part.mark else self.escaped(part.text) for part in parts)

    def escaped(self, text: str) -> str:
        """The model's words, so that they cannot be markup."""
        raise NotImplementedError

    def defused(self, text: str, signs: str) -> str:
        """With a lookalike for each of `signs`, unless the source has that sign in its own text."""
        return text.translate({ord(sign): _LOOKALIKES[sign] for sign in signs if sign not in self.bare})


_PAIRS = re.compile(f"[{OPEN}{CLOSE}]")
_PAIRS_AND_WORDS = re.compile(f"{_PAIRS.pattern}|{WORDS.pattern}")
Edits = list[tuple[int, int, str]]


def _unpaired(text: str) -> Edits:
    """A tag whose partner is in another piece stays where it is."""
    unpaired: list[int] = []
    for match in _PAIRS.finditer(text):
        if match[0] == CLOSE and unpaired and text[unpaired[-1]] == OPEN:
            unpaired.pop()
        else:
            unpaired.append(match.start())
    return [(at, at + 1, BREAK) for at in unpaired]


def _wordless_pairs(text: str) -> Edits:
    """A pair around no word is one span: a word if it holds code or a number, but for a footnote's."""
    unclosed, last_word, spans = [], -1, list[tuple[int, int]]()
    for match in _PAIRS_AND_WORDS.finditer(text):
        if match[0] == OPEN:
            unclosed.append(match.start())
        elif match[0] != CLOSE:
            last_word = match.start()
        elif last_word < (start := unclosed.pop()):
            spans[bisect_left(spans, (start,)) :] = [(start, match.end())]

    def sign(start: int, end: int) -> str:
        inner, is_attached = text[start:end], bool(text[start - 1 : start].strip(f" ({OPEN}{BREAK}"))
        is_word = WORD in inner or (any(map(str.isdecimal, inner)) and not is_attached)
        return BREAK if BREAK in inner else WORD if is_word else ASIDE

    return [(start, end, sign(start, end)) for start, end in spans]


def _outside_prose(text: str) -> Edits:
    """Pairs with no words between them, as in a row of links, are layout around their own texts."""
    unclosed, has_words, prose = [0], set[int](), list[tuple[int, int]]()
    for match in _PAIRS_AND_WORDS.finditer(text):
        if match[0] == OPEN:
            unclosed.append(match.end())
        elif match[0] != CLOSE:
            has_words.add(unclosed[-1])
        elif (start := unclosed.pop()) in has_words:
            prose[bisect_left(prose, (start,)) :] = [(start, match.start())]
    edges = pairwise([(0, 0), *prose, (len(text), 0)])
    return [] if 0 in has_words else [(start, end, BREAK) for (_, start), (end, _) in edges]
