"""What a training corpus shows about its task. A run and its exports record it."""

import string
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from keras_s2s.text.characters import STOPS, is_unspaced
from keras_s2s.text.sides import LETTERS, SENTENCES, SYMBOLS
from keras_s2s.text.task import INFLECTION, PHRASES, RESPELLING, TAGGING, TRANSLATION, TRANSLITERATION, Task

COMMON_WORDS = 500
# For a model whose corpus was not surveyed.
OFTEN_DOUBLED = ("nous", "vous", "die", "das", "had", "that")
_COMMONEST_CHARACTERS = 32


@dataclass(frozen=True)
class Conventions:
    # Whether both sides are sentences, and not single words or strings of symbols.
    prose: bool = False
    # What the targets do not repeat from their sources: "name", "number", "letterless", "machine" text,
    # "acronym", "access key", or a kind of span.
    rewritten: tuple[str, ...] = ()
    # All the tags, such as ">>fr<<", that the model knows. None for any.
    language_tags: tuple[str, ...] | None = ()
    # With several targets, each has its own conventions, and those here give only the kind of task.
    directions: tuple["Direction", ...] = ()
    # Of one target: the tag that the model reads before each sentence.
    tag: str = ""
    # What targets rightly say twice running, such as French "nous".
    doubled: tuple[str, ...] = ()
    # The usual spelling of the sources' words, set apart by spaces. Empty if case is to be left alone.
    spellings: str = ""
    # What each side is made of: "sentences", "letters" or "symbols".
    source: str = SENTENCES
    target: str = SENTENCES
    # Whether a target is mostly its source again, as in inflecting a word or mending a sentence's spelling.
    copies: bool = False
    # The characters that the sources have often enough to be learned. Before format 4, this and the rest were
    # not measured.
    alphabet: str = ""
    # The sources' commonest words in lower case, from the commonest on, set apart by spaces.
    common: str = ""
    # What is followed by a full stop that ends no sentence.
    abbreviations: tuple[str, ...] = ()
    # Words with a capital inside that the targets translate, and those whose capitals only stress them.
    acronyms: tuple[str, ...] = ()
    stressed: tuple[str, ...] = ()
    # The words after which a number often changes its digits, without their stops, such as "pm".
    loose: tuple[str, ...] | None = None
    # The decimal mark of each side, for where its language is not known.
    decimals: tuple[str, ...] = ("", "")
    # How the targets open and close a quotation.
    quotes: tuple[str, ...] = ()
    # A sentence with less confidence gets the warning "unsure". Validation sets it.
    unsure_below: float = 0.6

    @property
    def kind(self) -> "Conventions":
        """Only what decides the task."""
        return Conventions(self.prose, source=self.source, target=self.target, copies=self.copies)

    @property
    def task(self) -> Task:
        if self.prose:
            return RESPELLING if self.copies else TRANSLATION
        if self.target != SYMBOLS and SENTENCES in (self.source, self.target):
            return PHRASES
        task = TAGGING if self.source == SENTENCES else INFLECTION if self.copies else TRANSLITERATION
        return replace(task, writes_symbols=self.target == SYMBOLS)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Conventions":
        given = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        given["directions"] = tuple(
            Direction(one["source_lang"], one["target_lang"], cls.from_json(one["conventions"]))
            for one in given.get("directions", ())
        )
        return cls(**given)


@dataclass(frozen=True)
class Direction:
    """Its fields have the names that they have in a run and an export, which it narrows to one target."""

    source_lang: str | None
    target_lang: str | None
    conventions: Conventions | None


def completed(stored: Conventions | None, pieces: Sequence[str]) -> Conventions:
    """With what no survey measured inferred from a tokenizer's `pieces`, which go from the commonest on."""
    characters = [piece for piece in pieces if len(piece) == 1 and unicodedata.category(piece) != "Cn"]
    known = stored or _unsurveyed(characters[:_COMMONEST_CHARACTERS])
    if not known.alphabet:
        common = [word for word in known.spellings.split() if word.islower()][:COMMON_WORDS]
        is_translation = known.task.changes_language and not {"number", "identifier"} & {*known.rewritten}
        known = replace(
            known,
            alphabet=_learned(characters, pieces, known),
            common=" ".join(common),
            rewritten=known.rewritten if is_translation else (*known.rewritten, "machine"),
        )
    return replace(known, alphabet=known.alphabet + _made_of(known.alphabet, characters))


def _unsurveyed(commonest: list[str]) -> Conventions:
    """Prose has stops among its commonest characters, and a corpus about numbers has digits there."""
    rewritten: tuple[str, ...] = ()
    if sum(map(str.isdigit, commonest)) >= 5:
        rewritten = ("number", "letterless")
    elif set(STOPS).isdisjoint(commonest):
        rewritten = ("machine",)
    return Conventions(prose=True, rewritten=rewritten, language_tags=None, doubled=OFTEN_DOUBLED)


def _learned(characters: list[str], pieces: Sequence[str], known: Conventions) -> str:
    """A letter that is in no longer piece was rare, unless the pieces are letters."""
    longer = "".join(piece for piece in pieces if len(piece.lstrip("▁")) > 1 and piece[0] != "<")
    if known.task.takes_items:
        has_spaces = known.source != LETTERS or (longer and not known.task.writes_symbols)
        return "".join(characters) + " " * bool(has_spaces)
    in_words = set(longer or characters)
    learned = "".join(one for one in characters if one in in_words or not one.isalpha() or is_unspaced(one))
    return with_whole_alphabets(f"{learned} ", bool(known.spellings))


def with_whole_alphabets(characters: str, has_case: bool) -> str:
    """A model that knows most of a to z or of the digits knows the rest, and each letter in both cases."""
    known = set(characters)
    for whole in (string.ascii_lowercase, string.ascii_uppercase, string.digits):
        if 2 * len(known.intersection(whole)) > len(whole):
            known.update(whole)
    if has_case or (any(map(str.islower, known)) and any(map(str.isupper, known))):
        known.update(other for one in list(known) if len(other := one.swapcase()) == 1)
    return "".join(sorted(known))


def _made_of(alphabet: str, characters: list[str]) -> str:
    """A tokenizer that cuts letters into their parts reads any letter whose parts it knows."""
    parts = set(unicodedata.normalize("NFD", alphabet))
    if not unicodedata.is_normalized("NFD", "".join(f"{one} " for one in characters)) or parts <= {
        *string.printable
    }:
        return ""
    composed = map(chr, [*range(0xC0, 0x2000), *range(0xAC00, 0xD7A4)])
    return "".join(one for one in composed if parts.issuperset(unicodedata.normalize("NFD", one)))
