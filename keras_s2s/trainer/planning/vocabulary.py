"""Choose and learn the tokenizer of a new run."""

import logging
from collections import Counter

import numpy as np

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.config import Config
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.sides import LETTERS, SENTENCES, SYMBOLS, tags_in
from keras_s2s.text.task import Task
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.symbols import learn_symbol_tokenizer
from keras_s2s.trainer.data.training_data import TrainingData

logger = logging.getLogger(__name__)

_DESCRIBED = {SENTENCES: "sentences", LETTERS: "words spelled in letters", SYMBOLS: "symbols between spaces"}
_CHUNK_PAIRS = 50_000


def with_kind(config: Config, conventions: Conventions) -> Config:
    """The task's kind of tokenizer, unless one is set."""
    if config.tokenizer.kind:
        return config
    source, target, kind = (
        _DESCRIBED[conventions.source],
        _DESCRIBED[conventions.target],
        conventions.task.tokenizer,
    )
    sides = f"the sources are {source} and the targets {target}"
    copies = ", and a target repeats most of its source" if conventions.copies else ""
    logger.info(
        "%s%s, so tokenizer.kind is %s",
        f"both sides are {source}" if source == target else sides,
        copies,
        kind,
    )
    return config.updated({"tokenizer.kind": kind})


def learn(config: Config, data: TrainingData, conventions: Conventions) -> Tokenizer:
    settings, task = config.tokenizer, conventions.task
    assert settings.kind and settings.vocab_size
    pairs = data.sample(settings.sample_pairs)
    if settings.kind != "symbols":
        texts, marks = (
            (text for pair in pairs for text in pair),
            config.training.augment and task.augmenter == "prose",
        )
        return learn_tokenizer(texts, settings.kind, settings.vocab_size, marks=marks, spacing=data.spacing)
    sources, targets = zip(*pairs, strict=True)
    if conventions.source == SYMBOLS:
        whole = sorted({f" {symbol}" for source in sources for symbol in source.split(" ")})
    else:
        # A tag of one letter is left to be spelled, or it would also swallow the first letter of a word.
        whole = [tag for tag in tags_in(sources, targets) if len(tag.strip()) > 1]
    size = settings.vocab_size if conventions.source == SENTENCES else None
    if task.writes_symbols:
        return learn_symbol_tokenizer(
            sources, whole, [f" {one}" for one in _target_symbols(data)], size, None
        )
    return learn_symbol_tokenizer(sources + targets, whole, [], size, data.spacing)


def inherit(parent: RunFolder, data: TrainingData, task: Task) -> Tokenizer:
    tokenizer = parent.load_tokenizer()
    is_closed = task.writes_symbols and parent.config.tokenizer.kind == "symbols"
    if is_closed and (new := tokenizer.unwritable(_target_symbols(data))):
        logger.warning(
            "the model can write only the symbols of its first corpus, and so not %s; for those, train a new "
            "model on both corpora",
            " ".join(new[:20]),
        )
    return tokenizer


def _target_symbols(data: TrainingData) -> list[str]:
    """Of every pair, commonest first. A sample could miss one, which the model could then never write."""
    chunks = np.array_split(data.indices, -(-len(data.indices) // _CHUNK_PAIRS))
    targets = (target for chunk in chunks for _, target in data.store.pairs(chunk))
    return [symbol for symbol, _ in Counter(one for text in targets for one in text.split(" ")).most_common()]
