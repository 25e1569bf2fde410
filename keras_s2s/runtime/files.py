"""Translate a whole file with a `Translator`."""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Unpack

from xopen import xopen

from keras_s2s.artifacts.files import replacing
from keras_s2s.corpora.base import Location, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.catalogue import is_po
from keras_s2s.corpora.opening import holds_translations
from keras_s2s.documents.document import DOUBTS, Document
from keras_s2s.documents.formats import FORMATS, DocumentFile, content_of, refusal, require_lines
from keras_s2s.documents.po import FilledCatalogue
from keras_s2s.errors import UserError, named, require_range
from keras_s2s.limits import MAX_DOCUMENT_BYTES, is_longer
from keras_s2s.runtime.catalogue import translate_catalogue
from keras_s2s.runtime.options import SearchKeywords
from keras_s2s.runtime.results import Translation
from keras_s2s.runtime.translator import GlossaryLike, Pattern, Translator, as_glossary
from keras_s2s.text.languages import Languages

logger = logging.getLogger(__name__)

_COMPRESSIONS = ("gz", "bz2", "xz", "zst")
# Enough sentences to fill the batches.
_CHARACTERS_AT_A_TIME = 32_000


@dataclass(frozen=True)
class TranslatedFile:
    """What `translate_file` returns for a document.

    Args:
        content: The translated file.
        sentences: How many sentences were translated.
        warnings: For each warning's code, the lines of the input to check.
    """

    content: bytes
    sentences: int
    warnings: dict[str, list[int]]


def translate_file(
    translator: Translator,
    source: Location,
    output: Location | None = None,
    *,
    encoding: str | None = None,
    protect: Iterable[Pattern] = (),
    glossary: GlossaryLike | None = None,
    split: bool | None = None,
    target_lang: str | None = None,
    max_document_bytes: int = MAX_DOCUMENT_BYTES,
    **search: Unpack[SearchKeywords],
) -> TranslatedFile | FilledCatalogue:
    """Translate the prose of a Markdown, HTML, SRT, WebVTT or JSON file, or fill in a PO file.

    Progress and a summary are logged.

    Args:
        translator: The model.
        source: The file, whose name tells its format.
        output: Where to write the translation, once it is whole. A JSON file there keeps its translations.
        encoding: The file's encoding, unless it is UTF-8 or the file tells.
        protect: Regular expressions whose matches must not change.
        glossary: As for `Translator.translate`.
        split: Likewise.
        target_lang: Likewise.
        max_document_bytes: A larger document is refused.
        search: Any of the search options of `Translator.translate`.

    Example:
        >>> _ = Path("guide.md").write_text("# the cat.\\n\\n    the cat.\\n")
        >>> translate_file(Translator.load("exports/a"), "guide.md", "guide.fr.md").content
        b'# le chat.\\n\\n    the cat.\\n'
    """
    job = FileJob(source, output, encoding, max_document_bytes)
    if not job.is_whole:
        raise refusal(job.file.name, job.file.suffix)
    translator = translator.into(target_lang)
    protect = [protect] if isinstance(protect, str | re.Pattern) else list(protect)
    options: dict[str, Any] = {"protect": protect, "glossary": glossary, "split": split, **search}
    if output is None:
        return job.run(translator, **options)
    with writing(Path(output), job.updates) as file:
        file.write((result := job.run(translator, **options)).content)
    return result


