"""Gettext catalogues: PO files, which people edit, and the MO files that are compiled from them.

polib leaves octal escapes unread, and does not say on which lines a string stands, which filling a file in
place needs.
"""

import codecs
import gettext
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import MO_START, split_lines
from keras_s2s.corpora.formats.bilingual import FUZZY, OBSOLETE, BilingualCorpus, Entry
from keras_s2s.errors import UserError
from keras_s2s.text.languages import language_of_code, usual_plural_rule
from keras_s2s.text.messages import Message

CHARSET = re.compile(r"(?i)(content-type:[^\n]{0,60}?charset=)([\w.-]+)")
_PO_START = re.compile(r'(?:\s*+#.*+)*+\s*+(?:domain\s*"[^"\n]*"(?:\s*+#.*+)*+\s*+)?(?:msgctxt|msgid)\s*"')
_PLURAL_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
# A line without a colon goes on with the field above it.
_HEADER_FIELD = re.compile(r"(?m)^([^:\n]*):(.*(?:\n[^:\n]*$)*)")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
# Gettext lets any number of keywords, each with its strings, and then a comment share a line.
_ON_ONE_LINE = re.compile(rf'#.*|[^"#]*+(?:{_STRING.pattern}\s*+)+|.+')
_STATEMENT = re.compile(rf"(?a)(?:(msg\w+|domain)\s*(?:\[\s*(\d)\s*\])?)?(?:\s*{_STRING.pattern})*+")
# Each keyword, after one that it may follow.
_IN_ORDER = re.compile(
    r"msgstr\S* (msgctxt|msgid)|msgctxt msgid|msgid msgid_plural|msgid\w* msgstr(\[\d\])?|(msgstr\[\d\] ?){2}"
)
_ESCAPE = re.compile(r'(\\[abfnrtv"\\])|(?:\\(?:[0-7]{1,3}|x[\da-fA-F]{1,2}))+')
_ODD_LINE_END = re.compile("[\x1c-\x1e\x85\u2028\u2029]")


def is_po(file: CorpusFile) -> bool:
    # The name alone says little: train.po may be Polish.
    start = file.ascii_head
    return bool(_PO_START.match(start) or (file.suffix in (".po", ".pot") and re.search("(?m)^msgid", start)))


def is_mo(file: CorpusFile) -> bool:
    return bool(re.match(MO_START, file.head))


class CatalogueEntry(NamedTuple):
    # For each keyword, such as "msgstr[1]", the parts of its string by the index of their line.
    strings: dict[str, dict[int, str]]
    flags: list[str]
    obsolete: bool = False

    def text(self, keyword: str) -> str:
        return "".join(self.strings.get(keyword, {}).values())

    @property
    def translations(self) -> dict[str, str]:
        """Each msgstr that is not empty, by its keyword."""
        return {key: text for key in self.strings if key.startswith("msgstr") and (text := self.text(key))}

    @property
    def start(self) -> int:
        return min(map(min, self.strings.values()))


