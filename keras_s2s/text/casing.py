"""Giving the model text in its usual case, whatever case it was typed in.

A word in capitals falls apart into letters, which no amount of augmentation makes up for.
`exporters/text_graph/casing.py` does the same in both exports, from the same tables.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from keras_s2s.text.characters import IN_WORD, Alphabet
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.languages import base_language
from keras_s2s.text.marks import BREAKS, CLOSE, OPEN, OPENERS, TERM
from keras_s2s.text.marks import WORD as SPAN
from keras_s2s.text.masking import Mask, Pass, Rule, any_of

# Latin, Greek, Cyrillic and Armenian, spelt out so that Python and RE2 agree.
_LETTERS = [*map(chr, [*range(0x41, 0x587), *range(0x1E00, 0x1F00)])]
UPPER = "".join(letter for letter in _LETTERS if letter.isupper())
LOWER = "".join(letter for letter in _LETTERS if letter.islower() and letter.upper() != letter)

WORD = f"[{UPPER}{LOWER}]+"
# Both are matched against a whole text.
ALL_CAPITALS = f"[^{UPPER}{LOWER}]*[{UPPER}][^{UPPER}{LOWER}]*[{UPPER}][^{LOWER}]*"
TITLE = f"(?:[^ {LOWER}][^ ]* ){{2,}}[^ {LOWER}][^ ]*"
# Two words in title case are mostly a name, but not if the second is very short: "Contact Us".
LABEL = f"[{UPPER}][{LOWER}]+ [{UPPER}][{LOWER}]{{1,2}}"
# A word that is stressed by capitals. Shorter ones are mostly acronyms, such as US and IT.
SHOUTED = f"[{UPPER}]{{3,}}"
# What may stand before a sentence's capital.
LEADING = f'¿¡(«„“"\xa0 {OPENERS}'
# Before a capital, or a mark that may hide one, a word may be part of a name: "Rose Smith".
HIDING = SPAN + OPEN + TERM

_WORD, _ALL_CAPITALS, _TITLE, _SHOUTED = map(re.compile, (WORD, ALL_CAPITALS, TITLE, SHOUTED))
_LABEL = re.compile(LABEL)
_BEFORE_THE_FIRST_WORD = re.compile(f"[^ {UPPER}{LOWER}]*")
_FIRST_WORD = re.compile(f"[{UPPER}][{LOWER}]*(?![{UPPER}{LOWER}]| [{UPPER}{HIDING}])")
INITIAL = re.compile(f"^[{LEADING}]*[{LOWER}]")
# So many of the commonest words are grammar, and never names.
GRAMMAR_WORDS = 100
_MOST_WORDS = 30_000
# A common word that one corpus has as a title, as debates have "House", is seldom a title elsewhere.
_LOWER_CASE_WEIGHT = 4


def key(word: str) -> str:
    return word.upper().replace("İ", "I")


def usual_spellings(texts: Iterable[str], listable: Callable[[str], bool] = bool) -> list[str]:
    """The commonest words, each as it is usually written. A sentence's first word counts for little."""
    first: Counter[str] = Counter()
    later: Counter[str] = Counter()
    for text in texts:
        if not text.isupper():
            words = _WORD.findall(text)
            first.update(words[:1])
            later.update(words[1:])
    for word in filter(str.islower, later):
        later[word] *= _LOWER_CASE_WEIGHT
    usual: dict[str, str] = {}
    for word, _ in later.most_common() + first.most_common():
        usual.setdefault(key(word), word)
    words = [word for folded, word in usual.items() if len(folded) == len(word) and listable(word)]
    return words[:_MOST_WORDS]


