"""Gettext catalogues: PO files, which people edit, and the MO files that are compiled from them."""

import codecs
import gettext
import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from keras_s2s.corpora.files.decoding import MO_START
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import split_lines, too_long
from keras_s2s.errors import UserError
from keras_s2s.limits import is_longer

if TYPE_CHECKING:
    from polib import POEntry

CHARSET = re.compile(r"(?i)(content-type:[^\n]{0,60}?charset=)([\w.-]+)")
_PO_START = re.compile(r'(?:\s*+#.*+)*+\s*+(?:msgctxt|msgid)[ \t]+"')
_PLURAL_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_STRING = re.compile(r'(?:(msg\w+)\s*(\[\d\])?\s*)?"((?:[^"\\]|\\.)*+)"')
# polib leaves these escapes as they are, and ends a line at these characters.
_RARE_ESCAPE = re.compile(r"\\\\|(?:\\(?:[0-7]{1,3}|x[\da-fA-F]{1,2}|a))+")
_ODD_LINE_ENDS = {ord("\r"): r"\r", ord("\v"): r"\v", ord("\f"): r"\f"} | dict.fromkeys(
    map(ord, "\x1c\x1d\x1e\x85\u2028\u2029"), " "
)


def is_po(file: CorpusFile) -> bool:
    # The name alone says little: train.po may be Polish.
    start = file.ascii_head
    return bool(_PO_START.match(start) or (file.suffix in (".po", ".pot") and re.search("(?m)^msgid", start)))


def is_mo(file: CorpusFile) -> bool:
    return bool(re.match(MO_START, file.head))


class Catalogue:
    """A PO or MO file, parsed. `lines` is a PO file as it was written, where `linenum` finds each entry."""

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.lines: list[str] = []
        self.charset = "utf-8"
        self.system_dependent = 0  # messages with a macro such as <PRIu64>, which polib leaves out of an MO
        self.line_end = "\r\n" if b"\r\n" in file.head.replace(b"\0", b"") else "\n"
        parsed = self._read_mo() if is_mo(file) else self._read_po()
        self.header = {key.strip().lower(): value for key, value in parsed.metadata.items()}
        self.entries: list[POEntry] = [entry for entry in parsed if entry.msgid]
        self.language: str | None = re.split("[@.]", self.header.get("language", ""))[0] or None
        limit = file.options.max_line_bytes
        if any(is_longer(text, limit) for entry in self.entries for text in _texts(entry)):
            raise too_long(f"{file.name}: a message is", limit)

    def plural_forms(self, language: str | None) -> list[list[int]]:
        """For each form, the numbers below 1,000 that take it: by the header, or else by the language."""
        declared = _PLURAL_RULE.search(self.header.get("plural-forms", ""))
        rule = declared or _PLURAL_RULE.search(_usual_rule(self.language or language or "en"))
        assert rule
        try:
            form_of = gettext.c2py(rule[2].strip())
            forms = [*map(form_of, range(1000))]
        except (ValueError, ArithmeticError) as error:
            raise UserError(f"{self._file.name}: its header's Plural-Forms is not valid: {error}") from None
        return [[number for number, form in enumerate(forms) if form == one] for one in range(int(rule[1]))]

    def _encoding(self, start: str) -> str:
        """Sets `charset` as well. A template says CHARSET, and ASCII is often left in a file that is not."""
        try:
            self.charset = codecs.lookup(match[2] if (match := CHARSET.search(start)) else "utf-8").name
        except LookupError:
            self.charset = "utf-8"
        is_unicode = self.charset == "ascii" or self.charset.startswith("utf")
        return self._file.options.encoding or ("" if is_unicode else self.charset)

    def _read_po(self) -> Any:
        import polib

        file = self._file
        encoding = self._encoding(file.ascii_head)
        pieces = file.limited(file.text(encoding=encoding))
        self.lines = list(split_lines(pieces, file.name, file.options.max_line_bytes))
        try:
            return polib.pofile("\n".join(self._plain_lines(encoding or "utf-8")) + "\n", encoding="utf-8")
        except OSError as error:
            line = re.search(r"line (\d+)", str(error))
            raise file.error(int(line[1]) if line else 1, "this is out of place in a PO file") from None

    def _plain_lines(self, encoding: str) -> Iterator[str]:
        """Each line in the one spelling that polib reads rightly. Comments but flags become blank lines."""
        keyword, size, limit = "msgstr", 0, self._file.options.max_line_bytes
        for number, line in enumerate((line.strip().lstrip("\ufeff") for line in self.lines), 1):
            if line.startswith("#,"):
                yield f"#, {' '.join(line[2:].split()) or ','}"
            elif re.match(r"#~\s*msgid\b", line):
                yield '#~ msgid "obsolete"'
            elif re.match(r"#~\s*msgstr\s*(\"|\[0)", line):
                yield '#~ msgstr ""'
            elif not line or line.startswith("#"):
                yield ""
            elif string := _STRING.fullmatch(line):
                keyword, size = (string[1], 0) if string[1] else (keyword, size + len(line))
                if size > 5 * limit:  # An escape and the quotation marks may spell one byte.
                    raise too_long(f"{self._file.name}, line {number}: a message is", limit)
                text = _RARE_ESCAPE.sub(lambda escapes: _unescaped(escapes[0], encoding), string[3])
                yield f'{string[1] or ""}{string[2] or ""} "{text.translate(_ODD_LINE_ENDS)}"'
            else:
                raise self._file.error(number, "neither a comment nor a string in quotation marks, as PO has")
        if keyword != "msgstr":
            raise self._file.error(len(self.lines), "the last entry has no msgstr; the file is cut short")

    def _read_mo(self) -> Any:
        import polib

        content, name = self._file.content(), self._file.name
        encoding = self._encoding(content.decode("latin-1")) or "utf-8"
        order = "<" if content.startswith(b"\xde") else ">"
        try:
            revision, count, *tables = struct.unpack_from(f"{order}4I", content, 4)
            if revision & 0xFFFF:
                [self.system_dependent] = struct.unpack_from(f"{order}I", content, 36)
            places = [struct.unpack_from(f"{order}{2 * count}I", content, table) for table in tables]
            # polib would take what there is of a string, and read one place any number of times.
            ends = (
                size + start for table in places for size, start in zip(table[::2], table[1::2], strict=True)
            )
            if max(ends, default=0) > len(content) or sum(sum(table[::2]) for table in places) > len(content):
                raise OSError("its strings do not fit in it")
            if self.system_dependent > len(content):
                raise OSError("it counts more strings than it has bytes")
            return polib.mofile(content, encoding=encoding)
        except (OSError, struct.error, ValueError, LookupError) as error:
            raise UserError(f"{name} is a damaged MO file, or is not in {encoding}: {error}") from None


def _texts(entry: "POEntry") -> list[str]:
    return [entry.msgid, entry.msgid_plural, entry.msgstr, *entry.msgstr_plural.values()]


def _unescaped(escapes: str, encoding: str) -> str:
    """Octal and hexadecimal escapes spell bytes."""
    import polib

    spelt = re.sub(r"x(\w)(?!\w)", r"x0\1", escapes).encode().decode("unicode_escape")
    return polib.escape(spelt.encode("latin-1", "replace").decode(encoding, "replace"))


@cache
def _usual_rule(language: str) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        return get_plural(language.replace("-", "_")).plural_forms
    except (UnknownLocaleError, ValueError):
        return get_plural("en").plural_forms