class Catalogue:
    """A PO or MO file, parsed.

    `lines` is a PO file as it was written, but with one keyword a line. `line_numbers` are the file's own.
    """

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.lines: list[str] = []
        self.line_numbers: list[int] = []
        self.charset = "utf-8"
        self.system_dependent = 0  # messages with a macro such as <PRIu64>, which an MO file keeps apart
        entries = self._read_mo() if is_mo(file) else self._read_po()
        self.entries = [entry for entry in entries if entry.obsolete or entry.text("msgid")]
        headers = (one for one in entries if not (one.obsolete or one.text("msgid") or one.text("msgctxt")))
        self.header_entry = next(headers, None)
        fields = _HEADER_FIELD.findall(self.header_entry.text("msgstr") if self.header_entry else "")
        self.header = {key.strip().lower(): value.strip() for key, value in fields}
        self.language: str | None = re.split("[@.]", self.header.get("language", ""))[0] or None
        for entry in self.entries:
            file.check_length(f"{file.name}: a message is", *map(entry.text, entry.strings))

    def missing_plural_rule(self, language: str | None) -> str | None:
        """The language's usual rule, unless the header has one."""
        is_declared = _PLURAL_RULE.search(self.header.get("plural-forms", ""))
        return None if is_declared else usual_plural_rule(self.language or language or "en")

    def plural_forms(self, language: str | None) -> list[list[int]]:
        """For each form, the numbers below 1,000 that take it: by the header, or else by the language."""
        rule = _PLURAL_RULE.search(self.missing_plural_rule(language) or self.header["plural-forms"])
        assert rule
        try:
            forms = [*map(gettext.c2py(rule[2].strip()), range(1000))]
        except (ValueError, ArithmeticError) as error:
            raise UserError(f"{self._file.name}: its header's Plural-Forms is not valid: {error}") from None
        return [[number for number, form in enumerate(forms) if form == one] for one in range(int(rule[1]))]

    def for_utf8(self, line: str) -> str:
        """An escape such as \\351 spells a byte of the file's own encoding, which UTF-8 would misread."""

        def respelt(escape: re.Match[str]) -> str:
            text = _character(escape, self._escapes_in)
            return escape[0] if text.isascii() else "".join(f"\\{byte:03o}" for byte in text.encode())

        is_remark = re.match(r"\s*#(?![~|])", line)
        return line if is_remark or self._escapes_in == "utf-8" else _ESCAPE.sub(respelt, line)

    def _encoding(self, start: str) -> str:
        """Sets `charset` as well. A template says CHARSET, and ASCII is often left in a file that is not."""
        with suppress(LookupError):
            self.charset = codecs.lookup(match[2] if (match := CHARSET.search(start)) else "utf-8").name
        is_unicode = self.charset == "ascii" or self.charset.startswith("utf")
        return self._file.options.encoding or ("" if is_unicode else self.charset)

    def _read_po(self) -> list[CatalogueEntry]:
        file, encoding = self._file, self._encoding(self._file.ascii_head)
        pieces = file.limited(file.text(encoding=encoding))
        self._escapes_in = encoding or "utf-8"
        for number, line in enumerate(split_lines(pieces, file.name, file.options.max_line_bytes), 1):
            statements = [match[0] for match in _ON_ONE_LINE.finditer(line)] or [line]
            self.lines += statements
            self.line_numbers += [number] * len(statements)
        entries: list[CatalogueEntry] = []
        flags: list[str] = []
        keyword, parts = "msgstr", None  # as after a whole entry
        for index, line in enumerate(line.strip().lstrip("\ufeff") for line in self.lines):
            if line.startswith(("#,", "#=")):
                flags += map(str.strip, line[2:].split(","))
            elif re.match(r"#~\s*msgid\b", line):
                entries.append(CatalogueEntry({}, flags, obsolete=True))
                flags = []
            if not line or line.startswith("#"):
                continue
            number = self.line_numbers[index]
            if not (statement := _STATEMENT.fullmatch(line)):
                raise file.error(number, "neither a comment nor a string in quotation marks, as PO has")
            if statement[1] == "domain":
                parts = None
                continue
            if statement[1]:
                previous, keyword = keyword, statement[1] + (f"[{statement[2]}]" if statement[2] else "")
                if previous.startswith("msgstr") and not keyword.startswith("msgstr"):
                    entries.append(entry := CatalogueEntry({}, flags))
                    flags = []
                parts = (
                    entry.strings.setdefault(keyword, {})
                    if _IN_ORDER.fullmatch(f"{previous} {keyword}")
                    else None
                )
            if parts is None:
                raise file.error(number, "this is out of place in a PO file")
            parts[index] = "".join(_unescaped(string, self._escapes_in) for string in _STRING.findall(line))
        if not keyword.startswith("msgstr"):
            raise file.error(self.line_numbers[-1], "the last entry has no msgstr; the file is cut short")
        return entries

    def _read_mo(self) -> list[CatalogueEntry]:
        content, name = self._file.content(), self._file.name
        encoding = self._encoding(content.decode("latin-1")) or "utf-8"
        order = "<" if content.startswith(b"\xde") else ">"
        try:
            revision, count, *tables = struct.unpack_from(f"{order}4I", content, 4)
            if revision & 0xFFFF:
                [self.system_dependent] = struct.unpack_from(f"{order}I", content, 36)
            # The size and start of each original, and then of each translation.
            places = [
                struct.unpack_from(f"{order}2I", content, table + 8 * n)
                for table in tables
                for n in range(count)
            ]
            # A file could name one place any number of times, and so fill the memory.
            total = sum(size for size, _ in places)
            if revision >> 16 > 1 or max(total, self.system_dependent, *map(sum, places)) > len(content):
                raise ValueError("its strings do not fit in it")
            texts = [content[start : start + size].decode(encoding) for size, start in places]
        except (struct.error, ValueError, LookupError) as error:
            raise UserError(f"{name} is a damaged MO file, or is not in {encoding}: {error}") from None
        return [*map(_compiled_entry, texts[:count], texts[count:])]


