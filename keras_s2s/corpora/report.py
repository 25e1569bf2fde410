"""What `keras-s2s corpus` prints: counts, lengths, and drops by reason."""

from collections import Counter

import numpy as np

from keras_s2s.corpora.base import Corpus
from keras_s2s.corpora.cleaning import Cleaner

_MEASURES = ("source characters", "target characters", "source words", "target words")


def describe(corpus: Corpus, cleaner: Cleaner) -> str:
    """Read the corpus once. Lengths are those of the kept pairs, held as histograms to bound memory.

    Args:
        corpus: The corpus to describe.
        cleaner: Decides which pairs are kept.

    Example:
        >>> from pathlib import Path
        >>> from keras_s2s.corpora import open_corpus
        >>> _ = Path("a.tsv").write_text("cat\\tchat\\ndog\\t\\n")
        >>> print(describe(open_corpus("a.tsv"), Cleaner()))
        corpus     a.tsv
        read       2 pairs
        kept       1 (50.0%)
        ...
    """
    histograms: dict[str, Counter[int]] = {title: Counter() for title in _MEASURES}
    for source, target in cleaner.clean(corpus, corpus.name):
        lengths = len(source), len(target), source.count(" ") + 1, target.count(" ") + 1
        for histogram, length in zip(histograms.values(), lengths, strict=True):
            histogram[length] += 1

    lines = [f"corpus     {corpus.name}"]
    if corpus.source_lang or corpus.target_lang:
        lines.append(f"languages  {corpus.source_lang or 'unknown'} to {corpus.target_lang or 'unknown'}")
    if corpus.skipped:
        lines.append(f"skipped    {sum(corpus.skipped.values())} entries")
        lines += [f"           {count} {reason}" for reason, count in corpus.skipped.items()]
    lines += [
        f"read       {cleaner.read} pairs",
        f"kept       {cleaner.kept} ({cleaner.kept / cleaner.read:.1%})",
        f"dropped    {cleaner.read - cleaner.kept}",
        *(f"           {count} {cleaner.explain(reason)}" for reason, count in cleaner.dropped.most_common()),
        "",
        f"{'':17}{'min':>7}{'median':>8}{'mean':>8}{'95%':>7}{'max':>7}{'total':>13}",
        *(_length_row(title, histogram) for title, histogram in histograms.items()),
    ]
    return "\n".join(lines)


def _length_row(title: str, histogram: Counter[int]) -> str:
    lengths, counts = np.transpose(list(histogram.items()))
    least, median, high, most = np.quantile(lengths, [0, 0.5, 0.95, 1], method="inverted_cdf", weights=counts)
    total = lengths @ counts
    return f"{title:17}{least:7}{median:8}{total / counts.sum():8.1f}{high:7}{most:7}{total:13}"
