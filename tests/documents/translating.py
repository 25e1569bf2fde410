"""Documents through functions that stand for a model."""

import re
from pathlib import Path

from keras_s2s.documents.formats import DocumentFile
from keras_s2s.documents.piece import TAG


def opened(name, source, target="fr", encoding=None):
    content = source if isinstance(source, bytes) else source.encode()
    file = DocumentFile(content, name, Path(name).suffix, encoding)
    return file, file.read(("en", target))


def word_by_word(change):
    """A translation that changes each word, and carries the tags."""
    return lambda text: "".join(
        part if index % 2 else re.sub(r"[^\W\d]+", lambda word: change(word[0]), part)
        for index, part in enumerate(TAG.split(text))
    )


capitals = word_by_word(str.upper)


def translated(name, source, translate=capitals, **options):
    """`translate` is a function, or a dict that must hold every text of the document."""
    file, document = opened(name, source, **options)
    translations = (
        translate if isinstance(translate, dict) else {text: translate(text) for text in document.texts}
    )
    content = file.encoded(document.translated(translations))
    return content if isinstance(source, bytes) else content.decode()


def doubts(name, source, translate=capitals, **options):
    _, document = opened(name, source, **options)
    document.translated({text: translate(text) for text in document.texts})
    return {code: sorted(lines) for code, lines in document.doubts.items()}
