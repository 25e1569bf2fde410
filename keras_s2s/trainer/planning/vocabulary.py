"""Choose and learn the tokenizer of a new run."""

import logging
from collections import Counter

import numpy as np

from keras_s2s.config import Config
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.sides import LETTERS, SENTENCES, SYMBOLS, tags_in
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.symbols import learn_symbol_tokenizer
from keras_s2s.trainer.data.training_data import TrainingData

logger = logging.getLogger(__name__)

_DESCRIBED = {SENTENCES: "sentences", LETTERS: "words spelled in letters", SYMBOLS: "symbols between spaces"}
_CHUNK_PAIRS = 50_000


def choose_kind(task: Conventions) -> str:
    kind = "symbols" if task.word_level else "char" if task.respells else "bpe"
    source, target = _DESCRIBED[task.source], _DESCRIBED[task.target]
    sides = (
        f"both sides are {source}"
        if source == target
        else f"the sources are {source} and the targets {target}"
    )
    copies = ", and a target repeats most of its source" if task.copies else ""
    logger.info("%s%s, so tokenizer.kind is %s", sides, copies, kind)
    return kind


def learn(config: Config, data: TrainingData, task: Conventions) -> Tokenizer:
    settings = config.tokenizer
    assert settings.kind and settings.vocab_size
    pairs = data.sample(settings.sample_pairs)
    if settings.kind != "symbols":
        texts, marks = (text for pair in pairs for text in pair), config.training.augment and task.prose
        return learn_tokenizer(texts, settings.kind, settings.vocab_size, marks=marks, spacing=data.spacing)
    sources, targets = zip(*pairs, strict=True)
    if task.source == SYMBOLS:
        whole = sorted({f" {symbol}" for source in sources for symbol in source.split(" ")})
    else:
        # A tag of one letter is left to be spelled, or it would also swallow the first letter of a word.
        whole = [tag for tag in tags_in(sources, targets) if len(tag.strip()) > 1]
    return learn_symbol_tokenizer(
        sources if task.target == SYMBOLS else sources + targets,
        whole,
        [f" {symbol}" for symbol in _target_symbols(data)] if task.target == SYMBOLS else [],
        settings.vocab_size if task.source == SENTENCES else None,
        None if task.target == SYMBOLS else data.spacing,
    )


def warn_of_new_symbols(tokenizer: Tokenizer, data: TrainingData, task: Conventions) -> None:
    if task.target == SYMBOLS and (new := tokenizer.unwritable(_target_symbols(data))):
        logger.warning(
            "the model can write only the symbols of its first corpus, and so not %s; for those, train a new "
            "model on both corpora",
            " ".join(new[:20]),
        )


def _target_symbols(data: TrainingData) -> list[str]:
    """Of every pair, commonest first. A sample could miss one, which the model could then never write."""
    chunks = np.array_split(data.indices, -(-len(data.indices) // _CHUNK_PAIRS))
    targets = (target for chunk in chunks for _, target in data.store.pairs(chunk))
    return [symbol for symbol, _ in Counter(one for text in targets for one in text.split(" ")).most_common()]
