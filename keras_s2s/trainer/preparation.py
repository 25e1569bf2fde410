"""Make a run folder ready to train in: a new one, or one to resume. Only the chief worker does this."""

import contextlib
import fcntl
import logging
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keras_s2s.artifacts.files import PARTIAL_SUFFIX
from keras_s2s.artifacts.lexicon import learn_lexicon, merge_lexicons
from keras_s2s.artifacts.run_folder import HISTORY, LEXICON, MANIFEST, TOKENIZER, WEIGHTS, Manifest, RunFolder
from keras_s2s.config import NOT_IN_THE_WEIGHTS, Config
from keras_s2s.errors import UserError, named
from keras_s2s.text.sides import SENTENCES
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.augment.sentences import in_clauses
from keras_s2s.trainer.checkpoints import Checkpoint, load_checkpoint, saved_checkpoints
from keras_s2s.trainer.data.training_data import TrainingData
from keras_s2s.trainer.planning import defaults, vocabulary
from keras_s2s.trainer.planning.fine_tuning import SOURCES, made_up_sources, with_rehearsal
from keras_s2s.trainer.planning.hardware import Hardware
from keras_s2s.trainer.planning.lengths import Lengths
from keras_s2s.trainer.planning.survey import survey
from keras_s2s.trainer.state import RunState, budget_spent

logger = logging.getLogger(__name__)

_LEXICON_PAIRS = 100_000
_BUDGET = ("training.max_minutes", "training.max_steps")