class Casing:
    def __init__(self, spellings: str, pieces: Sequence[str] = ()) -> None:
        """`pieces` are a tokenizer's, if its model has learned that a sentence may start in lower case."""
        self._spellings, self._pieces = spellings, pieces

    @cached_property
    def usual(self) -> dict[str, str]:
        return dict(zip(key(self._spellings).split(), self._spellings.split(), strict=True))

    @cached_property
    def _whole_words(self) -> set[str]:
        return {piece[1:] for piece in self._pieces if piece[0] == "▁" and piece[1:2].isupper()}

    def is_rare_with_a_capital(self, usual: str) -> bool:
        """Then it falls into pieces that the model would take for a name, or for another word."""
        return bool(self._pieces) and usual.islower() and usual.capitalize() not in self._whole_words

    def opening_in_lower_case(self, text: str) -> str:
        """With a small initial, if its first word is rare with a capital."""
        if not (self._pieces and (word := _FIRST_WORD.match(text))):
            return text
        usual = self.usual.get(key(word[0]), "")
        return (
            usual[0] + text[1:] if len(usual) == word.end() and self.is_rare_with_a_capital(usual) else text
        )

    def is_capitals(self, text: str) -> bool:
        return bool(self._spellings and _ALL_CAPITALS.fullmatch(text))

    def ordinary(self, text: str, protected: bool = False) -> str:
        """Normalised `text` as the corpus would have it, with every character in its place.

        In `protected` text, `capitals_in_sentences` has already dealt with single words in capitals.
        """
        if not self._spellings:
            return text
        capitals = self.is_capitals(text)
        whole = capitals or _TITLE.fullmatch(text) or (protected and _LABEL.fullmatch(text))
        if not (whole or (not protected and _SHOUTED.search(text))):
            return text
        start = _BEFORE_THE_FIRST_WORD.match(text)

        def respelt(match: re.Match[str]) -> str:
            word = match[0]
            if not ((whole and word[0] in UPPER) or _SHOUTED.fullmatch(word)):
                return word
            if protected and not capitals and word[1:2].isupper():
                return word
            # An unknown word is taken for a name, or outside a text in capitals for an acronym.
            unknown = word[0] + word[1:].replace("İ", "i").lower() if capitals else word
            usual = self.usual.get(key(word), unknown)
            usual = word[0] + usual[1:] if start and match.start() == start.end() else usual
            return usual if len(usual) == len(word) else word

        return _WORD.sub(respelt, text)


def upper_case_exceptions(language: str | None) -> dict[str, str]:
    """The letters whose capital is not the usual one."""
    return {"i": "İ"} if language and base_language(language) in ("tr", "az") else {}


def capitals_in_sentences(alphabet: Alphabet, conventions: Conventions, has_pairs: bool) -> Pass:
    """In an ordinary sentence, a word with a capital inside is a name, and is carried: LED, iPhone, U.S.

    The model reads those that its corpus translates. One that it shows to be stressed is read in lower
    case, between two tags with no text, which bring its capitals to its translation.
    """
    letter, upper = f"[{alphabet.letters}]", f"[{alphabet.upper}]"
    start, end = f"(?<!{letter})", f"(?!{IN_WORD})"
    common = [word.upper() for word in conventions.common.split()]
    stressed = any_of({*conventions.stressed, *(word for word in common[:GRAMMAR_WORDS] if len(word) > 2)})
    # A short word that is not common is an acronym, even beside a stressed one.
    neighbour = f"(?:{any_of(word for word in common if 1 < len(word) < 6)}|{upper}{{6,}})"
    phrase = f"(?:{neighbour} )*(?:{upper}+['’]{upper}+|{stressed})(?: {neighbour})*{end}"
    lower_case = {one: one.lower()[0] for one in sorted(alphabet.known) if one.isupper()}
    lowered = Mask(phrase, "", lower_case)
    return Pass(
        Rule(rf"(?<![^{BREAKS}])(?:[^\w{BREAKS}]|[\d{alphabet.upper}])+(?![^{BREAKS}])"),
        Rule(start + any_of(conventions.acronyms), ahead=f"{end}(?: (?!{upper})| {upper}(?!{upper})|(?! ))"),
        Rule(Mask(start, OPEN), lowered, Mask("", CLOSE)) if has_pairs else Rule(start, lowered),
        Rule(start + any_of(conventions.acronyms) + end),
        # It may be a name, and it may be a word that is stressed.
        Rule(
            Mask(start + any_of(word for word in common if len(word) > 2) + end, SPAN), warning="untranslated"
        ),
        # With a span after it, such as its version, which would else trade places with it.
        Rule(Mask(rf"{start}(?:{upper}(?:\.{upper})+\.?|{letter}+{upper}{letter}*(?: {SPAN})?)", SPAN)),
        needs=rf"(?<=[{alphabet.letters}.'’]){upper}",
    )
