"""All the rules of text for one model, in their order. Python applies them, and both exports compile them."""

import re
from collections.abc import Sequence
from functools import cached_property

from keras_s2s.text import layout, numbers, sentences, spans
from keras_s2s.text.casing import (
    GRAMMAR_WORDS,
    LOWER,
    UPPER,
    Casing,
    capitals_in_sentences,
    upper_case_exceptions,
)
from keras_s2s.text.characters import STOPS, UNSPACED, WIDE_PAUSES, Alphabet
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.marks import BREAK, BREAKS, GONE, PAIRED, StandIns
from keras_s2s.text.masking import Mask, Masked, Pass, Rule, ranges

SEGMENT = re.compile(f"[^{BREAKS}]+")
# After one of these, the next sentence follows with no space.
CARRIES_ITS_SPACE = re.compile(rf"(?!\w)[{UNSPACED}]")
# A span that the search has forced in can land against one of these.
NEEDS_A_SPACE = re.compile(f"[{ranges(UPPER + LOWER)}.!?]")
HAS_STOP = re.compile(f"[{STOPS}]")
# What a model adds to a part of a sentence, as if that were the whole.
ADDED_STOPS = ".。"
# A text that writes one of these as an entity or an escape gets it back so.
ESCAPED = "&\"'"


class TextRules:
    """`conventions` must be complete; see `Conventions.completed`."""

    def __init__(
        self,
        conventions: Conventions,
        stand_ins: StandIns,
        max_tokens: int,
        source_lang: str | None = None,
        target_lang: str | None = None,
        pieces: Sequence[str] = (),
    ) -> None:
        self.conventions, self.stand_ins, self.max_tokens = conventions, stand_ins, max_tokens
        self._languages = source_lang, target_lang
        self.alphabet = Alphabet(conventions.alphabet)
        # The augmentation that teaches paired stand-ins also teaches a start in lower case.
        self.casing = Casing(conventions.spellings, pieces if stand_ins == PAIRED else ())
        self.upper_case = upper_case_exceptions(target_lang)
        self.keeps_numbers = "number" not in conventions.rewritten
        self._common_words = conventions.common.split()

    @cached_property
    def signs(self) -> re.Pattern[str]:
        """Most texts have none of these. Then `spans`, `sentences` and `layout` have nothing to do."""
        known = self.alphabet
        letters = known.letters + known.unspaced_letters
        stops, pauses = (ranges(known.known.intersection(signs)) for signs in (STOPS, f"{WIDE_PAUSES},"))
        space = "" if self.conventions.task.takes_items else " "
        signs = [
            f"[^{letters}{stops}{pauses}{space}'’-]",
            f"(?<![{letters}])[{STOPS}{WIDE_PAUSES},'’-]|[ '’-](?![{letters}])|,(?! )|(?<![^ ]) ",
            rf"[{STOPS}](?=[\s\S])|(?<=[{letters}'’])[{known.upper}]",
        ]
        return re.compile("|".join(signs))

    def folded(self, protect: bool) -> dict[int, int]:
        """A letter that the corpus has only in its other case is read so, except in unprotected prose."""
        return self._other_cases if protect or self.conventions.task.takes_items else {}

    @cached_property
    def _other_cases(self) -> dict[int, int]:
        others = ((letter.swapcase(), letter) for letter in sorted(self.alphabet.known))
        return {
            ord(other): ord(one)
            for other, one in others
            if len(other) == 1 and other not in self.alphabet.known
        }

    @cached_property
    def unreadable(self) -> re.Pattern[str] | None:
        """In a sentence, such a character is carried. In a word-level item, it can only be warned of."""
        return re.compile(rf"[^\s{self.alphabet.all}]") if self.conventions.task.takes_items else None

    @cached_property
    def spans(self) -> list[Pass]:
        rewritten, runs = self.conventions.rewritten, spans.Runs(self.alphabet)
        passes = [spans.escapes(self.alphabet), *spans.markup(rewritten), layout.TABLE_ROWS]
        if self.keeps_numbers:
            passes.append(layout.LISTS)
            source, target = self._notations
            if source and target and "machine" not in rewritten:
                passes.append(numbers.notation_rules(source, target, runs, self.loose, self._common_words))
        return [*passes, *runs.machine_text(rewritten)]

    @cached_property
    def sentences(self) -> list[Pass]:
        if self.conventions.task.takes_items:
            gap = r"\s*[\r\n]\s*" if " " in self.alphabet.known else r"\s+"
            ends = r"(?<![\s\S])\s+|(?<!\s)\s+(?![\s\S])"
            return [Pass(Rule(Mask(ends, GONE)), Rule(Mask(rf"(?<!\s){gap}", BREAK)), needs=r"\s")]
        starters, language = self._common_words[:GRAMMAR_WORDS], self._languages[0]
        return [sentences.boundaries(self.alphabet, language, self.conventions.abbreviations, starters)]

    @cached_property
    def clauses(self) -> Pass:
        """Only for the sentences that are too long."""
        return sentences.clauses(self.max_tokens)

    def cuts_clauses(self, split: bool, protect: bool) -> bool:
        """A model that respells loses its place in a long sentence, so protection alone asks for the cuts."""
        task = self.conventions.task
        return (split and not task.takes_items) or (protect and bool(task.longest_stretch))

    @cached_property
    def layout(self) -> list[Pass]:
        known, conventions = self.alphabet, self.conventions
        passes = layout.wrapping(known)
        if not {"acronym", "machine"}.intersection(conventions.rewritten):
            passes.append(capitals_in_sentences(known, conventions, bool(self.stand_ins.openers)))
        letterless = "" if self.keeps_numbers else known.digits
        if "letterless" in conventions.rewritten:
            letterless = ranges(known.known - {" "})
        quotations = layout.quotations(conventions.quotes, self.stand_ins)
        return [*passes, quotations, *layout.fitting(known, self.stand_ins, letterless)]

    @cached_property
    def values(self) -> tuple[numbers.Values, numbers.Values]:
        """For the numbers that a source must keep, and those that an output has."""
        source, target = (one or numbers.ANY_NOTATION for one in self._notations)
        return numbers.Values(source, self.loose), numbers.Values(target)

    @cached_property
    def misplaced(self) -> Pass:
        """Signs of a stand-in that was forced in: it follows the last stop, or its pair is empty."""
        slots, openers, closers = (signs or r"\x00" for signs in self.stand_ins)
        last = f"[{STOPS}] ?[{slots}{openers}][ {slots}{openers}{closers}]*(?![\\s\\S])"
        return Pass(
            Rule(last, warning="forced"),
            Rule(f"[{openers}] ?[{closers}]", warning="forced"),
            needs=f"[{slots}{openers}]",
        )

    def upper(self, text: str) -> str:
        return text.translate(str.maketrans(self.upper_case)).upper()

    def has_signs(self, text: str) -> bool:
        return bool(self.signs.search(text))

    @cached_property
    def _notations(self) -> list[numbers.Notation | None]:
        return list(map(numbers.Notation.of, self._languages, self.conventions.decimals))

    @cached_property
    def loose(self) -> Rule:
        return numbers.loose_numbers(self.conventions.loose)


def stretches(masked: Masked) -> list[tuple[int, int]]:
    """Where the segments lie: the stretches of `masked.text` that the model translates."""
    return [match.span() for match in SEGMENT.finditer(masked.text)]
