"""SubRip and WebVTT. A sentence that runs over lines or cues is translated whole, and shared out again."""

import html
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from keras_s2s.documents.document import Document
from keras_s2s.documents.elements import references
from keras_s2s.documents.piece import LINE_END, WORDS, Mark, Part, Piece
from keras_s2s.limits import stop_if_abandoned
from keras_s2s.text.characters import CLOSING, OPENING, PUNCTUATION, STOPS, UNSPACED
from keras_s2s.text.marks import BREAK, CLOSE, OPEN
from keras_s2s.text.masking import Mask, Pass, Rule

# Captions without punctuation would otherwise be one sentence.
_MOST_LINES = 8
# After a longer pause a new sentence starts: in any case, and before what may be a name.
_PAUSE_SECONDS, _PAUSE_BEFORE_NAME = 3.0, 0.5

_TIMES = re.compile(r"\s*+-?\d+:[\d:.,\s]++-*+\s*+>\s*+-?\d+:")
_TIME = re.compile(r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,](\d{1,3}))?")
_LANGUAGE = re.compile(r"(?=WEBVTT)(?:[^\r\n]++(?:\r\n?|\n))+?Language: *([\w-]+)")
_OPENER = r"<(?i:[ibus]|font|c|lang|ruby|rt)(?:[ .][^<>]*)?>|\{\\[ibus]1\}"
_CLOSER = r"</(?i:[ibus]|font|c|lang|ruby|rt)>|\{\\[ibus]0\}"
_MARKUP = re.compile(r"</?\w[^<>]*>|\{(?:\\|[a-zA-Z]:)[^{}]*\}|\\[Nnh]")  # with ASS's and MicroDVD's
# With its markup as NULs: a dash, a note or a name in capitals starts a turn.
_LEAD = re.compile(r"(?:[\s\0]|&(?:lrm|rlm|nbsp);|([-‐–—♪♫#>]|&gt;|[A-Z][A-Z\d .#'-]{1,30}:(?!\d)))*+")
_ELLIPSIS = ("...", "…")
_FINISHED = re.compile(rf"(?:(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[{STOPS}][{CLOSING}]?|[\])—-])\Z")
_PAIR = re.compile(r"<(\d+)>.*?</\1>")
_UNSPACED_END = rf"(?<=[{UNSPACED}])(?=[{UNSPACED}])"


class _Cue(NamedTuple):
    place: int
    start: float  # in seconds
    end: float


class _Line(NamedTuple):
    """The words of one line, without the tags and signs around them."""

    start: int
    end: int
    words: str
    cue: _Cue
    starts_turn: bool
    ends_turn: bool
    is_balanced: bool  # Its tags close in it, so they may go to another cue.


class _Speech(Piece):
    passes = (
        Pass(
            Rule(Mask(_OPENER, OPEN)),
            Rule(Mask(_CLOSER, CLOSE)),
            Rule(Mask(r"<\d[\d:.]+>", BREAK), warning="parts"),  # the time of the next word
            Rule(Mask(_MARKUP.pattern, BREAK)),
            needs=r"[<{\\]",
        ),
    )
    line_ends = re.compile(rf"(?<=\S)(?<!<br)(?: +|{_UNSPACED_END})(?=[«“(\"¿¡]|[^\s{PUNCTUATION}%>-])")

    def __init__(self, source: str, lines: list[_Line], is_vtt: bool) -> None:
        marks: list[Mark] = []
        self._is_vtt, self._cue_gaps, done = is_vtt, set(), lines[0].start
        for before, line in zip([None, *lines], lines, strict=False):
            start = line.start
            if before:
                # Dots that only say that the sentence goes on stay at the edges of their cues.
                done -= next((len(dots) for dots in _ELLIPSIS if source.endswith(dots, 0, done)), 0)
                start += next((len(dots) for dots in _ELLIPSIS if source.startswith(dots, start)), 0)
                marks.append(Mark(done, start, " "))
                self._cue_gaps |= {start} if before.cue != line.cue else set()
            marks += references(source, start, line.end) if is_vtt else ()
            done = line.end
        super().__init__(source, lines[0].start, done, marks)

    def shared_out(self, translation: str) -> list[tuple[Mark | None, str]]:
        """With too few words, lines are joined, and then a cue goes on showing the words before it."""
        # A pair of tags cannot reach into another cue.
        uncut = _PAIR.sub(lambda pair: "x" * len(pair[0]), translation) if self._cue_gaps else translation
        ends = [match.span() for match in self.line_ends.finditer(uncut)]
        gaps = self.gaps
        if len(ends) < len(gaps):
            gaps = [gap for gap in gaps if gap[1].end in self._cue_gaps][: len(ends)]
        (_, last), *rest = self.cut(translation, gaps, ends)
        lines = {gap.end: line for gap, line in rest if gap}
        shared: list[tuple[Mark | None, str]] = [(None, last)]
        for _, gap in self.gaps:
            last = lines.get(gap.end, last)
            shared.append((gap, last if gap.end in lines or gap.end in self._cue_gaps else ""))
        return shared

    def written(self, parts: list[Part]) -> str | None:
        gaps = {gap.end for _, gap in self.gaps}
        if not self._cue_gaps <= gaps:
            return None
        for at, (text, mark) in enumerate(parts[:-1]):
            after = parts[at + 1].mark
            if mark and mark.end in gaps and after and (after.end in gaps or at + 2 == len(parts)):
                parts[at] = Part(LINE_END.sub("", text), mark)  # An empty line would end the cue.
            elif not mark and after and parts[at + 1].text.startswith(_ELLIPSIS):
                parts[at] = Part(text.removesuffix(","))
        return super().written(parts)

    def escaped(self, text: str) -> str:
        text = self.defused(text, "{}")
        return (
            html.escape(text, quote=False) if self._is_vtt else self.defused(text.replace("-->", "→"), "<>")
        )