class Start(NamedTuple):
    """All that a worker needs, besides the data, to take the next step."""

    manifest: Manifest
    tokenizer: Tokenizer
    checkpoint: Checkpoint  # of a new run, it has no arrays, or only the weights to fine-tune


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder and keep other trainers out. The system drops the lock however the process ends."""
    was_there = path.exists()
    try:
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"cannot use {path} as the run folder: {error.strerror}") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UserError(
            f"another trainer is using {path}; stop it, or choose another {named('output')}"
        ) from None
    except OSError:
        logger.warning("this file system cannot lock %s; make sure that no other trainer uses it", path)
    try:
        for unfinished in path.glob(f".*{PARTIAL_SUFFIX}"):  # of a trainer that was killed
            unfinished.unlink()
        yield
    finally:
        if not was_there and not any(path.iterdir()):
            path.rmdir()
        os.close(descriptor)


def inherited(config: Config, parent: RunFolder) -> Config:
    """`config`, with the model and tokenizer of the run that it fine-tunes."""
    _refuse_ensemble(parent)
    parent.load_weights()
    fixed = {name: value for name, value in parent.config.settings().items() if _shapes_the_model(name)}
    for name, value in config.settings(only_given=True).items():
        if name in fixed and value not in (None, fixed[name]):
            raise UserError(
                f"{name} is {fixed[name]} in {parent.path}, and {named('init_from')} cannot make it {value}"
            )
    given = config.settings(only_given=True)
    kept = {"model.max_tokens": parent.max_tokens, "model.beam_size": parent.beam_size}
    return config.updated({**kept, **given, **fixed})


def can_resume(run: RunFolder, config: Config, parent: RunFolder | None) -> bool:
    """False for a new run. A run that this one would overwrite, or cannot continue, is refused."""
    if not saved_checkpoints(run.path):
        _refuse_foreign_files(run)
        if (run.path / WEIGHTS).exists():
            _refuse_ensemble(run)
            raise UserError(
                f"{run.path} has weights but no checkpoints to resume from; to train it further, "
                f"use {named('init_from', run.path)} and another {named('output')}"
            )
        return False
    if parent and not (
        run.manifest.fine_tuned and run.manifest.tokenizer_crc32 == parent.manifest.tokenizer_crc32
    ):
        raise UserError(
            f"{run.path} holds a run that did not start from {parent.path}; choose another {named('output')}"
        )
    stored = run.config.settings()
    for name, value in config.settings(only_given=run.manifest.fine_tuned).items():
        if (_shapes_the_model(name) or name == "training.optimizer") and value not in (None, stored[name]):
            raise UserError(
                f"{run.path} was made with another model: {name} is {stored[name]} there, not {value}; "
                f"give the same settings to resume it, or choose another {named('output')}"
            )
    return True


def _refuse_ensemble(run: RunFolder) -> None:
    if run.is_ensemble:
        raise UserError(
            f"{run.path} is an ensemble, which cannot be trained; train its runs and join them again"
        )


def _refuse_foreign_files(run: RunFolder) -> None:
    """The manifest is written first, so without one these files are somebody else's, such as an export's."""
    if RunFolder.is_run(run.path) and run.manifest:
        return
    for name in (TOKENIZER, WEIGHTS, LEXICON, HISTORY):
        if (run.path / name).exists():
            raise UserError(
                f"{run.path} is not a run folder, and its {name} would be lost; choose another "
                f"{named('output')}"
            )


def _shapes_the_model(name: str) -> bool:
    return name.startswith(("tokenizer.", "model.")) and name.removeprefix("model.") not in NOT_IN_THE_WEIGHTS


def resume(run: RunFolder, config: Config, data: TrainingData) -> Start:
    if run.manifest.data_fingerprint != data.fingerprint:
        raise UserError(
            f"{run.path} was made with other data; give the same corpora to resume it, or choose another "
            f"{named('output')} (with {named('init_from', run.path)} to carry its model over)"
        )
    state, arrays = load_checkpoint(run.path)
    stored = run.config.settings()
    given = {name: value for name, value in config.settings(True).items() if value not in (None, "auto")}
    if any(name in given for name in _BUDGET):
        given = dict.fromkeys(_BUDGET) | given
    changes = {name: value for name, value in given.items() if value != stored[name]}
    changed = run.config.updated(changes)
    if changed.training.rehearsal and SOURCES not in arrays:
        raise UserError(f"{run.path} does not rehearse, so training.rehearsal cannot be turned on in it")
    if any(name in changes for name in _BUDGET):
        progress = budget_spent(changed.training, state)
        state.stopped_early &= progress >= state.progress
        state.progress = progress
    if changes and state.progress < 1 and not state.stopped_early:
        for name, value in changes.items():
            logger.info("%s changes from %s to %s in %s", name, stored[name], value, run.path / MANIFEST)
        run.save_manifest(run.manifest.model_copy(update={"config": changed}))
    return Start(run.manifest, run.load_tokenizer(), Checkpoint(state, arrays))


def begin(
    run: RunFolder, config: Config, data: TrainingData, hardware: Hardware, parent: RunFolder | None
) -> Start:
    config = with_rehearsal(config, data, parent)
    had_budget = config.training.max_minutes or config.training.max_steps
    corpus_bytes = int(data.store.sizes()[data.indices].sum())
    if parent and data.mix:  # It is the new corpus that has to be learned, however large the old ones are.
        corpus_bytes = int(data.store.sizes()[data.mix[0].indices].sum() / data.mix[0].share)
    conventions = survey(data.sample(_LEXICON_PAIRS), parent.manifest.conventions if parent else None)
    if parent and not parent.manifest.conventions:  # A list of words does not make a translator word-level.
        conventions = replace(conventions, source=SENTENCES, target=SENTENCES, copies=False)
    if config.tokenizer.kind is None:
        config = config.updated({"tokenizer.kind": vocabulary.choose_kind(conventions)})
    if (
        config.tokenizer.kind == "symbols"
        and config.tokenizer.vocab_size
        and not parent
        and conventions.source != SENTENCES
    ):
        logger.warning(
            "tokenizer.vocab_size has no effect on symbols; for parts of words, set tokenizer.kind=bpe"
        )
    if not config.training.max_steps:
        from keras_s2s.trainer.planning.speed import measured

        hardware = measured(hardware, config.training.precision)
        logger.info(
            "measured %.0f billion operations a second, and planned the run for that", hardware.speed / 1e9
        )
    config = defaults.choose_budget_and_vocabulary(config, corpus_bytes, hardware, conventions)
    if not had_budget:
        minutes = config.training.max_minutes
        logger.info(
            f"no budget was given, so this corpus gets %g minutes; {named('max_minutes')} changes that",
            minutes,
        )
    tokenizer = parent.load_tokenizer() if parent else vocabulary.learn(config, data, conventions)
    if parent and config.tokenizer.kind == "symbols":
        vocabulary.warn_of_new_symbols(tokenizer, data, conventions)
    data = data.in_tokens(tokenizer)
    max_tokens = config.model.max_tokens
    lengths = Lengths(data, tokenizer, max_tokens, in_clauses(max_tokens) if conventions.respells else None)
    lengths.report_pairs_left_out()
    config = defaults.choose_training(
        config, lengths.corpus_tokens, tokenizer.size, hardware, bool(parent), conventions, bool(data.mix)
    )
    manifest = Manifest(
        source_lang=data.source_lang or (parent.source_lang if parent else None),
        target_lang=data.target_lang or (parent.target_lang if parent else None),
        length_ratio=max(lengths.length_ratio(), parent.length_ratio if parent else 0),
        train_pairs=len(data.indices),
        data_fingerprint=data.fingerprint,
        tokenizer_crc32=zlib.crc32(tokenizer.model_bytes),
        fine_tuned=parent is not None,
        config=config,
        conventions=conventions,
    )
    sources, targets = map(tokenizer.encode, zip(*data.sample(_LEXICON_PAIRS), strict=True))
    lexicon = learn_lexicon(sources, targets, tokenizer.size)
    if parent and (parent.path / LEXICON).exists():
        lexicon = merge_lexicons(parent.load_lexicon(), lexicon)
    run.save_manifest(manifest)
    run.save_tokenizer(tokenizer)
    run.save_lexicon(lexicon)
    weights = parent.load_weights() if parent else {}
    if parent and config.training.rehearsal:
        weights[SOURCES] = made_up_sources(parent)
    return Start(manifest, tokenizer, Checkpoint(RunState(), weights))
