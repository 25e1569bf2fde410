"""A source file and a target file, paired line by line or, as en.json and fr.json are, by key."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from keras_s2s.corpora.base import OptionError, Reader, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile, holds_pairs, markup_of
from keras_s2s.corpora.formats.bilingual import OBSOLETE, BilingualCorpus, Entry
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import Languages, are_reversed, language_of_code, same_language
from keras_s2s.tokenizer.normalisation import normalise

logger = logging.getLogger(__name__)

# Browser extensions, FormatJS and go-i18n give each string an object, with other fields for the translator.
MESSAGE_FIELDS = ("message", "defaultMessage", "other")
PLURAL_FIELDS = {"zero", "one", "two", "few", "many"}
NOTE_FIELDS = {"description", "placeholders", "id", "hash", "leftDelim", "rightDelim"}
_LANGUAGE_FIELDS = ("@@locale", "locale")  # ARB's and Angular's
_ID_FIELD = re.compile(r"(?i:(.*[_-])?(id|key)|identifier|uuid|slug)|.*[a-z](Id|Key)")
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_STRING_OR_COMMENT = re.compile(rf'(?s)("(?:[^"\\]|\\.)*+"?)|{_COMMENT}')

Key = tuple[str, ...]


def _languages_in_order(name: str, first: str | None, second: str | None, options: ReadOptions) -> Languages:
    """Check the languages that two files seem to be in."""
    if first == second:
        return None, None
    source_lang, target_lang = options.source_lang, options.target_lang
    if are_reversed((source_lang, target_lang), (first, second)):
        is_source = same_language(source_lang, second)
        flag = named("source_lang", source_lang) if is_source else named("target_lang", target_lang)
        raise UserError(f"the order of {name} contradicts {flag}; give the source file first")
    return first, second


class AlignedCorpus(Reader):
    def __init__(self, source: CorpusFile, target: CorpusFile) -> None:
        self._source, self._target = source, target
        self.name = f"{source.name} and {target.name}"
        if source.options.columns:
            raise OptionError(f"{self.name} are two aligned files", f"{named('columns')} is for one file")
        if holds_pairs(source) and holds_pairs(target):
            raise UserError(
                f"{self.name} each hold a table or records, but two files must be the source text and its "
                "translation; give one of them, or join them into one file"
            )
        for file in (source, target):
            if kind := markup_of(file):
                raise UserError(
                    f"{file.name} is {kind}, whose lines cannot be paired with another file's; "
                    "extract the texts to a table, or to two files with one text a line"
                )
        first, second = (_language_of_file(file.base_name) for file in (source, target))
        first, second = _languages_in_order(self.name, first, second, source.options)
        self.source_lang = source.options.source_lang or first
        self.target_lang = source.options.target_lang or second
        # Counted now, so that no caller acts on pairs that later prove to be shifted.
        self._length = self._common_length()

    def as_written(self) -> Iterator[tuple[str, str]]:
        return islice(zip(self._source.lines(), self._target.lines(), strict=False), self._length)

    def _common_length(self) -> int:
        source_count, target_count = (sum(1 for _ in file.lines()) for file in (self._source, self._target))
        if not (source_count or target_count):
            raise UserError(f"{self.name} are empty")
        length = min(source_count, target_count)
        longer = self._source if source_count > target_count else self._target
        if source_count != target_count:
            if not length or any(map(normalise, islice(longer.lines(), length, None))):
                raise UserError(
                    f"{self._source.name} has {source_count} lines but {self._target.name} has "
                    f"{target_count}; the two files must match line for line"
                )
            logger.info("%s: ignoring the blank lines after line %d", longer.name, length)
        return length


def _language_of_file(file_name: str) -> str | None:
    """The language in a name such as train.en or train.de-en.de.txt."""
    last = re.sub(r"(\.(txt|tok|raw|bpe))+$", "", file_name).rpartition(".")[2]
    tag = language_of_code(last)
    # Three-letter suffixes are mostly something else: src, ref, out.
    return last if tag and len(tag.partition("-")[0]) == 2 else None


def are_keyed_json(source: CorpusFile, target: CorpusFile) -> bool:
    """Of two .json files one is enough, so that a fault at the start of the other is named."""
    found = _is_object(source), _is_object(target)
    return any(found) if source.suffix == target.suffix == ".json" else all(found)


def _is_object(file: CorpusFile) -> bool:
    sign = r'\s*\{\s*["}]' if file.suffix in (".json", ".jsonc", ".arb") else r'\s*\{ *\n\s*"'
    return bool(re.match(sign, without_comments(file.ascii_head)))


def without_comments(text: str) -> str:
    """Browsers allow them in an extension's messages. Each place in the text keeps its line and column."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)


