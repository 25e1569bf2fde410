"""From a text to the sentences that are searched, and the layout that stays around them."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.errors import UserError, named
from keras_s2s.limits import is_longer
from keras_s2s.runtime.drafts import Draft, Hidden
from keras_s2s.runtime.glossary import Glossary
from keras_s2s.runtime.options import Limits, SearchOptions
from keras_s2s.runtime.tags import MOST_TAGS
from keras_s2s.text import marks
from keras_s2s.text.casing import Casing
from keras_s2s.text.conventions import LANGUAGE_TAG, Conventions
from keras_s2s.text.faults import repeats_itself
from keras_s2s.text.layout import BULLETS, Range, has_layout, sentence_ranges
from keras_s2s.text.sentences import split_sentences, split_to_fit, split_to_respell
from keras_s2s.text.spans import Span, protected_spans
from keras_s2s.tokenizer.normalisation import normalise, without_controls
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.terms import encode_terms

_ROLE = re.compile(f"[{marks.ROLES}]")
_ENCLOSED = re.compile(rf"{marks.OPEN}(\w+){marks.CLOSE}")
_WORTH_TRANSLATING = re.compile(rf"[^\W\d_]|{marks.TERM}")
# For a model whose corpus was not surveyed.
_OFTEN_DOUBLED = ("nous", "vous", "die", "das", "had", "that")
_MARK = re.compile(f"[{marks.RANGE}]")
_SIGN = re.compile(rf"[^\0-\x7f\w{BULLETS}]")


class Line(NamedTuple):
    number: int  # from 1
    text: str
    prefix: str = ""
    terms: Sequence[str] = ()


class Plan(NamedTuple):
    """What one call asks for."""

    options: SearchOptions
    glossary: Glossary | None
    split: bool
    protect: bool
    patterns: list[re.Pattern[str]]
    attention: bool


class Segment(NamedTuple):
    """A segment with all that its search needs. Ids are cut to the limit."""

    text: str  # with its spans masked, and in its own case
    source: list[int]
    prefix: list[int]
    required: list[list[int]]  # what the first search must force
    terms: list[list[int]]  # those, and what a second search may have to
    place: tuple[int, int]  # line and sentence
    cut: bool
    draft: Draft | None  # None where the model's output is the translation
    tag: str  # the language tag that it starts with
    attention: bool
    avoids: Callable[[str], bool] | None  # outputs that give way to any other in the beam
    unless_sure: str | None  # what stands in its place, unless the model is sure of its translation

    @property
    def accepts(self) -> Callable[[str], bool] | None:
        """What judges its hypotheses, which then keep their marks."""
        return self.draft.accepts if self.draft and (self.draft.is_checked or self.draft.tags) else None


class Preparer:
    def __init__(self, tokenizer: Tokenizer, info: ModelInfo, limits: Limits) -> None:
        self._tokenizer, self._info, self._limits = tokenizer, info, limits
        self.max_tokens = limits.max_tokens or info.max_tokens
        self.conventions = info.conventions or Conventions(prose=True, doubled=_OFTEN_DOUBLED)
        self._casing = Casing(self.conventions.spellings)
        self._names = set(self.conventions.names if tokenizer.has_marks else ())
        self.keeps_numbers = "number" not in self.conventions.rewritten

    def __call__(self, line: Line, plan: Plan) -> tuple[list[Segment], list[str]]:
        """The line's sentences, and the text that stays before, between and after them."""
        self.check(line.text, line.number)
        self.check(line.prefix, line.number)
        # A prefix and given terms are part of the output as they stand, so they leave no room for layout.
        protect = plan.protect and not (line.prefix or line.terms)
        text = self._tokenizer.without_pasted(line.text) if protect or self._info.conventions else line.text
        text = without_controls(text) if protect else normalise(_MARK.sub("", text))
        tag = self._language_tag(text) if protect or plan.split else ""
        text = text[len(tag) :]
        patterns = [*plan.patterns, *self._unknown_symbols(text)] if protect else []
        spans = protected_spans(text, self.conventions.rewritten, patterns) if protect else []
        if plan.glossary:
            spans = plan.glossary.among(spans, text)
        masked, hidden = _masked(text, spans)

        def split(text: str) -> list[str]:
            sentences = split_sentences(text, self._info.source_lang) if plan.split else [text]
            # What a long sentence would lose is one more thing to protect.
            if self.conventions.task.longest_stretch and (
                plan.split or (protect and plan.options.n_best == 1)
            ):
                return split_to_respell(sentences, self._fits)
            return split_to_fit(sentences, self._fits) if plan.split else sentences

        if protect and (spans or has_layout(masked)):
            ranges = list(sentence_ranges(masked, split, self.keeps_numbers))
        else:
            ranges = list(_ranges_of(split(masked), masked))
        sentences: list[Segment] = []
        gaps, done = [""], 0
        for start, end in ranges:
            gaps[-1] += _unmasked(masked[done:start], hidden) if spans else masked[done:start]
            part, done = masked[start:end], end
            own = [next(hidden) for _ in _ROLE.findall(part)] if spans else []
            literal = _unmasked(part, iter(own)) if protect and not _WORTH_TRANSLATING.search(part) else None
            if literal is not None and not self._may_translate(part):
                gaps[-1] += literal
                continue
            whole = line.text if not (protect or spans) and len(ranges) == 1 else None
            sentence = self._sentence(line, plan, len(sentences), tag, normalise(part), own, protect, whole)
            sentences.append(
                sentence
                if literal is None or self._info.conventions
                else sentence._replace(unless_sure=literal)
            )
            gaps.append("")
        gaps[-1] += _unmasked(masked[done:], hidden) if spans else masked[done:]
        return sentences, gaps

    def _unknown_symbols(self, text: str) -> list[re.Pattern[str]]:
        """The model would drop or garble one that is too rare to start a piece. Bullets are layout."""
        if text.isascii() or not (self._tokenizer.has_marks and self.keeps_numbers):
            return []
        symbols = "".join(
            sign
            for sign in sorted(set(_SIGN.findall(text)))
            if unicodedata.category(sign) in ("Sc", "Sm", "So", "Co")
            and not self._tokenizer.has_piece(f"▁{sign}")
        )
        return [re.compile(f"[{symbols}]")] if symbols else []

    def _language_tag(self, text: str) -> str:
        match = LANGUAGE_TAG.match(text)
        is_used = match and (not self._info.conventions or match[1] in self.conventions.language_tags)
        return match[0] if match and is_used else ""

    def _may_translate(self, letterless: str) -> bool:
        if not _ROLE.sub("", letterless).strip():
            return False
        has_numbers_to_spell = not self.keeps_numbers and any(map(str.isdigit, letterless))
        return (
            not self._info.conventions or "letterless" in self.conventions.rewritten or has_numbers_to_spell
        )

    def _sentence(
        self,
        line: Line,
        plan: Plan,
        index: int,
        tag: str,
        masked: str,
        hidden: list[Hidden],
        protect: bool,
        whole: str | None,
    ) -> Segment:
        ordinary, draft = self._casing.ordinary(masked), None
        shown = masked + "".join(one.text for one in hidden if one.term)
        capitals = not (line.prefix or line.terms) and self._casing.is_capitals(shown)
        if protect:
            ordinary, hidden = _with_stresses(
                ordinary, hidden, self._casing.stressed(masked, ordinary)[: MOST_TAGS // 2]
            )
            ordinary = ordinary if self._tokenizer.has_piece("\u200d") else ordinary.replace("\u200d", "")
        numbers = (
            protect and self.keeps_numbers and self._tokenizer.has_marks and any(map(str.isdigit, ordinary))
        )
        if hidden or capitals or numbers:
            # The model may make a name a pronoun, which would leave its tags nothing to enclose.
            names = [word for word in _ENCLOSED.findall(ordinary) if word in self._names]
            draft = Draft(self._tokenizer, ordinary, hidden, capitals, numbers, names)
        # Untouched, a text goes to the tokenizer as it came, and gets the ids that every client gets.
        untouched = ordinary == masked
        source, cut = self.encode(whole if whole and untouched else tag + (draft.text if draft else ordinary))
        prefix, prefix_cut = self.encode(line.prefix) if line.prefix else ([], False)
        required = terms = self._terms([*line.terms, *(draft.terms if draft else ())], line.number)
        self._check_symbols([line.prefix, *line.terms, *(draft.terms if draft else ())], line.number)
        if draft and self._tokenizer.has_marks:
            required = self._terms(line.terms, line.number)
            terms = required + (self.stand_ins(draft.strict()) if draft.is_checked else [])
        elif draft:
            terms = required + self.stand_ins(draft)
        # A list of alternatives shows the beam as it is.
        chooses = protect and self._tokenizer.has_marks and plan.options.n_best == 1
        return Segment(
            tag + masked,
            source,
            prefix,
            required,
            terms,
            (line.number, index),
            cut or prefix_cut,
            draft,
            tag,
            plan.attention,
            partial(repeats_itself, ordinary, self.conventions.doubled) if chooses else None,
            None,
        )

    def strict(self, sentence: Segment) -> Segment:
        """For a second search, which forces what the first left out."""
        assert sentence.draft
        draft = sentence.draft.strict() if self._tokenizer.has_marks else sentence.draft
        source = self.encode(sentence.tag + draft.text)[0]
        return sentence._replace(source=source, required=sentence.terms, draft=draft)

    def stand_ins(self, draft: Draft) -> list[list[int]]:
        signs = list(dict.fromkeys(sign for sign, _ in draft.stand_ins))[: self._limits.max_terms]
        # A slot need not start a word, as in "d'Ω".
        return [ids[-1:] if self._tokenizer.has_marks else ids for ids in self._tokenizer.encode(signs)]

    def check(self, text: str, number: int) -> None:
        if not isinstance(text, str):
            raise UserError(f"text {number} is {type(text).__name__}, not str")
        if is_longer(text, limit := self._limits.max_line_bytes):
            raise UserError(
                f"line {number} is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
            )

    def _check_symbols(self, phrases: list[str], number: int) -> None:
        if self.conventions.task.writes_symbols and (
            new := self._tokenizer.unwritable(" ".join(phrases).split())
        ):
            raise UserError(f"line {number} requires {new[0]!r}, which is none of the model's symbols")

    def encode(self, text: str) -> tuple[list[int], bool]:
        """Its ids up to the limit, and whether there were more."""
        [ids] = self._tokenizer.encode([text])
        return ids[: self.max_tokens], len(ids) > self.max_tokens

    def _fits(self, text: str) -> bool:
        # A token holds at least a byte, so most sentences need not be tokenised twice.
        return len(text.encode("utf-8", "ignore")) < self.max_tokens or not self.encode(text)[1]

    def _terms(self, phrases: Sequence[str], number: int) -> list[list[int]]:
        if not phrases:
            return []
        for phrase in phrases:
            self.check(phrase, number)
        phrases = list(dict.fromkeys(filter(None, map(normalise, phrases))))
        if len(phrases) > self._limits.max_terms:
            raise UserError(
                f"line {number} requires {len(phrases)} phrases, past the limit of {self._limits.max_terms}; "
                f"{named('max_terms')} raises it"
            )
        terms = encode_terms(self._tokenizer, phrases)
        if sum(map(len, terms)) > self.max_tokens:
            raise UserError(
                f"the phrases that line {number} requires are past {self.max_tokens} tokens in all"
            )
        return terms


def _masked(text: str, spans: list[Span]) -> tuple[str, Iterator[Hidden]]:
    parts, done = [], 0
    for span in spans:
        parts += [text[done : span.start], span.role]
        done = span.end
    return "".join([*parts, text[done:]]), (Hidden(text[span.start : span.end], span.term) for span in spans)


def _unmasked(masked: str, hidden: Iterator[Hidden]) -> str:
    return _ROLE.sub(lambda _: next(hidden).text, masked)


def _ranges_of(parts: list[str], text: str) -> Iterator[Range]:
    end = 0
    for part in filter(None, parts):
        start = text.index(part, end)
        yield start, (end := start + len(part))


def _with_stresses(masked: str, hidden: list[Hidden], words: list[re.Match[str]]) -> tuple[str, list[Hidden]]:
    """With a pair of empty tags around each word, which bring its capitals to its translation."""
    for word in reversed(words):
        before = len(_ROLE.findall(masked, 0, word.start()))
        hidden = [*hidden[:before], Hidden(""), Hidden(""), *hidden[before:]]
        start, end = word.span()
        masked = masked[:start] + marks.OPEN + masked[start:end] + marks.CLOSE + masked[end:]
    return masked, hidden
