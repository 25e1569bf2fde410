"""What a training corpus shows about its task. A run and its exports record it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

# The forms that multilingual corpora use to name the target language.
LANGUAGE_TAG = re.compile(r"(>>[\w-]+<<|<2[\w-]+>|__[a-z]{2,3}(?:_[A-Za-z]+)?__) ?")


@dataclass(frozen=True)
class Conventions:
    # Whether both sides are sentences, and not single words or strings of symbols.
    prose: bool = False
    # What the targets do not repeat from their sources: "name", "number", "letterless" or a kind of span.
    rewritten: tuple[str, ...] = ()
    language_tags: tuple[str, ...] = ()
    # What targets rightly say twice running, such as French "nous".
    doubled: tuple[str, ...] = ()
    # The usual spelling of the sources' words, set apart by spaces. Empty if case is to be left alone.
    spellings: str = ""
    # The capitalised words that targets repeat as they are.
    names: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Conventions":
        values = (stored.get(field.name, field.default) for field in fields(cls))
        return cls(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]
