"""Filling in the untranslated entries of a PO file.

Only the lines of those entries change, and a header that lacks what they need.
Writing the file anew would rewrap and reorder the rest.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.catalogue import CHARSET, Catalogue, CatalogueEntry, is_po
from keras_s2s.documents import Answer, Translate
from keras_s2s.errors import UserError
from keras_s2s.limits import stop_if_abandoned
from keras_s2s.text.languages import same_language
from keras_s2s.text.messages import PROTECTED, Message, needs_a_person, with_access_key, without_access_key
from keras_s2s.text.spans import span_places

logger = logging.getLogger(__name__)

_LINES_NAMED = 10
_NOT_VALID = "no translation kept the format directives valid"
# A line break; the gap between two columns, as of an option and its help; the && that a label shows as &;
# and the ;; between two of Qt's file filters.
_BREAK = re.compile(r"\n|(?<=\S)(?:[ \t]{2,}+|\t| && |;;)(?=\S)")
_KEYWORDS = re.compile(r"(?:\w[\w -]*+;){2,}")  # of a desktop file
_ESCAPES = str.maketrans(
    {character: f"\\{letter}" for character, letter in zip('\b\f\n\r\t\v"\\', 'bfnrtv"\\', strict=True)}
)
# What a model writes, and older encodings lack.
_PLAINER = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "–": "-", "—": "-", "\u202f": "\xa0"}
    | {"œ": "oe", "Œ": "Oe"}
)


@dataclass(frozen=True)
class FilledCatalogue:
    """What `translate_catalogue` returns.

    Args:
        content: The new PO file.
        filled: How many entries were translated.
        doubtful: How many of those have a warning.
        left_empty: The line of each entry that is left to a person, in the file that was read.
    """

    content: bytes
    filled: int
    doubtful: int
    left_empty: list[int]


class _Source:
    """One message, between the catalogue and the translator, which is given `text`.

    "_Open %s\\n" is given as "Open ⟦0⟧", and the hypothesis "Ouvrir ⟦0⟧" comes back as "_Ouvrir %s\\n".
    """

    def __init__(self, text: str, flags: list[str]) -> None:
        stop_if_abandoned()
        core = text.strip()
        self._before, _, self._after = text.partition(core) if core else (text, "", "")
        self.message = Message(core, flags)
        breaks = re.compile(";") if _KEYWORDS.fullmatch(core) else _BREAK
        self._breaks = breaks.findall(self.message.tagged)
        # The translator keeps line breaks, so each column goes to it as a line.
        self.text, self._access_key = without_access_key(breaks.sub("\n", self.message.tagged))
        self.obstacle = needs_a_person(core)
        self.msgstr = ""
        self.warnings: dict[str, str] = {}

    def accept(self, hypotheses: list[str], warnings: dict[str, str]) -> None:
        """Keep the best hypothesis that is a valid message."""
        for hypothesis in hypotheses:
            parts = hypothesis.strip(" ").split("\n")
            if len(parts) != len(self._breaks) + 1:
                continue
            text = "".join(map(add, parts, [*self._breaks, ""])).strip()
            spans = [*span_places(text), *(range(*match.span()) for match in PROTECTED.finditer(text))]
            restored = self.message.restored(with_access_key(text, self._access_key, spans))
            if restored is not None and (text or not self.text):
                self.msgstr, self.warnings = self._before + restored + self._after, warnings
                return


class _Edit(NamedTuple):
    entry: CatalogueEntry
    texts: dict[str, str]  # by keyword
    warnings: dict[str, str]


def fill_catalogue(
    file: CorpusFile, language: str | None, translate: Translate, retry: Translate | None = None
) -> FilledCatalogue:
    """Translate the empty entries into `language`, and mark them fuzzy.

    `translate` must leave the matches of `PROTECTED` as they are. `retry` gets the texts for which it gave no
    valid message.
    """
    filling = Filling(file, language)
    for attempt in filter(None, (translate, retry)):
        filling.accept(attempt(filling.texts))
        if not filling.texts:
            break
    return filling.finish()


class Filling:
    """The steps of `fill_catalogue`, for a caller that schedules the searches itself."""

    def __init__(self, file: CorpusFile, language: str | None) -> None:
        if not is_po(file):
            raise UserError(f"{file.name} is not a PO file")
        self._file, self._catalogue = file, (catalogue := Catalogue(file))
        if catalogue.language and language and not same_language(catalogue.language, language):
            logger.warning(
                "%s is for %s, but the model translates into %s", file.name, catalogue.language, language
            )
        self._language = language
        self._has_plurals = any(entry.text("msgid_plural") for entry in catalogue.entries)
        plurals = catalogue.plural_forms(language) if self._has_plurals else []
        self._wanted = [
            (entry, found) for entry in catalogue.entries if (found := _sources_of(entry, plurals))
        ]
        _reuse_translations(catalogue, self._wanted)
        all_sources = dict.fromkeys(source for _, sources in self._wanted for source in sources.values())
        self._pending = [source for source in all_sources if not (source.msgstr or source.obstacle)]

    @property
    def texts(self) -> list[str]:
        """Those that still lack a valid translation."""
        return [source.text for source in self._pending]

    def accept(self, answers: Iterable[Answer]) -> None:
        for source, answer in zip(self._pending, answers, strict=True):
            source.accept(*answer)
        self._pending = [source for source in self._pending if not source.msgstr]

    def finish(self) -> FilledCatalogue:
        catalogue, edits = self._catalogue, list[_Edit]()
        left_empty: dict[str, list[int]] = defaultdict(list)  # by cause
        for entry, sources in self._wanted:
            if causes := [source.obstacle or _NOT_VALID for source in sources.values() if not source.msgstr]:
                left_empty[causes[0]].append(catalogue.line_numbers[entry.start])
                continue
            warnings = {code: meaning for one in sources.values() for code, meaning in one.warnings.items()}
            if len(set(sources.values())) < len(sources):
                warnings["plural"] = "with one text for several plural forms"
            texts = {keyword: _encodable(one.msgstr, catalogue.charset) for keyword, one in sources.items()}
            edits.append(_Edit(entry, texts, warnings))
        fields = _missing_fields(catalogue, self._language, self._has_plurals) if edits else {}
        result = FilledCatalogue(
            _encoded(_edited(catalogue, edits, fields), catalogue, self._file),
            filled=len(edits),
            doubtful=sum(bool(edit.warnings) for edit in edits),
            left_empty=sorted(line for numbers in left_empty.values() for line in numbers),
        )
        _report(result, left_empty, self._file.name)
        return result


def _sources_of(entry: CatalogueEntry, plurals: list[list[int]]) -> dict[str, _Source]:
    """What to translate for each empty msgstr, by its keyword."""
    singular = _Source(entry.text("msgid"), entry.flags)
    if not entry.text("msgid_plural"):
        return {} if entry.obsolete or entry.text("msgstr") else {"msgstr": singular}
    plural, sources = _Source(entry.text("msgid_plural"), entry.flags), {}
    for form, numbers in enumerate(plurals):
        # Where 21 takes the form of 1, "One file" would not say how many.
        fits = singular.message.has_arguments_of(plural.message, or_fewer=max(numbers, default=0) <= 1)
        if not entry.text(keyword := f"msgstr[{form}]"):
            sources[keyword] = singular if 1 in numbers and len(plurals) > 1 and fits else plural
    return sources


def _reuse_translations(
    catalogue: Catalogue, wanted: list[tuple[CatalogueEntry, dict[str, _Source]]]
) -> None:
    """Offer what a person wrote for the same message in another context."""

    def message(entry: CatalogueEntry) -> tuple[str, ...]:
        # A translation is known to be valid only in its own format.
        formats = sorted(flag for flag in entry.flags if re.fullmatch("(?!no-).*-format", flag))
        return entry.text("msgid"), entry.text("msgid_plural"), *formats

    finished = (entry for entry in reversed(catalogue.entries) if "fuzzy" not in entry.flags)
    known = {message(entry): entry.translations for entry in finished if entry.translations}
    for entry, sources in wanted:
        for keyword, text in known.get(message(entry), {}).items():
            if keyword in sources:
                sources[keyword] = source = copy(sources[keyword])  # which several forms may share
                source.msgstr, source.warnings = text, {"reused": "from the same message in another context"}


def _missing_fields(catalogue: Catalogue, language: str | None, has_plurals: bool) -> dict[str, str]:
    """What gettext needs in a header to compile the translations. A template has only blanks for it."""
    charset = CHARSET.search(f"content-type:{catalogue.header.get('content-type')}")
    fields = {
        "Content-Type": "text/plain; charset=UTF-8" if not charset or charset[2] == "CHARSET" else None,
        "Plural-Forms": catalogue.missing_plural_rule(language) if has_plurals else None,
    }
    return {name: value for name, value in fields.items() if value}


def _edited(catalogue: Catalogue, edits: list[_Edit], fields: dict[str, str]) -> list[str]:
    lines, header = list(catalogue.lines), catalogue.header_entry
    old = header.text("msgstr").splitlines() if header else []
    kept = [line for line in old if line.partition(":")[0].strip().title() not in fields]
    texts = {"msgstr": "".join(f"{line}\n" for line in [*kept, *map(": ".join, fields.items())])}
    if header and fields:
        edits = [_Edit(header, texts, {}), *edits]
    # From the end, so that the indices of lines stay true.
    for edit in sorted(edits, key=lambda edit: edit.entry.start, reverse=True):
        _write_msgstrs(lines, edit.entry, edit.texts)
        if edit.entry is not header:
            _mark_fuzzy(lines, edit.entry, edit.warnings)
    return (
        ['msgid ""', *_statement("msgstr", texts["msgstr"]), "", *lines] if fields and not header else lines
    )


def _statement(keyword: str, text: str) -> list[str]:
    parts = [f'"{part.translate(_ESCAPES)}"' for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
    first, *rest = parts if len(parts) == 1 else ['""', *parts]
    return [f"{keyword} {first}", *rest]


def _write_msgstrs(lines: list[str], entry: CatalogueEntry, texts: dict[str, str]) -> None:
    """A template has two empty forms, however many the language needs, so all the empty ones give way."""
    old = {keyword: parts for keyword, parts in entry.strings.items() if keyword.startswith("msgstr")}
    forms = {keyword: [lines[index] for index in old[keyword]] for keyword in old if entry.text(keyword)}
    forms |= {keyword: _statement(keyword, text) for keyword, text in texts.items()}
    place = slice(min(map(min, old.values())), max(map(max, old.values())) + 1)
    comments = [line for line in lines[place] if line.lstrip().startswith("#")]
    lines[place] = [line for keyword in sorted(forms) for line in forms[keyword]] + comments


def _mark_fuzzy(lines: list[str], entry: CatalogueEntry, warnings: dict[str, str]) -> None:
    """Gettext's order is the translator's comments, the program's, the flags, and the earlier msgid."""
    first = start = entry.start
    while first and re.match(r"\s*(#(?!~)|$)", lines[first - 1]):
        first -= 1
    comments = lines[first:start]

    def places(*marks: str) -> list[int]:
        return [index for index, line in enumerate(comments) if line.lstrip().startswith(marks)]

    if not any("fuzzy" in comments[index] for index in places("#,")):  # Older versions do not read "#=".
        if flags := places("#,"):  # Newer versions of gettext read only the last line of flags.
            comments[flags[-1]] = comments[flags[-1]].replace("#,", "#, fuzzy,", 1).rstrip(", ")
        else:
            comments.insert(min(places("#|"), default=len(comments)), "#, fuzzy")
    place = min(places("#.", "#:", "#,", "#=", "#|"), default=len(comments))
    comments[place:place] = [f"# keras-s2s: {code} ({meaning})" for code, meaning in warnings.items()]
    lines[first:start] = comments


