"""Loads an export as a user would, and compares it with the Keras model.

Searches are compared by log-probability, so a near-tie that falls the other way is no failure.
"""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW, TEXT_GRAPH, ExportOptions
from keras_s2s.artifacts.files import HeldFile
from keras_s2s.artifacts.trained import Trained
from keras_s2s.errors import RunError
from keras_s2s.runtime import SearchOptions, Translation, Translator
from keras_s2s.runtime.backends import open_backend
from keras_s2s.runtime.backends.base import SearchInputs
from keras_s2s.runtime.backends.keras import KerasBackend
from keras_s2s.runtime.backends.onnx_session import open_session
from keras_s2s.text.directions import conventions_by_tag, with_every_tag
from keras_s2s.tokenizer.padding import padded, padded_terms
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokens import END

# For each token. A wrong weight or operator is off by whole units.
_ROUNDING, _INT8_ROUNDING = 1e-3, 0.25
# Source lengths of each batch: one row, empty rows, mixed lengths, and rows that leave at different steps.
_SHAPES = ([1], [0], [7, 0, 3], [2, 4, 6, 9, 12, 14, 5, 8, 3], [33, 1])
_TEXTS = [
    "",
    "A cat sat.",
    "  e\u0301 😀\t<unk> 猫 ",
    "Two 12 words, then more of them!",
    "THE CAT SAT.",
    "The Cat Sat.",
    "- A <b>cat</b> sat on %s. It had 1,250.5 (or 2)!\n\n  See a.txt 🙂",
]


def known_source_ids(run: Trained) -> np.ndarray:
    """Common tokens that training saw in sources. On others, all of a model's choices are near-ties."""
    lexicon, tokenizer = run.load_lexicon(), run.load_tokenizer()
    # Any piece but a byte came from the corpus.
    learned = [not piece.startswith("<0x") for piece in tokenizer.pieces(range(tokenizer.size))]
    seen = np.flatnonzero(learned if lexicon is None else lexicon.any(1))
    # A tokenizer numbers its pieces from the commonest on.
    # Where a search forces a stand-in in, its scores are not the model's.
    return np.setdiff1d(seen[seen > END], tokenizer.ids(tokenizer.stand_ins.all))[:1024]


def random_sources(run: Trained, *batches: Iterable[int]) -> list[np.ndarray]:
    """For each batch of lengths, rows of known tokens. They start with a tag if the model reads one."""
    random, known = np.random.default_rng(0), known_source_ids(run)
    tags = cycle(run.load_tokenizer().encode(list(conventions_by_tag(run.conventions))))
    return [
        padded([next(tags) + random.choice(known, length).tolist() if length else [] for length in lengths])
        for lengths in batches
    ]


def check_parity(run: Trained, export: Path, options: ExportOptions) -> None:
    keras, other = KerasBackend(run, "cpu", None), open_backend(export, "cpu")
    search = SearchOptions(options.beam_size, length_penalty=options.length_penalty, **options.built_in)
    tolerance = _INT8_ROUNDING if options.int8 else _ROUNDING
    # Rounding can tip the copy attention from one random token to another, and so move one row a long way.
    summary = np.mean if options.int8 else np.max
    differing = 0
    for batch in _batches(run, other.tokenizer):
        ids, scores, log_probs, _ = other.search(batch, search)
        real = scores > EMPTY_SLOT_BELOW
        _require(bool(real[:, 0].all()), "a sentence got no translation")
        sources, targets = batch.source_ids[real.nonzero()[0]], ids[real]
        tokens = (targets > 0).sum(1) + 1
        expected = keras.score(sources, targets)[0].sum(1)
        scored = other.score(sources, targets)[0].sum(1)
        _require_close(
            summary(np.abs(scored - expected) / tokens), tolerance, "its scorer's log-probabilities"
        )
        # A shortlist shares the probability among fewer tokens, so each can only gain.
        gaps = (log_probs[real] - expected) / tokens
        gaps = np.abs(np.minimum(gaps, 0) if options.shortlist else gaps)
        _require_close(summary(gaps), tolerance, "its search's log-probabilities")
        if not (options.int8 or options.shortlist):
            apart = np.abs(keras.search(batch, search)[1][:, 0] - scores[:, 0])
            differing += int(np.sum(~(apart <= tolerance * tokens.max())))
    # One near-tie at the edge of the beam can send a whole search another way.
    _require(differing <= 1, f"its search found other results for {differing} sentences")
    if other.info.kind == "savedmodel":
        _check_signatures(other)
    elif (export / TEXT_GRAPH).exists():
        _check_text_graph(other, export / TEXT_GRAPH, known_source_ids(run))


def _batches(run: Trained, tokenizer: Tokenizer) -> Iterator[SearchInputs]:
    random, known_ids = np.random.default_rng(0), known_source_ids(run)
    # A model of symbols cannot write the letters that it reads.
    writable = np.setdiff1d(np.arange(END + 1, tokenizer.size), tokenizer.banned_ids)
    shared = known_ids[np.isin(known_ids, writable)]
    forced = shared if len(shared) else writable

    def row(length: int) -> list[int]:
        return random.choice(forced, length).tolist()

    *plain, steered = random_sources(run, *_SHAPES, [5, 3, 2])
    yield from map(SearchInputs, plain)
    yield SearchInputs(steered, padded([[], row(2), row(1)]), padded_terms([[row(2)], [], [row(1)]]))


def _as_exported(translator: Translator, texts: list[str]) -> list[Translation]:
    return translator.translate_detailed(texts, split=translator.info.split, protect=translator.info.protect)


def _check_signatures(backend: Any) -> None:
    """The text that TF Serving would answer, against the same search with the tokenizer outside the graph."""
    import tensorflow as tf

    texts = with_every_tag(backend.info, _TEXTS)
    expected = [one.text for one in _as_exported(Translator(backend), texts)]
    answer = backend.loaded.signatures["serving_default"](text=tf.constant(texts))["translation"]
    _require([row.decode() for row in answer.numpy()] == expected, "its signatures give other text")


def _check_text_graph(backend: Any, path: Path, known_ids: np.ndarray) -> None:
    """Row by row, so that both sides round alike and no near-tie can part them."""
    session, translator = open_session(HeldFile(path), on_gpu=False), Translator(backend)
    # Words of the model's own language, whose script the others may lack.
    [own] = backend.tokenizer.decode([np.random.default_rng(0).choice(known_ids, 8)])
    for text in with_every_tag(backend.info, [*_TEXTS, own]):
        [expected] = _as_exported(translator, [text])
        row = np.frombuffer(text.encode(), np.uint8)[None]
        answer, scores = session.run(["translation", "scores"], {"text": row})
        _require(answer.tobytes().rstrip(b"\0") == expected.text.encode(), f"{TEXT_GRAPH} gives other text")
        _require_close(scores[0, 0] - expected.hypotheses[0].score, _ROUNDING, f"the scores of {TEXT_GRAPH}")


def _require_close(differences: np.ndarray, tolerance: float, what: str) -> None:
    worst = np.abs(differences).max()
    _require(bool(worst <= tolerance), f"{what} are off by {worst:.3g} a token")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise RunError(f"the export differs from the Keras model, so nothing was written: {problem}")
