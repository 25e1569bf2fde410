"""What `keras-s2s corpus` prints: counts, lengths, and drops by reason."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from keras_s2s.corpora import Corpus
from keras_s2s.corpora.cleaning import Cleaner


def describe(corpus: Corpus, cleaner: Cleaner) -> str:
    """Read the corpus once. Lengths are those of the kept pairs, held as histograms to bound memory."""
    histograms: list[Counter[int]] = [Counter() for _ in range(4)]
    source_characters, target_characters, source_words, target_words = histograms
    for source, target in cleaner.clean(corpus, corpus.name):
        source_characters[len(source)] += 1
        target_characters[len(target)] += 1
        source_words[source.count(" ") + 1] += 1
        target_words[target.count(" ") + 1] += 1

    lines = [f"corpus     {corpus.name}"]
    if corpus.source_lang or corpus.target_lang:
        lines.append(f"languages  {corpus.source_lang or 'unknown'} to {corpus.target_lang or 'unknown'}")
    lines += [
        f"read       {cleaner.read} pairs",
        f"kept       {cleaner.kept} ({cleaner.kept / cleaner.read:.1%})",
        f"dropped    {cleaner.read - cleaner.kept}",
        *(f"           {count} {cleaner.explain(reason)}" for reason, count in cleaner.dropped.most_common()),
        "",
        f"{'':17}{'min':>7}{'median':>8}{'mean':>8}{'95%':>7}{'max':>7}{'total':>13}",
        _length_row("source characters", source_characters),
        _length_row("target characters", target_characters),
        _length_row("source words", source_words),
        _length_row("target words", target_words),
    ]
    return "\n".join(lines)


def _length_row(title: str, histogram: Counter[int]) -> str:
    lengths = sorted(histogram)
    running_counts = list(accumulate(histogram[length] for length in lengths))
    count = running_counts[-1]
    median, high = (lengths[bisect_left(running_counts, share * count)] for share in (0.5, 0.95))
    total = sum(length * times for length, times in histogram.items())
    return f"{title:17}{lengths[0]:7}{median:8}{total / count:8.1f}{high:7}{lengths[-1]:7}{total:13}"