def _unescaped(string: str, encoding: str) -> str:
    return _ODD_LINE_END.sub(" ", _ESCAPE.sub(lambda escape: _character(escape, encoding), string))


def _character(escape: re.Match[str], encoding: str) -> str:
    spelt = re.sub(r"x(\w)(?!\w)", r"x0\1", escape[0]).encode().decode("unicode_escape")
    # Octal and hexadecimal escapes spell bytes.
    return spelt if escape[1] else spelt.encode("latin-1", "replace").decode(encoding, "replace")


def _compiled_entry(original: str, translation: str) -> CatalogueEntry:
    """EOT ends a context, and NUL stands between the singular and the plurals."""
    msgid, _, plural = original.rpartition("\x04")[2].partition("\0")
    forms = {f"msgstr[{form}]": text for form, text in enumerate(translation.split("\0"))}
    texts = {"msgid": msgid, "msgid_plural": plural} | (forms if plural else {"msgstr": translation})
    return CatalogueEntry({keyword: {0: text} for keyword, text in texts.items()}, [])


class CatalogueCorpus(BilingualCorpus):
    """The translated messages of a catalogue, as pairs."""

    def __init__(self, file: CorpusFile) -> None:
        self._catalogue = Catalogue(file)
        super().__init__(file.name, "a gettext catalogue", file.options)

    def _entries(self) -> Iterator[Entry]:
        # Qt writes "C" for the language of the source code.
        original = language_of_code(self._catalogue.header.get("x-source-language", ""))
        languages = original, self._catalogue.language
        for entry in self._catalogue.entries:
            if reason := OBSOLETE if entry.obsolete else FUZZY if "fuzzy" in entry.flags else None:
                yield Entry(languages=languages, skipped_as=reason)
            elif entry.text("msgid_plural"):
                yield from (Entry(*texts, languages) for texts in self._plurals(entry))
            else:
                yield Entry(entry.text("msgid"), entry.text("msgstr"), languages)
        yield from repeat(
            Entry(languages=languages, skipped_as="system-dependent"), self._catalogue.system_dependent
        )

    def _plurals(self, entry: CatalogueEntry) -> list[tuple[str, str]]:
        """The singular with the form for 1, and the plural with the form that most numbers take."""
        forms, msgids = self._forms, (entry.text("msgid"), entry.text("msgid_plural"))
        one = next((form for form, numbers in enumerate(forms) if 1 in numbers), 0)
        # Without a header, an entry may have fewer forms than its language's usual rule.
        present = [form for form in range(len(forms)) if f"msgstr[{form}]" in entry.strings and form != one]
        many = max(present, key=lambda form: len(forms[form]), default=one if len(forms) == 1 else -1)
        # Where 21 takes the form of 1, it says "%d file" and is no translation of "One file".
        singular, plural = (Message(msgid, entry.flags) for msgid in msgids)
        fits = max(forms[one], default=0) <= 1 or singular.has_arguments_of(plural, or_fewer=False)
        pairs = [(msgids[0], entry.text(f"msgstr[{one}]")), (msgids[1], entry.text(f"msgstr[{many}]"))]
        return pairs if fits and entry.translations else pairs[1:]

    @cached_property
    def _forms(self) -> list[list[int]]:
        return self._catalogue.plural_forms(None)