@contextlib.contextmanager
def writing(path: Path, updates: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, and is compressed if its name says so.

    A file of translations is replaced only by a caller that `updates` it, and so keeps them.
    """
    if path.exists() and not updates and holds_translations(path):
        raise UserError(
            f"{path} holds translations, which would be lost; write to another file. To update a PO "
            "file, merge its template in with `msgmerge --update`, then translate the file onto itself"
        )
    packing: Any = path.suffix[1:].lower()
    with replacing(path, UserError) as file:
        if packing in _COMPRESSIONS:
            with xopen(file, "wb", threads=0, format=packing) as packed:
                yield packed
        else:
            yield file


class FileJob:
    """What can be read and refused before a model is loaded. Unless it `is_whole`, it is plain lines."""

    def __init__(
        self, source: Location, output: Location | None, encoding: str | None, max_bytes: int
    ) -> None:
        require_range("max_document_bytes", max_bytes, 1)
        self.file = file = CorpusFile(source, ReadOptions(encoding=encoding))
        self._content = content_of(file, max_bytes) if file.suffix in FORMATS else None
        self.is_whole = self._content is not None or _is_catalogue(file)
        existing = CorpusFile(output, ReadOptions()) if output and Path(output).is_file() else None
        self.updates = bool(
            self.is_whole and existing and Path(existing.name).samefile(Path(source).expanduser())
        )
        if self.updates and self._content is not None:
            raise UserError(
                f"{output} is the document itself, and would be overwritten; write to another file"
            )
        self._earlier = None
        if existing and FORMATS.get(file.suffix) == FORMATS.get(existing.suffix) == "keyed_json":
            text = "".join(existing.limited(existing.text()))
            is_keyed = text.lstrip().startswith(("{", "[", "/"))
            self._earlier = Document(text, existing.name, (None, None)) if is_keyed else None

    def run(self, translator: Translator, **options: Any) -> TranslatedFile | FilledCatalogue:
        file, encoding = self.file, self.file.options.encoding
        if self._content is None:
            return translate_catalogue(translator, file.name, encoding=encoding, **options)
        languages = languages_of(translator)
        opened = DocumentFile(self._content, file.name, file.suffix, encoding)
        document = opened.read(languages, self._earlier)
        for piece in document.pieces:
            if is_longer(piece.text, limit := translator.limits.max_line_bytes):
                cause = f"a paragraph is past the limit of {limit} bytes; {named('max_line_bytes')} raises it"
                raise document.error(piece.start, cause)
        options["glossary"] = as_glossary(options["glossary"], languages)  # once, and not for each window
        result = finished(opened, document, _with_progress(translator, document.texts, file.name, options))
        logger.info("%s: translated %d sentences", file.name, result.sentences)
        for code, lines in result.warnings.items():
            numbers = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
            logger.warning("%s: check the sentences %s (%s)", file.name, DOUBTS[code], numbers)
        return result


def languages_of(translator: Translator) -> Languages:
    """A document has one target, as its paragraphs cannot start with tags."""
    if len(targets := translator.target_langs) > 1:
        raise UserError(
            f"the model translates into {', '.join(targets)}; choose one with {named('target_lang')}"
        )
    return translator.info.source_lang, translator.info.target_lang


def _is_catalogue(file: CorpusFile) -> bool:
    """Any other file with a structure is refused."""
    if is_po(file):
        return True
    require_lines(file)
    return False


def _with_progress(
    translator: Translator, texts: list[str], name: str, options: dict[str, Any]
) -> Iterator[Translation]:
    total, done, shown, window, waiting = sum(map(len, texts)), 0, 0, [], 0
    for text in texts:
        window.append(text)
        waiting += len(text)
        if waiting >= _CHARACTERS_AT_A_TIME or done + waiting == total:
            yield from translator.translate_detailed(window, **options)
            done, window, waiting = done + waiting, [], 0
            if shown < (shown := 20 * done // total) and done < total:
                logger.info("%s: %d%%", name, 100 * done // total)


def finished(file: DocumentFile, document: Document, translations: Iterable[Translation]) -> TranslatedFile:
    """From the translation of each of the document's `texts`."""
    texts, counts, doubts = {}, {}, {}
    for text, found in zip(document.texts, translations, strict=True):
        texts[text], counts[text], doubts[text] = found.text, len(found.sentences), list(_doubts(text, found))
    for piece in document.pieces:
        for offset, code in doubts[piece.text]:
            document.doubt(piece.place(offset), code)
    content = file.encoded(document.translated(texts))
    warnings = {code: sorted(document.doubts[code]) for code in DOUBTS if code in document.doubts}
    return TranslatedFile(content, sum(counts[piece.text] for piece in document.pieces), warnings)


def _doubts(text: str, found: Translation) -> Iterator[tuple[int, str]]:
    """Each warning, with the place in the text where its sentence starts."""
    offset = 0
    for sentence in found.sentences:
        offset = max(offset, text.find(sentence.source, offset))
        yield from ((offset, code) for code in sentence.warnings)
        offset += len(sentence.source)
    if not found.sentences:
        yield from ((0, code) for code in found.warnings)
