"""How a small corpus teaches a trained model its words, and leaves the rest alone: it rehearses."""

import logging
import math
import unicodedata

import numpy as np

from keras_s2s.artifacts.run_folder import LEXICON, RunFolder
from keras_s2s.artifacts.weights import Arrays
from keras_s2s.config import Config
from keras_s2s.errors import UserError, named
from keras_s2s.text.characters import STOPS
from keras_s2s.text.directions import conventions_by_tag
from keras_s2s.tokenizer.padding import padded
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END, PAD
from keras_s2s.trainer.data.training_data import TrainingData

logger = logging.getLogger(__name__)

# A larger corpus is taken to be what the model is for from now on.
_MOST_BYTES, _MOST_OF_THE_PARENTS_PAIRS = 2_000_000, 0.2
# The weight of rehearsal and the budget suit a corpus of this size, and follow the root of a larger one's.
_TINY_BYTES, _TINY_WEIGHT, _TINY_STEPS = 3000, 10.0, 100
# At the rate of a new run, a short one undoes more of a well-trained parent than it has time to learn again.
_LEARNING_RATE, _BATCH_TOKENS = 5e-4, 640
# A few pairs get gentler and smaller updates.
_FEW_BYTES, _RATE_FOR_FEW, _BATCH_FOR_FEW = 100_000, 3e-4, 256
_SETTINGS = {
    # Muon gives a step its full size in every direction, where a few pairs ask for only a few.
    "training.optimizer": "adam",
    # New words are mostly a matter of their own rows of the table. But Adam moves the other rows as fast,
    # and at 10 the shipped model lost 6 BLEU on other text, against 1 at 3.
    "training.embedding_boost": 3.0,
    # Random words do not hold all of the parent in place, and a long run would drift ever further. This draws
    # each weight back, and as Adam's steps are about 1, none gets further from the parent's than its inverse.
    "training.weight_decay": 16.0,
    # Noise would set the model apart from its parent before it had learned anything.
    "model.dropout": 0.0,
    "training.subword_sampling": 0.0,
    "training.word_dropout": 0.0,
    "training.label_smoothing": 0.0,
    "training.jit": "off",
    "training.precision": "float32",
}
# What rehearsal needs is part of each checkpoint, under names that start so.
PREFIX = "rehearsal/"
SOURCES = f"{PREFIX}source_ids"
_ROWS = 4096
_LIKENESS = 0.6
_FEWEST_WORDS, _MOST_WORDS = 2, 8
# A piece that the parent's sources hardly had shares a pair with fewer target pieces than this.
_FEWEST_COMPANIONS = 40


def with_rehearsal(config: Config, data: TrainingData, parent: RunFolder | None, is_new_task: bool) -> Config:
    """Decide whether to rehearse, and if so fill in the settings that go with it."""
    weight = config.training.rehearsal
    if not (parent and (parent.path / LEXICON).exists()):
        if weight:
            raise UserError(f"training.rehearsal needs {named('init_from')}, of a run that has its {LEXICON}")
        return config
    size = data.size(data.indices)
    scale = math.sqrt(max(1, size / _TINY_BYTES))
    new = data.mix[0].indices if data.mix else data.indices
    is_few = len(new) <= _MOST_OF_THE_PARENTS_PAIRS * parent.manifest.train_pairs
    # A parent that was fine-tuned itself knows more than its own corpus.
    is_small = (is_few or parent.manifest.fine_tuned) and data.size(new) <= _MOST_BYTES and not is_new_task
    if is_small and data.mix and not weight:
        return config.with_defaults({"training.learning_rate": _LEARNING_RATE})
    if weight is None and not data.mix and not is_new_task:
        if is_small:
            weight = round(_TINY_WEIGHT / scale, 2)
        elif data.fingerprint != parent.manifest.data_fingerprint:
            logger.info(
                "a corpus of this size displaces what the parent knows; %s prevents that", named("mix")
            )
    if not weight:
        return config
    logger.info("rehearsing what the parent knows, with the weight %g (training.rehearsal)", weight)
    rate, batch = (_RATE_FOR_FEW, _BATCH_FOR_FEW) if size < _FEW_BYTES else (_LEARNING_RATE, _BATCH_TOKENS)
    choices = _SETTINGS | {
        "training.rehearsal": weight,
        "training.learning_rate": rate,
        "training.batch_tokens": batch,
    }
    if not config.training.has_budget:
        # By the clock, a busy machine would make too few updates to learn anything.
        choices["training.max_steps"] = round(_TINY_STEPS * scale)
        logger.info("no budget was given, so this corpus gets %d updates", choices["training.max_steps"])
    return config.with_defaults(choices)


def made_up_sources(parent: RunFolder) -> np.ndarray:
    """Ids [rows, S], of random words from the parent's lexicon, as a run folder holds none of its corpus."""
    tokenizer, lexicon = parent.load_tokenizer(), parent.load_lexicon()
    companions = np.count_nonzero(lexicon, 1) * (np.arange(len(lexicon)) > END)
    known = np.flatnonzero(companions >= min(_FEWEST_COMPANIONS, np.median(companions[companions > 0])))
    texts = dict(zip(known.tolist(), tokenizer.decode(known[:, None]), strict=True))
    words = [
        piece for piece, text in texts.items() if text.isalpha() and tokenizer.encode([text]) == [[piece]]
    ]
    stops = [piece for piece, text in texts.items() if text in set(STOPS)]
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
    tags = tokenizer.encode(list(conventions_by_tag(parent.conventions)))
    return padded([[*tags[number % len(tags)], *row] for number, row in enumerate(rows.tolist())])


def grown_weights(parent: RunFolder, tokenizer: Tokenizer) -> Arrays:
    """The parent's, with rows for the new pieces. Each starts near its spelling without accents: ä near a."""
    weights, old = parent.load_weights(), parent.load_tokenizer()
    table, bias = (weights[f"embedding/{name}"].astype(np.float32) for name in ("table", "bias"))
    random, rows = np.random.default_rng(0), [table]
    for piece in tokenizer.all_pieces[old.size :]:
        plain = "".join(one for one in unicodedata.normalize("NFD", piece) if not unicodedata.combining(one))
        parts = old.ids([plain]) if old.has_piece(plain) else old.encode([plain])[0] or [END]
        # Shrunk, so that it does not win where the old piece is meant.
        rows.append(
            _LIKENESS * table[parts].mean(0) + random.normal(0, _LIKENESS * table.std(), (1, table.shape[1]))
        )
    return weights | {
        "embedding/table": np.concatenate(rows, dtype=np.float32),
        "embedding/bias": np.pad(bias, (0, tokenizer.size - old.size), "median"),
    }
