"""Fill in a PO file with a `Translator`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Unpack

from keras_s2s.corpora.base import Location, ReadOptions
from keras_s2s.corpora.files.file import CorpusFile
from keras_s2s.corpora.formats.catalogue import Catalogue, is_po
from keras_s2s.documents import Answer
from keras_s2s.documents.po import FilledCatalogue, fill_catalogue
from keras_s2s.runtime.options import SearchKeywords
from keras_s2s.runtime.results import Translation
from keras_s2s.runtime.translator import GlossaryLike, Pattern, Translator
from keras_s2s.text.messages import PROTECTED
from keras_s2s.text.warnings import WARNINGS

_RETRY_BEAM_SIZE = 16


def translate_catalogue(
    translator: Translator,
    path: Location,
    *,
    target_lang: str | None = None,
    encoding: str | None = None,
    protect: Iterable[Pattern] = (),
    glossary: GlossaryLike | None = None,
    split: bool | None = None,
    **search: Unpack[SearchKeywords],
) -> FilledCatalogue:
    """Translate the empty entries of a PO or POT file, and mark them fuzzy. A summary is logged.

    Args:
        translator: The model.
        path: The catalogue, which is only read.
        target_lang: For a model with several, which one; by default the catalogue's `Language:`.
        encoding: The file's encoding, if its header does not give it.
        protect: Regular expressions whose matches must not change.
        glossary: As for `Translator.translate`.
        split: Likewise.
        search: Any of its search options.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("app.po").write_text('msgid "the cat.\\\\n"\\nmsgstr ""\\n')
        >>> print(translate_catalogue(Translator.load("exports/a"), "app.po").content.decode(), end="")
        msgid ""
        msgstr "Content-Type: text/plain; charset=UTF-8\\n"
        <BLANKLINE>
        #, fuzzy
        msgid "the cat.\\n"
        msgstr "le chat.\\n"
    """
    file = CorpusFile(path, ReadOptions(encoding=encoding, max_line_bytes=translator.limits.max_line_bytes))
    if not target_lang and len(translator.target_langs) > 1 and is_po(file):
        target_lang = Catalogue(file).language
    translator, patterns = translator.into(target_lang), [PROTECTED, *protect]

    def translate(search: SearchKeywords, texts: list[str]) -> Iterator[Answer]:
        windows = translator.translate_stream(
            texts, protect=patterns, glossary=glossary, split=split, **search
        )
        return map(answer_of, chain.from_iterable(windows))

    beam = min(_RETRY_BEAM_SIZE, translator.limits.max_beam)
    retry = (
        None if search.get("sample") else partial(translate, {**search, "beam_size": beam, "n_best": beam})
    )
    return fill_catalogue(file, translator.info.target_lang, partial(translate, search), retry)


def answer_of(found: Translation) -> Answer:
    return [one.text for one in found.hypotheses], {code: WARNINGS[code] for code in found.warnings}
