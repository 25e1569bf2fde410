"""Which files are documents, and how their bytes become text and bytes again."""

import html.entities
import io
import json
import logging
import re
from importlib import import_module

from keras_s2s.corpora.files.file import CorpusFile, structure_of
from keras_s2s.corpora.files.lines import marked_encoding, read_text, unpacked
from keras_s2s.documents.document import Document
from keras_s2s.errors import UserError, named
from keras_s2s.text.languages import Languages

logger = logging.getLogger(__name__)


def _by_suffix(table: dict[str, str]) -> dict[str, str]:
    return {f".{suffix}": value for value, suffixes in table.items() for suffix in suffixes.split()}


# Each names a module of this package. It is imported for its first file, as a parser takes time to load.
FORMATS = _by_suffix(
    {
        "markdown": "md markdown mdown mkd qmd rmd",
        "html": "html htm xhtml",
        "subtitles": "srt vtt",
        "keyed_json": "json jsonc arb",
    }
)
CATALOGUES = (".po", ".pot")
_TO_PO = {"xliff": "xlf xliff sdlxliff", "prop": "properties strings", "yaml": "yaml yml", "fluent": "ftl"}
_TO_PO |= {"asciidoc": "adoc asciidoc", "csv": "csv", "odf": "odt ods odp"}
_TO_PO |= {name: name for name in ("ini", "mdx", "php", "resx", "toml", "ts")}
_CONVERTERS = _by_suffix(
    {f"convert it to PO with the Translate Toolkit's {name}2po": ends for name, ends in _TO_PO.items()}
    | {
        "convert it to PO with itstool, or Android's strings with the Translate Toolkit's android2po": "xml",
        "convert it to PO with msgunfmt": "mo",
        "convert it to Markdown with pandoc": "docx epub ipynb org rst rtf tex textile",
        "convert it to HTML with LibreOffice (soffice --convert-to html)": "doc ppt pptx xls xlsx",
        "convert it to SRT with ffmpeg": "ass ssa",
        "extract its text with pdftotext": "pdf",
        "extract one text a line with cut": "tsv",
        "extract one text a line with jq": "jsonl ndjson json5",
        "extract its pairs with keras-s2s corpus --dump": "tmx parquet",
    }
)
# Their files cannot be told from lines of text by how they start.
_KNOWN_BY_NAME = re.compile(
    r"\.(adoc|asciidoc|docx?|epub|ipynb|mdx|mo|od[tsp]|org|pdf|pptx?|rst|tex|textile|xlsx?)"
)


def refusal(name: str, suffix: str, kind: str | None = None) -> UserError:
    """For a file that is no document. `kind` is what its content shows it to be."""
    advice = _CONVERTERS.get(suffix) or (
        "name it .md, .html, .srt, .vtt, .json or .po if it is one of those, or else convert it to PO "
        "with the Translate Toolkit"
    )
    return UserError(
        f"{name} is {kind or 'of another format'}, which cannot be translated as it is; {advice}"
    )


def require_lines(file: CorpusFile) -> None:
    """Refuse a file whose structure would be corrupted line by line."""
    try:
        kind = structure_of(file)
    except UserError:  # which is raised again when the line is reached
        kind = None
    if kind or _KNOWN_BY_NAME.fullmatch(file.suffix):
        raise refusal(file.name, file.suffix, kind)


def content_of(file: CorpusFile, max_bytes: int) -> bytes:
    content = bytearray()
    for chunk in file.chunks():
        content += chunk
        if len(content) > max_bytes:
            way_out = f"split it, or raise {named('max_document_bytes')}"
            raise UserError(f"{file.name} is past the limit of {max_bytes} bytes; {way_out}")
    return bytes(content)


def require_unpacked(content: bytes, name: str) -> None:
    """The readers would unpack it, past any limit that its size has met."""
    if not content.startswith(next(unpacked(io.BytesIO(content), name), b"")):
        raise UserError(f"{name} is compressed; unpack it")


class DocumentFile:
    """A document's `source`, with the encoding that its translation is to have too."""

    def __init__(self, content: bytes, name: str, suffix: str, encoding: str | None = None) -> None:
        if suffix not in FORMATS:
            raise refusal(name, suffix)
        self._name, self._suffix = name, suffix
        self._reader, is_html = import_module(f"{__package__}.{FORMATS[suffix]}"), FORMATS[suffix] == "html"
        marked = marked_encoding(content)
        told = marked or encoding or (self._reader.declared_encoding(content) if is_html else None)
        require_unpacked(content, name)
        self.source = "".join(read_text(io.BytesIO(content), name, told))
        self._mark, self._encoding = "\ufeff" * bool(marked), re.sub(r"(?i)[-_]sig$", "", told or "utf-8")
        # A browser would not take a page for UTF-8 that does not say so.
        if is_html and not told and self.source.isascii() and re.search(r"(?i)<(!doctype|html)", self.source):
            self._encoding = "ascii"

    def read(self, languages: Languages, earlier: Document | None = None) -> Document:
        """`earlier` is a JSON file whose translations are to be kept."""
        document = Document(self.source, self._name, languages)
        self._reader.read(document, *[earlier] * bool(earlier))
        return document

    def encoded(self, text: str) -> bytes:
        missing = [sign for sign in set(text) if not sign.encode(self._encoding, "ignore")]
        if missing and self._suffix == ".srt":  # which has no escapes
            logger.warning(
                "%s: its encoding, %s, cannot hold the translation, so it becomes UTF-8",
                *(self._name, self._encoding),
            )
            return text.encode("utf-8-sig")
        escapes = {ord(sign): self._escape(sign) for sign in missing}
        return (self._mark + text.translate(escapes)).encode(self._encoding)

    def _escape(self, sign: str) -> str:
        if FORMATS[self._suffix] == "keyed_json":
            return json.dumps(sign)[1:-1]
        name = html.entities.codepoint2name.get(ord(sign)) if self._suffix != ".xhtml" else None
        return f"&{name};" if name else f"&#{ord(sign)};"
