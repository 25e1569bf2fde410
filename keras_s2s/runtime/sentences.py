"""Splitting a line into sentences, and joining their translations."""

import re
from collections.abc import Iterable

from keras_s2s.data.terms import is_unspaced

# Most lines have no stop inside them, and need not wait for the splitter.
_INNER_STOP = re.compile(r"[.!?…。．！？｡؟۔।॥։።፧။។].")


def split_sentences(text: str, language: str | None) -> list[str]:
    """`text` is normalised. Blank text is one empty sentence."""
    if not _INNER_STOP.search(text):
        return [text]
    import sentencex

    code = re.split("[-_]", language or "en")[0].lower()
    return [stripped for sentence in sentencex.segment(code, text) if (stripped := sentence.strip())] or [
        text
    ]


def join_sentences(sentences: Iterable[str]) -> str:
    parts: list[str] = []
    for sentence in filter(None, sentences):
        # Full-width punctuation carries its own space.
        after_wide_stop = bool(parts) and is_unspaced(parts[-1][-1]) and not parts[-1][-1].isalnum()
        parts.append(sentence if not parts or after_wide_stop else f" {sentence}")
    return "".join(parts)