def _encodable(text: str, charset: str) -> str:
    return next((one for one in (text, text.translate(_PLAINER)) if _fits(one, charset)), text)


def _fits(text: str, charset: str) -> bool:
    return text.encode(charset, "replace").decode(charset) == text


def _encoded(lines: list[str], catalogue: Catalogue, file: CorpusFile) -> bytes:
    line_end, charset = "\r\n" if b"\r\n" in file.head.replace(b"\0", b"") else "\n", catalogue.charset
    text = line_end.join([*lines, ""])
    if _fits(text, charset) and not charset.startswith("utf"):
        return text.encode(charset)
    text = line_end.join([*map(catalogue.for_utf8, lines), ""])
    if charset != "utf-8":
        logger.warning(
            "%s: its charset, %s, cannot hold the translations, so it becomes UTF-8", file.name, charset
        )
        text = CHARSET.sub(r"\1UTF-8", text, count=1)
    return text.encode()


def _report(result: FilledCatalogue, left_empty: dict[str, list[int]], name: str) -> None:
    logger.info(
        "%s: filled %d of %d untranslated entries and marked them fuzzy; %d have a warning as a comment",
        *(name, result.filled, result.filled + len(result.left_empty), result.doubtful),
    )
    for cause, lines in left_empty.items():
        logger.warning(
            "%s: %d stay empty: %s (line%s %s%s)",
            *(name, len(lines), cause, "s" * (len(lines) > 1), ", ".join(map(str, lines[:_LINES_NAMED]))),
            ", ..." * (len(lines) > _LINES_NAMED),
        )