class KeyedJsonCorpus(BilingualCorpus):
    def __init__(self, source: CorpusFile, target: CorpusFile) -> None:
        name = f"{source.name} and {target.name}"
        (first, self._sources), (second, self._targets) = _read_json(source), _read_json(target)
        if self._sources.keys().isdisjoint(self._targets):
            raise UserError(f"{name} have no key in common, so their strings cannot be paired")
        if field := _reordered_field(self._sources, self._targets):
            raise UserError(
                f"{name} list their records in different orders, as {field[:60]!r} shows; sort both alike, "
                "or call that field 'id'"
            )
        self._file_languages = _languages_in_order(name, first, second, source.options)
        super().__init__(name, "keyed JSON", source.options)

    def _entries(self) -> Iterator[Entry]:
        for key, text in self._sources.items():
            yield Entry(text, self._targets.get(key, ""), self._file_languages)
        for _ in self._targets.keys() - self._sources.keys():
            yield Entry(languages=self._file_languages, skipped_as=OBSOLETE)


def _read_json(file: CorpusFile) -> tuple[str | None, dict[Key, str]]:
    """The file's language, if it shows, and its strings."""

    def without_clashes(items: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in items:
            if found.setdefault(key, value) != value:
                raise UserError(f"{file.name} has the key {key[:60]!r} twice, with different values")
        return found

    text = without_comments("".join(file.limited(file.text())))
    try:
        tree = json.loads(text, object_pairs_hook=without_clashes, parse_int=float, strict=False)
        if not isinstance(tree, dict):
            raise UserError(f"{file.name} is not a JSON object, so its strings have no keys")
        language = _language_of_json(file, tree)
        if language and language == tree.get("locale"):
            del tree["locale"]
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
        file.check_length(f"{file.name}: {'.'.join(key)[:60]!r} is", string)
    return language, strings


def _strings(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list) and (field := _id_field(value)):
        for record in value:
            yield from _strings({**record, field: None}, (*key, f"{field} {record[field]}"))
    elif isinstance(value, list):
        # A place in a list says little unless both lists are as long.
        for index, item in enumerate(value):
            yield from _strings(item, (*key, f"{index} of {len(value)}"))
    elif isinstance(value, dict):
        # A message has its object's key whatever stands beside it, which may differ between the files.
        message = next((name for name in MESSAGE_FIELDS if key and isinstance(value.get(name), str)), None)
        notes = NOTE_FIELDS if value.keys() - NOTE_FIELDS - PLURAL_FIELDS == {message} else ()
        for name, item in value.items():
            if name == message:
                yield key, item
            elif name not in notes and (key or not name.startswith(("@", "$schema"))):  # ARB's notes
                yield from _strings(item, (*key, name))


def _id_field(records: list[Any]) -> str | None:
    """The field that tells a list's records apart, wherever they stand."""
    if not (records and all(isinstance(record, dict) for record in records)):
        return None
    for field in sorted(filter(_ID_FIELD.fullmatch, records[0]), key=lambda field: (len(field), field)):
        ids = {record[field] for record in records if isinstance(record.get(field), str | float)}
        if len(ids) == len(records):
            return field
    return None


def _reordered_field(sources: dict[Key, str], targets: dict[Key, str]) -> str | None:
    """A field of records paired by position that has the same values in both files, in another order."""
    columns = defaultdict(list)
    for key, text in sources.items():
        if key in targets and len(key) > 1 and re.fullmatch(r"\d+ of \d+", key[-2]):
            columns[key[:-2], key[-1]].append((text, targets[key]))
    for (_, field), pairs in columns.items():
        first, second = zip(*pairs, strict=True)
        if first != second and sorted(first) == sorted(second):
            return field
    return None


def _language_of_json(file: CorpusFile, tree: dict[str, Any]) -> str | None:
    """As in fr.json, messages.fr.json, app_fr.arb, fr/common.json, or {"fr": {...}}."""
    stem = Path(file.base_name).stem
    sole_key = [key for key, value in tree.items() if len(tree) == 1 and isinstance(value, dict)]
    declared = [str(tree.get(field)) for field in _LANGUAGE_FIELDS]
    names = [*declared, stem, stem.rpartition(".")[2], stem.partition("_")[2]]
    # Three letters are mostly something else: app, src, new.
    codes = (
        name for name in (*names, Path(file.name).parent.name, *sole_key) if re.match(r"..($|[-_])", name)
    )
    return next(filter(language_of_code, codes), None)