def read(document: Document) -> None:
    source = document.source
    is_vtt = source.lstrip().startswith("WEBVTT")
    if document.target_lang and (header := _LANGUAGE.match(source)):
        document.replace(*header.span(1), document.target_lang)
    lines, speech = list(_lines(document, is_vtt)), list[_Line]()
    # A capital may start a sentence that follows no stop: in a file with few stops, or on an ordinary word.
    has_stops = 4 * sum(bool(_FINISHED.search(line.words[-6:])) for line in lines) >= len(lines)
    words = {word for line in lines for word in WORDS.findall(line.words)}
    for line in lines:
        is_name = has_stops and WORDS.findall(line.words)[0].lower() not in words
        if speech and (len(speech) == _MOST_LINES or not _goes_on(speech, line, is_name)):
            document.add(_Speech(source, speech, is_vtt))
            speech = []
        speech.append(line)
    if speech:
        document.add(_Speech(source, speech, is_vtt))


def _lines(document: Document, is_vtt: bool) -> Iterator[_Line]:
    """In WebVTT, an empty line ends a cue. SubRip's players read on to the next times."""
    cue, has_cues, times_end = None, False, 0
    for match in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", document.source):
        stop_if_abandoned()
        text = match[1]
        if _TIMES.match(text) or ("-->" in text and (is_vtt or not WORDS.search(text.partition("-->")[0]))):
            start, end, *_ = *map(_seconds, _TIME.finditer(text)), math.nan, math.nan
            cue, has_cues = _Cue(match.start(), start, end), True
            times_end = match.end()
        # YouTube starts a cue's text with a line of one space.
        elif is_vtt and not text.strip() and not (text and match.start() == times_end):
            cue = None
        elif cue and (line := _line(text, match.start(), cue)):
            yield line
    if not (has_cues or is_vtt) and document.source.strip():
        raise document.error(0, "no cue follows, with times such as 00:00:01,000 --> 00:00:03,500")


def _seconds(time: re.Match[str]) -> float:
    hours, minutes, seconds, fraction = time.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _line(text: str, place: int, cue: _Cue) -> _Line | None:
    plain = _MARKUP.sub(lambda tag: "\0" * len(tag[0]), text)
    lead = _LEAD.match(plain)
    assert lead
    start, end = lead.end(), len(plain.rstrip("\0 \t♪♫#"))
    if not WORDS.search(words := plain[start:end]):
        return None
    starts_turn = bool(lead[1]) or words[0] in "[(" or bool(re.search("<v[ .]", text[:start]))
    ends_turn = bool(plain[end:].strip("\0 \t"))
    if "\0" in words:  # A tag among its words may have its partner at an edge.
        start, end = len(plain[:start].rstrip("\0")), len(plain) - len(plain[end:].lstrip("\0"))
    openers, closers = (len(re.findall(tags, text[start:end])) for tags in (_OPENER, _CLOSER))
    is_balanced = 2 * openers == 2 * closers == len(_MARKUP.findall(text[start:end]))
    return _Line(
        place + start, place + end, words.replace("\0", ""), cue, starts_turn, ends_turn, is_balanced
    )


def _goes_on(speech: list[_Line], line: _Line, starts_with_a_name: bool) -> bool:
    last, is_lower = speech[-1], line.words.lstrip(".… ")[0].islower()
    trails_off = last.words.endswith(_ELLIPSIS) and (is_lower or line.words.startswith(_ELLIPSIS))
    if line.starts_turn or last.ends_turn or (_FINISHED.search(last.words[-6:]) and not trails_off):
        return False
    if last.words.isupper() and not line.words.isupper() and " " in last.words:  # a sign, or a sound
        return False
    if speech[0].cue != line.cue and not all(one.is_balanced for one in (*speech, line)):
        return False
    has_capital = line.words.lstrip(OPENING)[0].isupper() and not re.match(r"I\b", line.words)
    is_sure = not has_capital or trails_off or last.words.endswith(",")
    pause = 0 if last.cue == line.cue else line.cue.start - last.cue.end
    longest = _PAUSE_SECONDS if is_sure else _PAUSE_BEFORE_NAME
    return (is_sure or starts_with_a_name) and -0.1 <= pause <= longest
