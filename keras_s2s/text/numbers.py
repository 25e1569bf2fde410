"""Numbers keep their value. One with separators is carried in the target's notation; others are checked."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from keras_s2s.text.characters import IN_WORD
from keras_s2s.text.languages import base_language
from keras_s2s.text.marks import BREAK, WORD
from keras_s2s.text.masking import Mask, Masked, Pass, Rule, any_of
from keras_s2s.text.spans import Runs

MINUS = "-−"
_MINUS = re.escape(MINUS)
_SPACES = " \xa0\u202f"
_CURRENCIES = "(?:EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|INR|ECU)"
_NUMBERED_THINGS = "(?:versi[oó]ne?|release|section|chapter|paragraph|article|figure|table|item|step|v\\.?)"


class Notation(NamedTuple):
    decimal: str = "."
    group: str = ","

    @classmethod
    def of(cls, language: str | None, decimal: str = "") -> "Notation | None":
        """A language's own, from Unicode's CLDR. Failing that, the one that goes with a `decimal` mark."""
        from babel import Locale, UnknownLocaleError

        for code in (language.replace("-", "_"), base_language(language)) if language else ():
            try:
                symbols = Locale.parse(code).number_symbols["latn"]
            except (ValueError, UnknownLocaleError):
                continue
            return cls(symbols["decimal"], symbols["group"])
        return {".": cls(), ",": cls(",", "\xa0")}.get(decimal)

    @property
    def groups(self) -> str:
        """All that people part thousands with."""
        return self.group + _SPACES if self.decimal == "," else self.group

    @property
    def grouped(self) -> str:
        """A number with its thousands parted. In India, all groups but the last are of two digits."""
        whole = rf"[1-9]\d{{0,2}}(?:[{self.groups}]\d{{3}}){{1,9}}|[1-9]\d?(?:,\d\d){{1,4}},\d{{3}}"
        return rf"(?:{whole})(?:[{self.decimal}]\d+)?(?!\d)"

    @property
    def pattern(self) -> str:
        """A number that has a separator."""
        return rf"(?:{self.grouped}|\d+[{self.decimal}]\d+(?!\d))"


# Where a notation is not known, 12,500 is 12.500 and 12 500, and 3.5 is two numbers, as is 3,5.
ANY_NOTATION = Notation("٫", f",.'{_SPACES}")


def loose_numbers(words: Iterable[str] | None) -> Rule:
    """Those whose digits may rightly change, as in "8 p.m.". `words` are what the corpus has after such.

    Where no corpus was surveyed, any word of two letters may be one.
    """
    spelt = (r"\.?".join(map(re.escape, word)) for word in words or ())
    after = "|".join([r"[a-z]\.[a-z]\.", *spelt] if words is not None else [r"[a-z]\.?[a-z]"])
    number = r"\d+" if words is not None else r"\d\d?"
    return Rule(rf"(?<![\d.,]){number}(?:[:.]\d\d)?(?:[a-z]{{2}}[ -]| )?(?i:{after})(?!{IN_WORD})")


def notation_rules(
    source: Notation, target: Notation, runs: Runs, loose: Rule, common_words: Iterable[str]
) -> Pass:
    """Each number that has a separator becomes a span, written in the target's notation."""
    swap = dict.fromkeys(source.groups, target.group) | {source.decimal: target.decimal}
    number = Mask(source.pattern, WORD, swap)
    start, before = (
        runs.start + runs.opening,
        rf"[{_MINUS}+~≈±<>≤≥]?(?:[A-Z]{{0,2}}[$£¥\u20a0-\u20c0]|{_CURRENCIES}|)-?",
    )
    # Otherwise it is part of something else, such as 1.2.3 or 1.5.tar.
    ends = r"(?![_.,:])|[.,:](?!\w)"
    # What names a thing is no quantity: Python 3.11, version 2.0. With so few decimals, nobody misreads it.
    label = Mask(r"\d+\.\d\d?(?![\d%])", WORD)
    ordinary = any_of(word.capitalize() for word in common_words)
    return Pass(
        loose,
        Rule(f"{start}(?i:{_NUMBERED_THINGS}) ", label, ahead=ends),
        Rule(f"{start}(?:{ordinary}|{_CURRENCIES}) ", number, ahead=ends),
        Rule(rf"{start}[a-z]*[A-Z]\w* ", label, "(?:,| [a-z]{2,3}) ", label, ahead=ends),
        Rule(rf"{start}[a-z]*[A-Z]\w* ", label, ahead=ends),
        Rule(f"(?<![^{BREAK}]) *", label, ahead=" +[A-Z][a-z]{2}"),
        # A line that is only a number stays as it is, unless three decimals could be read as thousands.
        Rule(f"(?<![^{BREAK}]) *", Mask(r"\d+\.(?:\d{4,}|\d\d?)", WORD), ahead=f" *(?![^{BREAK}])"),
        Rule(rf"{start}{before}(?:\d+[-–×])?|(?<=\d)[-–×]{before}", number, ahead=ends),
        Rule(r"(?<=\w)/|(?<=\d)[x:]", Mask(source.grouped, WORD, swap), ahead=ends),
        # Inside machine text it must stay, though a reader may take its thousands for decimals.
        Rule(
            rf"(?<![\d.,]){source.grouped}", ahead=ends, warning="number" * (source.group == target.decimal)
        ),
        needs=rf"(?<=\d)[{source.decimal}{source.groups}.](?=\d)",
    )


class Values:
    """Finds the numbers of a text in one notation. `scan` masks each one that counts."""

    def __init__(self, notation: Notation, *ignored: Rule) -> None:
        self.decimal = notation.decimal
        notation = notation._replace(group=notation.group + _SPACES)  # as anyone may write them
        number = rf"(?:(?<![\w{_MINUS}])[{_MINUS}]|(?<!\d))(?:{notation.pattern}|\d+)"
        self.scan = Pass(*ignored, Rule(Mask(number, WORD)), needs=r"\d")

    def __call__(self, text: str) -> Counter[str]:
        """Each value but 0, which "8:00" may lose. So 12,500 equals 12 500, and 17:45 equals 17 h 45."""
        masked = Masked(text).apply([self.scan])
        found = (masked.written(*match.span()) for match in re.finditer(WORD, masked.text))
        return Counter(filter(None, map(self._value, found)))

    def _value(self, number: str) -> str:
        whole, _, fraction = (
            "".join(str(unicodedata.decimal(one, "")) for one in part)
            for part in number.partition(self.decimal)
        )
        value = f"{whole}.{fraction}".strip("0").removesuffix(".")
        return value and "-" * (number[0] in MINUS) + value
