"""Put tags around random words of sentences, and around the words of their translations that attend to them.

    python training/tags_en_fr.py MODEL 18000 clean/tatoeba.tsv > clean/tags.tsv

The translations are the model's own, of the plain sentences. So the pairs teach that a tag changes no word.
"""

import random
import re
import sys
from collections.abc import Iterator

import numpy as np

from keras_s2s import Translator, open_corpus

# A tag ends before the apostrophe of "Tom's", and after that of "l'eau".
_ENGLISH_WORD, _FRENCH_WORD = re.compile(r"\w+"), re.compile(r"\w+'?")
_PLAIN = re.compile(r"[A-Za-z][\w ,'-]{2,110}[.?!]?")
_COPIES = 3


def _words(
    pieces: list[str], text: str, word: re.Pattern[str]
) -> tuple[list[re.Match[str]], np.ndarray] | None:
    """The words of `text`, and [words, pieces]: which pieces make each."""
    spelt = "".join(pieces).replace("▁", " ")
    if spelt[1:] != " ".join(text.split()):
        return None
    ends = np.cumsum([len(piece) for piece in pieces]) - 1
    words = list(word.finditer(text))
    return words, np.array([(one.start() < ends) & (ends <= one.end()) for one in words], float)


def _around(text: str, words: list[re.Match[str]], first: int, last: int) -> str:
    start, end = words[first].start(), words[last].end()
    return f"{text[:start]}<b>{text[start:end]}</b>{text[end:]}"


def tagged(translator: Translator, sources: list[str], generator: random.Random) -> Iterator[tuple[str, str]]:
    for found in translator.translate_detailed(sources, beam_size=2, attention=True):
        attention = found.hypotheses[0].attention
        assert attention
        source, target = (
            _words(attention.source_pieces, found.source, _ENGLISH_WORD),
            _words(attention.target_pieces, found.text, _FRENCH_WORD),
        )
        if found.warnings or not (source and target and len(source[0]) > 1 and target[0]):
            continue
        weights = target[1] @ attention.weights @ source[1].T + 1e-6  # [target words, source words]
        weights /= weights.sum(0) ** 0.5  # A word that draws attention from everywhere tells less.
        weights /= weights.sum(1, keepdims=True)
        for _ in range(_COPIES):
            count = min(generator.choice([1, 1, 1, 2, 2, 3, 4]), len(source[0]) - 1)
            first = generator.randrange(len(source[0]) - count + 1)
            inside = weights[:, first : first + count].sum(1)
            outside = np.delete(weights, range(first, first + count), 1).max(1)
            gains = np.cumsum([0, *(weights[:, first : first + count].max(1) - outside + inside - 0.5)])
            runs = [(start, end) for end in range(len(inside)) for start in range(end + 1)]
            best = max(runs, key=lambda run: gains[run[1] + 1] - gains[run[0]])
            yield (
                _around(found.source, source[0], first, first + count - 1),
                _around(found.text, target[0], *best),
            )


if __name__ == "__main__":
    model, count, corpus = sys.argv[1:]
    generator = random.Random(0)
    plain = sorted({source for source, _ in open_corpus(corpus) if _PLAIN.fullmatch(source)})
    for pair in tagged(Translator.load(model), generator.sample(plain, int(count)), generator):
        print(*pair, sep="\t")
