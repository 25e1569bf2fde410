"""Two JSON files of strings, such as en.json and fr.json, paired by key."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import too_long
from keras_s2s.corpora.formats.aligned import languages_in_order
from keras_s2s.corpora.formats.bilingual import OBSOLETE, BilingualCorpus, Entry
from keras_s2s.corpora.languages import same_language
from keras_s2s.errors import UserError
from keras_s2s.limits import is_longer
from keras_s2s.text.languages import language_of_code

# Browser extensions and FormatJS give each string an object, whose other fields are for the translator.
_MESSAGE_FIELDS = ("message", "defaultMessage")
_NOTE_FIELDS = {"description", "placeholders"}

Key = tuple[str, ...]


def are_keyed_json(source: CorpusFile, target: CorpusFile) -> bool:
    """Of two .json files one is enough, so that a fault at the start of the other is named."""
    found = _is_object(source), _is_object(target)
    return any(found) if source.suffix == target.suffix == ".json" else all(found)


def _is_object(file: CorpusFile) -> bool:
    sign = r'\s*\{\s*["}]' if file.suffix in (".json", ".arb") else r'\s*\{ *\n\s*"'
    return bool(re.match(sign, file.ascii_head))


class KeyedJsonCorpus(BilingualCorpus):
    def __init__(self, source: CorpusFile, target: CorpusFile) -> None:
        name = f"{source.name} and {target.name}"
        (first, self._sources), (second, self._targets) = _read(source), _read(target)
        if self._sources.keys().isdisjoint(self._targets):
            raise UserError(f"{name} have no key in common, so their strings cannot be paired")
        self._named = languages_in_order(name, first, second, source.options)
        super().__init__(name, "keyed JSON", source.options)

    def _entries(self) -> Iterator[Entry]:
        for key, text in self._sources.items():
            yield Entry(text, self._targets.get(key, ""), self._named)
        for _ in self._targets.keys() - self._sources.keys():
            yield Entry(languages=self._named, skipped_as=OBSOLETE)


def _read(file: CorpusFile) -> tuple[str | None, dict[Key, str]]:
    """The file's language, if it shows, and its strings."""

    def without_clashes(items: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in items:
            if found.setdefault(key, value) != value:
                raise UserError(f"{file.name} has the key {key[:60]!r} twice, with different values")
        return found

    text = "".join(file.limited(file.text()))
    try:
        tree = json.loads(text, object_pairs_hook=without_clashes, parse_int=float, strict=False)
        if not isinstance(tree, dict):
            raise UserError(f"{file.name} is not a JSON object, so its strings have no keys")
        language = _language(file, tree)
        # Rails puts all the strings under their language.
        top = next(iter(tree), "")
        is_wrapped = language and len(tree) == 1 and language_of_code(top) and same_language(top, language)
        strings = dict(_strings(tree[top] if is_wrapped else tree, ()))
    except RecursionError:
        raise UserError(f"{file.name} is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise file.error(
            error.lineno, f"not one valid JSON object ({error.msg}, column {error.colno})"
        ) from None
    for key, string in strings.items():
        if is_longer(string, file.options.max_line_bytes):
            raise too_long(f"{file.name}: {'.'.join(key)[:60]!r} is", file.options.max_line_bytes)
    return language, strings


def _strings(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        # A place in a list says little unless both lists are as long.
        for index, item in enumerate(value):
            yield from _strings(item, (*key, f"{index} of {len(value)}"))
    elif isinstance(value, dict):
        # A message has its object's key whatever stands beside it, which may differ between the files.
        message = next((name for name in _MESSAGE_FIELDS if key and isinstance(value.get(name), str)), None)
        notes = _NOTE_FIELDS if value.keys() - _NOTE_FIELDS == {message} else ()
        for name, item in value.items():
            if name == message:
                yield key, item
            elif name not in notes and (key or not name.startswith(("@", "$schema"))):  # ARB's notes
                yield from _strings(item, (*key, name))


def _language(file: CorpusFile, tree: dict[str, Any]) -> str | None:
    """As in fr.json, messages.fr.json, app_fr.arb, fr/common.json, or {"fr": {...}}."""
    stem = Path(file.base_name).stem
    sole_key = [key for key, value in tree.items() if len(tree) == 1 and isinstance(value, dict)]
    names = [str(tree.get("@@locale")), stem, stem.rpartition(".")[2], stem.partition("_")[2]]
    # Three letters are mostly something else: app, src, new.
    codes = (
        name for name in (*names, Path(file.name).parent.name, *sole_key) if re.match(r"..($|[-_])", name)
    )
    return next(filter(language_of_code, codes), None)
