"""A model with several target languages reads a tag, such as ">>fr<<", before each sentence.

Each language has conventions of its own, and so its own rules. A model with one target is the case of one.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from keras_s2s.errors import UserError, named
from keras_s2s.text.conventions import Conventions, Direction, completed
from keras_s2s.text.languages import language_of_code, language_tag, matching
from keras_s2s.text.marks import StandIns
from keras_s2s.text.rules import TextRules

# The forms that multilingual corpora use, each with the sign that it starts with.
_FORMS = {">": r">>[\w-]+<<", "<": r"<2[\w-]+>", "_": r"__[a-z]{2,3}(?:_[A-Za-z]+)?__"}
LANGUAGE_TAG = re.compile(f"(?:{'|'.join(_FORMS.values())}) ?")


class Described(Protocol):
    """A run, an export or a model in memory."""

    @property
    def source_lang(self) -> str | None: ...
    @property
    def target_lang(self) -> str | None: ...
    @property
    def conventions(self) -> Conventions | None: ...


def tag_for(language: str) -> str:
    return ">>" + re.sub(r"\W+", "-", language_tag(language)) + "<<"


def language_of(tag: str) -> str:
    return tag.removeprefix("<2").strip("<>_")


def untagged(source: str) -> tuple[str, str]:
    """Its tag or "", and the rest. A source that is only a tag has none."""
    match = LANGUAGE_TAG.match(source)
    return (match[0].strip(), source[match.end() :]) if match and source[match.end() :] else ("", source)


def tagged(tag: str, source: str) -> str:
    return f"{tag} {source}" if tag else source


def by_tag(pairs: Iterable[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
    """The pairs of each tag, without it."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for source, target in pairs:
        tag, text = untagged(source)
        groups.setdefault(tag, []).append((text, target))
    return groups


def conventions_by_tag(conventions: Conventions | None) -> dict[str, Conventions]:
    found = (one.conventions or Conventions() for one in directions_of(Direction(None, None, conventions)))
    return {one.tag: one for one in found}


def directions_of(model: Described) -> list[Direction]:
    known = model.conventions
    if known and known.directions:
        return list(known.directions)
    whole = Direction(model.source_lang, model.target_lang, known)
    if not known or known.tag or not known.language_tags:
        return [whole]
    # Format 3 recorded only the tags. A single one tells something only beside sources that have none.
    found = [
        Direction(model.source_lang, language_of(tag), replace(known, tag=tag)) for tag in known.language_tags
    ]
    return found if len(found) > 1 else [whole, *found]


def target_langs(model: Described) -> list[str]:
    return list(dict.fromkeys(one.target_lang for one in directions_of(model) if one.target_lang))


def with_every_tag(model: Described, texts: Iterable[str]) -> list[str]:
    """Texts to try a model on, whatever its directions."""
    return [tagged(tag, text) for text in texts for tag in conventions_by_tag(model.conventions)]


def direction_into(model: Described, language: str) -> Direction:
    directions = directions_of(model)
    if found := matching(language, [one.target_lang for one in directions]):
        chosen = directions[found[0]]
        if not chosen.conventions:
            return chosen
        # With the others' tags, which it must refuse.
        tags = model.conventions.language_tags if model.conventions and chosen.conventions.tag else ()
        return replace(chosen, conventions=replace(chosen.conventions, language_tags=tags))
    known = ", ".join(target_langs(model))
    cause = f"translates into {known}" if known else "does not record its target language"
    raise UserError(f"the model {cause}, so it cannot honour {named('target_lang', language)}")


class Directions:
    """The `rules` for each direction of a model, and which of them a text's `tag` asks for."""

    def __init__(self, model: Described, pieces: Sequence[str], stand_ins: StandIns, max_tokens: int) -> None:
        self._directions, self.rules = directions_of(model), []
        for one in self._directions:
            # A tag may name a style, and not a language.
            language = one.target_lang if language_of_code(one.target_lang or "") else model.target_lang
            conventions = completed(one.conventions, pieces)
            self.rules.append(
                TextRules(conventions, stand_ins, max_tokens, one.source_lang, language, pieces)
            )
        own = [one.conventions.tag for one in self.rules]
        # The number of the rules for each way to write a tag, or to have none.
        self.numbers = {
            spelling: number
            for number, tag in enumerate(own)
            for spelling in ([tag, tag.upper(), f"{tag} ", f"{tag.upper()} "] if tag else [""])
        }
        if len(own) == 1:
            self.numbers[""] = 0
        known = model.conventions.language_tags if model.conventions else None
        # Where no corpus was surveyed, any tag may be one that the model knows.
        self.takes_any_tag = known is None and not any(own)
        forms = dict.fromkeys(_FORMS[tag[0]] for tag in [*(known or ()), *own] if tag)
        self.tag = (
            LANGUAGE_TAG if self.takes_any_tag else re.compile(f"(?i:{'|'.join(forms)}) ?") if forms else None
        )

    def choose(self, text: str, line: int) -> tuple[TextRules, str, str]:
        """The rules for a text, what the model reads before each of its sentences, and the rest of it."""
        given = match[0] if self.tag and (match := self.tag.match(text)) else ""
        text = text.removeprefix(given)
        if self.takes_any_tag:
            return self.rules[0], given, text
        if given in self.numbers or not (given or text.strip(" \t\r\n")):
            rules = self.rules[self.numbers.get(given, 0)]
            return rules, tagged(rules.conventions.tag, ""), text
        languages = ", ".join(one.target_lang or "its own target" for one in self._directions)
        if given:
            raise UserError(
                f"line {line} starts with {given.strip()}, but the translation must be into {languages}"
            )
        raise UserError(
            f"the model translates into {languages}; choose one with {named('target_lang')}, or start each "
            f"text with a tag such as {self.rules[0].conventions.tag}, which line {line} lacks"
        )
