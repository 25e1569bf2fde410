"""Rows of random words for a model to rehearse on, since a run folder holds none of its corpus."""

import numpy as np

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.tokens import END, PAD

# What rehearsal needs is part of each checkpoint, under names that start so.
PREFIX = "rehearsal/"
SOURCES = f"{PREFIX}source_ids"
_ROWS = 4096
_FEWEST_WORDS, _MOST_WORDS = 2, 8
# A piece that the parent's sources hardly had shares a pair with fewer target pieces than this.
_FEWEST_COMPANIONS = 40


def made_up_sources(parent: RunFolder) -> np.ndarray:
    """Ids [rows, S], from the pieces that the parent's lexicon shows to have been in its sources."""
    tokenizer, lexicon = parent.load_tokenizer(), parent.load_lexicon()
    companions = np.count_nonzero(lexicon, 1) * (np.arange(len(lexicon)) > END)
    known = np.flatnonzero(companions >= min(_FEWEST_COMPANIONS, np.median(companions[companions > 0])))
    texts = dict(zip(known.tolist(), tokenizer.decode(known[:, None]), strict=True))
    words = [
        piece for piece, text in texts.items() if text.isalpha() and tokenizer.encode([text]) == [[piece]]
    ]
    stops = [piece for piece, text in texts.items() if text in (".", "?", "。", "।")]
    if parent.conventions and (spellings := set(parent.conventions.spellings.lower().split())):
        words = [piece for piece in words if texts[piece].lower() in spellings]
    # Where few pieces are whole words, as with characters, any piece will do.
    pieces = np.array(words if len(words) >= 0.1 * len(known) else known)
    random = np.random.default_rng(0)
    # The commoner a piece, the lower its id.
    odds = 1 / (np.arange(len(pieces)) + 30.0)
    rows = random.choice(pieces, (_ROWS, _MOST_WORDS + 1), p=odds / odds.sum())
    lengths = random.integers(_FEWEST_WORDS, _MOST_WORDS + 1, _ROWS)
    rows[np.arange(_MOST_WORDS + 1) >= lengths[:, None]] = PAD
    rows[np.arange(_ROWS), lengths] = random.choice([PAD, *stops, *stops], _ROWS)
    return rows.astype(np.int32)
