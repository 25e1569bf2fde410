"""Tell a corpus's format from its content and, failing that, its name."""

import json
import re
from collections.abc import Callable

from keras_s2s.corpora.base import Corpus, Location, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.files.lines import CHUNK_BYTES, OFFICE_START, PARQUET_START, ZIP_START
from keras_s2s.corpora.formats.catalogue import Catalogue, CatalogueCorpus, is_mo, is_po
from keras_s2s.corpora.formats.lexicon import LexiconCorpus, is_lexicon
from keras_s2s.corpora.formats.record_files import JsonLinesCorpus, ParquetCorpus
from keras_s2s.corpora.formats.tmx import TmxCorpus
from keras_s2s.corpora.formats.two_files import AlignedCorpus, KeyedJsonCorpus, are_keyed_json
from keras_s2s.corpora.formats.xliff import XliffCorpus
from keras_s2s.corpora.memory import MemoryCorpus, OpenedCorpus, Pairs, Rows, source_of
from keras_s2s.corpora.tables.table import TableCorpus
from keras_s2s.corpora.tables.workbook import open_workbook
from keras_s2s.errors import UserError

_XML_START = re.compile(r"<(\?xml\s|!DOCTYPE\s+tmx|tmx[\s>])")
_BEFORE_ROOT = r"(?s)(?>\s*(?:<!--.*?-->|<[?!][^>]*>|\]\s*>))*+\s*<(\w+:)?"
_XLIFF_START = re.compile(rf"{_BEFORE_ROOT}xliff[\s>/]")
# TS is Qt's catalogue.
_TRANSLATORS_XML = re.compile(rf"{_BEFORE_ROOT}(xliff|tmx|TS)[\s>]")
_JSON_START = re.compile(r'\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"')
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def open_corpus(paths: Pairs, options: ReadOptions = ReadOptions()) -> Corpus:  # noqa: B008
    """Open one file of pairs, two files of texts, or pairs in memory.

    One file is TSV, CSV, a spreadsheet, JSON Lines, Parquet, TMX, XLIFF, PO, MO or a lexicon. Two are aligned
    by line, or if they are JSON, by key.
    The layout is found and logged here, once. A fault further down is raised by the pass that meets it.

    Args:
        paths: One file, or the source file and then the target file. Or the pairs themselves: two-item
            sequences, mappings, a pandas DataFrame, a Hugging Face data set or a `tf.data.Dataset`.
        options: The languages, columns and encoding, where the file does not settle them.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("a.csv").write_text("French,English\\nchat,cat\\n")
        >>> corpus = open_corpus("a.csv", ReadOptions(source_lang="en"))
        >>> corpus.target_lang, list(corpus)
        ('fr', [Pair(source='cat', target='chat')])
        >>> list(open_corpus([{"id": 7, "q": "cat", "a": "chat"}], ReadOptions(columns="q,a")))
        [Pair(source='cat', target='chat')]
    """
    source = source_of(paths)
    if isinstance(source, Corpus):
        return OpenedCorpus(source, options)
    if isinstance(source, Rows):
        return MemoryCorpus(source, options)
    if len(source) == 2:
        files = [CorpusFile(path, options) for path in source]
        return (KeyedJsonCorpus if are_keyed_json(*files) else AlignedCorpus)(*files)
    file = CorpusFile(source[0], options)
    return reader_for(file)(file)


def reader_for(file: CorpusFile) -> Callable[[CorpusFile], Corpus]:
    if re.match(ZIP_START + b"|" + OFFICE_START, file.head):
        return open_workbook
    if re.match(PARQUET_START, file.head):
        return ParquetCorpus
    if is_mo(file) or is_po(file):
        return CatalogueCorpus
    start = _start_of(file)
    if _XLIFF_START.match(start):
        return XliffCorpus
    if file.suffix == ".tmx" or _XML_START.match(start):
        return TmxCorpus
    if file.suffix in _JSON_SUFFIXES or _starts_with_json(start):
        return JsonLinesCorpus
    return LexiconCorpus if is_lexicon(file) else TableCorpus


def holds_translations(path: Location) -> bool:
    """Whether a file is a catalogue or a translation memory with somebody's work in it, drafts included."""
    file = CorpusFile(path, ReadOptions(encoding="latin-1"))  # which reads any bytes
    try:
        if not is_po(file):
            return is_mo(file) or bool(_TRANSLATORS_XML.match(file.ascii_head))
    except UserError:
        return False
    try:
        return any(entry.obsolete or entry.translations for entry in Catalogue(file).entries)
    except UserError:  # A slip of the hand must not cost the whole file.
        return True


def _start_of(file: CorpusFile) -> str:
    start = ""
    for piece in file.text(xml=True):
        if len(start := (start + piece).lstrip()) >= CHUNK_BYTES:
            break
    if not start:
        raise UserError(f"{file.name} is empty")
    return start


def _starts_with_json(start: str) -> bool:
    first_line = re.split("[\r\n]", start, maxsplit=1)[0]
    try:
        return isinstance(json.loads(first_line), dict | list)
    except (ValueError, RecursionError):
        return "\t" not in first_line and bool(_JSON_START.match(start))
