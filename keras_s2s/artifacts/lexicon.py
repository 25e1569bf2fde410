"""Which target pieces go with which source piece. An export's shortlist is drawn from it."""

from collections.abc import Sequence

import numpy as np

from keras_s2s.tokens import END, PAD

ENTRIES = 256
# A shortlist takes this many of the commonest pieces, and this many others for each source piece.
_ALWAYS, _PER_PIECE, _USUAL_VOCABULARY = 128, 64, 8192
# And this many that continue a word, the most often listed first: rare words need pieces that their source
# never met.
_WORD_PARTS = 512
# How much a piece's being common counts, in standard deviations of the logits for each factor of e.
_PRIOR = 0.4
# Source-target combinations counted at a time, which bounds memory.
_CHUNK = 2_000_000
# Counts for larger vocabularies would not fit in memory as a square, so they are taken in bands of rows.
_MOST_CELLS = 2**24


def learn_lexicon(
    sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], vocab_size: int
) -> np.ndarray:
    """[vocab_size, ENTRIES]: for each source piece, the target pieces in the same pairs, commonest first.

    Short rows are padded with PAD. The row of PAD itself lists the commonest target pieces.
    """
    source_pieces, source_pairs = _occurrences([[PAD, *row] for row in sources], vocab_size)
    target_pieces, target_pairs = _occurrences(targets, vocab_size)
    sizes = np.bincount(target_pairs, minlength=len(targets))
    starts = np.cumsum(sizes) - sizes
    lexicon = np.zeros((vocab_size, ENTRIES), np.min_scalar_type(vocab_size))
    band = max(1, _MOST_CELLS // vocab_size // 4)
    for low in range(0, vocab_size, band):
        rows = min(band, vocab_size - low)
        counts = np.zeros(rows * vocab_size, np.int64)
        inside = np.flatnonzero((source_pieces >= low) & (source_pieces < low + rows))
        for chunk in np.array_split(inside, 1 + sizes[source_pairs[inside]].sum() // _CHUNK):
            pairs = source_pairs[chunk]
            repeats = sizes[pairs]
            places = np.arange(repeats.sum()) + np.repeat(
                starts[pairs] - np.cumsum(repeats) + repeats, repeats
            )
            cells = np.repeat((source_pieces[chunk] - low) * vocab_size, repeats) + target_pieces[places]
            counts += np.bincount(cells, minlength=counts.size)
        met = np.flatnonzero(counts)
        owners, pieces = np.divmod(met[np.lexsort((-counts[met], met // vocab_size))], vocab_size)
        ranks = np.arange(len(met)) - owners.searchsorted(owners)
        lexicon[low + owners[ranks < ENTRIES], ranks[ranks < ENTRIES]] = pieces[ranks < ENTRIES]
    return lexicon


def merge_lexicons(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each row takes pieces from the two in turn. By counts, a small corpus would add nothing to a large."""
    merged = np.zeros_like(second)
    first = np.pad(first, [(0, len(second) - len(first)), (0, 0)])  # The second may have more pieces.
    for row, pieces in zip(merged, np.stack([first, second], -1).reshape(len(first), -1), strict=True):
        distinct = list(dict.fromkeys(pieces[pieces != PAD].tolist()))[: len(row)]
        row[: len(distinct)] = distinct
    return merged


def with_shortcuts(lexicon: np.ndarray, values: np.ndarray, table: np.ndarray) -> np.ndarray:
    """With the pieces whose logits each piece's `values` [V,W] raise most, by the output `table` [V,W].

    A model knows the other forms of a word's translation, and the pairs that the lexicon's sample left out.
    """
    listings = np.bincount(lexicon.ravel(), minlength=len(lexicon))
    targets = np.flatnonzero(listings[1:]) + 1
    table, prior = table[targets], _PRIOR * np.log(listings[targets], dtype=np.float32)
    width, raised = min(lexicon.shape[1], len(targets)), np.zeros_like(lexicon)
    for rows in np.array_split(np.arange(END + 1, len(lexicon)), 1 + len(lexicon) ** 2 // _MOST_CELLS):
        logits = values[rows] @ table.T
        costs = -logits / (logits.std(1, keepdims=True) + 1e-9) - prior
        best = np.argpartition(costs, width - 1)[:, :width]
        order = np.take_along_axis(costs, best, 1).argsort()
        raised[rows, :width] = targets[np.take_along_axis(best, order, 1)]
    return merge_lexicons(raised, lexicon)


def _occurrences(rows: Sequence[Sequence[int]], vocab_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each different piece of each row, and that row's number, in the rows' order."""
    pieces = np.fromiter((piece for row in rows for piece in row), np.int64)
    keys = np.unique(np.repeat(np.arange(len(rows)), [len(row) for row in rows]) * vocab_size + pieces)
    return keys % vocab_size, keys // vocab_size


def shortlist_tables(
    lexicon: np.ndarray, joining_ids: Sequence[int] = (), targets: int = 1, stand_ins: Sequence[int] = ()
) -> dict[str, np.ndarray]:
    """What each source piece allows, and the pieces that are allowed in every sentence.

    `joining_ids` continue a word. Where too few do, others make up the number, which fills a wide beam.
    Several `targets` share each row of the lexicon, so more of it is taken.
    """
    listings = np.bincount(lexicon.ravel(), minlength=len(lexicon))
    is_word_part = np.isin(np.arange(len(lexicon)), joining_ids) & (listings > 0)
    scale = max(targets, round(len(lexicon) / _USUAL_VOCABULARY))
    word_parts = np.lexsort((-listings, ~is_word_part))[: _WORD_PARTS * scale]
    common = lexicon[PAD, : _ALWAYS * scale]
    always = np.unique([*range(END + 1), *stand_ins, *common, *word_parts]).astype(np.int32)
    rest = np.where(np.isin(lexicon, always), PAD, lexicon)
    rest = np.take_along_axis(rest, np.argsort(rest == PAD, axis=1, kind="stable"), 1)[
        :, : _PER_PIECE * targets
    ]
    rest[PAD] = PAD
    return {"lexicon": rest.astype(np.int16 if len(lexicon) <= 2**15 else np.int32), "always": always}
