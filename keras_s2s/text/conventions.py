"""What a training corpus shows about its task. A run and its exports record it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from keras_s2s.text.sides import SENTENCES, SYMBOLS
from keras_s2s.text.task import INFLECTION, PHRASES, RESPELLING, TAGGING, TRANSLATION, TRANSLITERATION, Task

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
    # What each side is made of: "sentences", "letters" or "symbols".
    source: str = SENTENCES
    target: str = SENTENCES
    # Whether a target is mostly its source again, as in inflecting a word or mending a sentence's spelling.
    copies: bool = False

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
        return cls(**given)
