"""Filling in the untranslated entries of a PO file.

Only the lines of those entries change. Writing the file anew would rewrap and reorder the rest.
"""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from operator import add
from typing import TYPE_CHECKING, Any, NamedTuple

from keras_s2s.corpora.base import Location, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.catalogue import CHARSET, Catalogue, is_po
from keras_s2s.corpora.languages import same_language
from keras_s2s.errors import UserError
from keras_s2s.runtime.results import Translation
from keras_s2s.runtime.translator import Pattern, Translator
from keras_s2s.runtime.warnings import WARNINGS
from keras_s2s.text.access_keys import with_access_key, without_access_key
from keras_s2s.text.directives import PROTECTED, Message
from keras_s2s.text.spans import find_spans

if TYPE_CHECKING:
    from polib import POEntry

logger = logging.getLogger(__name__)

_SECOND_CHOICES = 16
_LINES_NAMED = 10
# A line break, or the gap between two columns, as of an option and its help.
_BREAK = re.compile(r"\n|(?<=\S)(?:[ \t]{2,}+|\t)(?=\S)")
_COMMENTS = WARNINGS | {"plural": "with one text for several plural forms"}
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
        left_empty: The line of each entry that had no valid translation, in the file that was read.
    """

    content: bytes
    filled: int
    doubtful: int
    left_empty: list[int]


class _Found(NamedTuple):
    text: str
    warnings: list[str]


class _Source:
    """One message, between the catalogue and the model."""

    def __init__(self, text: str, flags: Iterable[str]) -> None:
        core = text.strip()
        self._before, _, self._after = text.partition(core) if core else (text, "", "")
        self.message = Message(core, list(flags))
        shown, self._key = without_access_key(self.message.tagged)
        # The translator keeps line breaks, so each column goes to it as a line.
        self.text, self._breaks = _BREAK.sub("\n", shown), _BREAK.findall(shown)
        self.found: _Found | None = None

    def take(self, translation: Translation) -> None:
        """Keep the best hypothesis that is a valid message."""
        for hypothesis in translation.hypotheses:
            parts = hypothesis.text.strip(" ").split("\n")
            if len(parts) != len(self._breaks) + 1:
                continue
            text = "".join(map(add, parts, [*self._breaks, ""])).strip()
            spans = [range(*match.span()) for match in (*find_spans(text), *PROTECTED.finditer(text))]
            restored = self.message.restored(with_access_key(text, self._key, spans))
            if restored is not None and (text or not self.text):
                self.found = _Found(self._before + restored + self._after, translation.warnings)
                return


def translate_catalogue(
    translator: Translator,
    path: Location,
    *,
    encoding: str | None = None,
    protect: Iterable[Pattern] = (),
    **options: Any,
) -> FilledCatalogue:
    """Translate the empty entries of a PO or POT file, and mark them fuzzy. A summary is logged.

    Args:
        translator: The model.
        path: The catalogue, which is only read.
        encoding: The file's encoding, if its header does not give it.
        protect: Regular expressions whose matches must not change.
        options: Any of `Translator.translate`'s `glossary`, `split` and search options.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("app.po").write_text('msgid "the cat.\\\\n"\\nmsgstr ""\\n')
        >>> print(translate_catalogue(Translator.load("exports/a"), "app.po").content.decode(), end="")
        #, fuzzy
        msgid "the cat.\\n"
        msgstr "le chat.\\n"
    """
    file = CorpusFile(path, ReadOptions(encoding=encoding, max_line_bytes=translator.limits.max_line_bytes))
    if not is_po(file):
        raise UserError(f"{file.name} is not a PO file")
    catalogue, language = Catalogue(file), translator.info.target_lang
    if catalogue.language and language and not same_language(catalogue.language, language):
        logger.warning(
            "%s is for %s, but the model translates into %s", file.name, catalogue.language, language
        )
    plurals = catalogue.plural_forms(language) if any(one.msgid_plural for one in catalogue.entries) else []
    wanted = [
        (entry, sources)
        for entry in catalogue.entries
        if not entry.obsolete and (sources := _sources_of(entry, plurals))
    ]
    distinct = list(dict.fromkeys(source for _, sources in wanted for source in sources.values()))
    _translate(translator, distinct, protect=[PROTECTED, *protect], **options)

    lines, doubtful = list(catalogue.lines), 0
    left_empty: list[int] = []
    for entry, sources in reversed(wanted):  # From the end, so that the line numbers stay true.
        start = _next(lines, max(entry.linenum - 1, 0), r"msg")
        found = {form: source.found for form, source in sources.items() if source.found}
        if len(found) < len(sources):
            left_empty.insert(0, start + 1)
            continue
        warnings = [code for one in found.values() for code in one.warnings]
        warnings += ["plural"] * (len(set(sources.values())) < len(sources))
        doubtful += bool(warnings)
        _write(lines, start, {form: _encodable(one.text, catalogue.charset) for form, one in found.items()})
        _mark(lines, start, entry, dict.fromkeys(warnings))
    content = _encoded(catalogue.line_end.join([*lines, ""]), catalogue.charset, file.name)
    result = FilledCatalogue(content, len(wanted) - len(left_empty), doubtful, left_empty)
    _report(result, file.name)
    return result


def _sources_of(entry: "POEntry", plurals: list[list[int]]) -> dict[int | None, _Source]:
    """What to translate for each empty form. An entry without a plural has the one form None."""
    singular = _Source(entry.msgid, entry.flags)
    if not entry.msgid_plural:
        return {} if entry.msgstr else {None: singular}
    plural = _Source(entry.msgid_plural, entry.flags)

    def is_singular(numbers: list[int]) -> bool:
        # Where 21 takes the form of 1, "One file" would not say how many.
        fits = singular.message.has_arguments_of(plural.message, or_fewer=max(numbers, default=0) <= 1)
        return 1 in numbers and len(plurals) > 1 and fits

    return {
        form: singular if is_singular(numbers) else plural
        for form, numbers in enumerate(plurals)
        if not entry.msgstr_plural.get(form)
    }


def _translate(translator: Translator, sources: list[_Source], **options: Any) -> None:
    def attempt(sources: list[_Source], **changes: Any) -> None:
        windows = translator.translate_stream([source.text for source in sources], **options | changes)
        for source, translation in zip(sources, (one for window in windows for one in window), strict=True):
            source.take(translation)

    attempt(sources)
    if not options.get("sample") and (failed := [source for source in sources if not source.found]):
        choices = min(_SECOND_CHOICES, translator.limits.max_beam)
        attempt(failed, beam_size=choices, n_best=choices)


def _next(lines: list[str], start: int, pattern: str) -> int:
    """The first line from `start` on that begins with the pattern."""
    begins = re.compile(rf"[\s\ufeff]*(?:{pattern})").match
    return next((index for index in range(start, len(lines)) if begins(lines[index])), len(lines))


def _write(lines: list[str], start: int, texts: dict[int | None, str]) -> None:
    """Put each text in place of its empty msgstr, in the entry whose first keyword is on line `start`."""
    from polib import escape

    start = end = _next(lines, start, "msgstr")
    forms: dict[int | None, list[str]] = {}
    while (following := _next(lines, end, r"\S")) < len(lines) and (
        line := re.match(r'\s*(?:(msgstr)\s*(?:\[(\d))?|")', lines[following])
    ):
        if line[1]:
            own = forms[int(line[2]) if line[2] else None] = []
        own.append(lines[following])
        end = following + 1
    # A template has two empty forms, however many the language needs.
    forms = {form: own for form, own in forms.items() if re.search(r'"[^"\n]+"', "\n".join(own))}
    for form, text in texts.items():
        parts = [f'"{escape(part)}"' for part in re.findall(r"[^\n]*\n|[^\n]+", text)]
        first, *rest = parts if len(parts) == 1 else ['""', *parts]
        forms[form] = [f"msgstr {first}" if form is None else f"msgstr[{form}] {first}", *rest]
    lines[start:end] = [line for form in sorted(forms, key=lambda form: form or 0) for line in forms[form]]


def _mark(lines: list[str], start: int, entry: "POEntry", warnings: Iterable[str]) -> None:
    """Gettext's order is the translator's comments, the program's, the flags, and the earlier msgid."""
    first = start
    while first and re.match(r"\s*(#(?!~)|$)", lines[first - 1]):
        first -= 1
    comments = lines[first:start]
    if not entry.fuzzy:
        # Newer versions of gettext read only the last line of flags.
        flags = [index for index, line in enumerate(comments) if line.lstrip().startswith("#,")]
        if flags:
            comments[flags[-1]] = comments[flags[-1]].replace("#,", "#, fuzzy,", 1).rstrip(", ")
        else:
            comments.insert(_next(comments, 0, r"#\|"), "#, fuzzy")
    place = _next(comments, 0, "#[.:,|]")
    comments[place:place] = [f"# keras-s2s: {code} ({_COMMENTS[code]})" for code in warnings]
    lines[first:start] = comments


def _encodable(text: str, charset: str) -> str:
    return next((one for one in (text, text.translate(_PLAINER)) if _fits(one, charset)), text)


def _fits(text: str, charset: str) -> bool:
    return text.encode(charset, "replace").decode(charset) == text


def _encoded(text: str, charset: str, name: str) -> bytes:
    if _fits(text, charset) and not charset.startswith("utf"):
        return text.encode(charset)
    if charset != "utf-8":
        logger.warning(
            "%s: its charset, %s, cannot hold the translations, so it becomes UTF-8", name, charset
        )
        text = CHARSET.sub(r"\1UTF-8", text, count=1)
    return text.encode()


def _report(result: FilledCatalogue, name: str) -> None:
    empty = len(result.left_empty)
    logger.info(
        "%s: filled %d of %d untranslated entries and marked them fuzzy; %d have a warning as a comment",
        *(name, result.filled, result.filled + empty, result.doubtful),
    )
    if empty:
        logger.warning(
            "%s: %d stay empty, as no translation kept their format directives valid (line%s %s%s)",
            *(name, empty, "s" * (empty > 1), ", ".join(map(str, result.left_empty[:_LINES_NAMED]))),
            ", ..." * (empty > _LINES_NAMED),
        )
