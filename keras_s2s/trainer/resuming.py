"""Take a run folder, and find the checkpoint to go on from. Only the chief worker does this."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.artifacts.files import PARTIAL_SUFFIX, path_lock
from keras_s2s.artifacts.run_folder import HISTORY, LEXICON, MANIFEST, TOKENIZER, WEIGHTS, RunFolder
from keras_s2s.config import NOT_IN_THE_WEIGHTS, Config
from keras_s2s.errors import UserError, named
from keras_s2s.trainer.checkpoints import Checkpoint, load_checkpoint, saved_checkpoints
from keras_s2s.trainer.data.training_data import TrainingData
from keras_s2s.trainer.planning.fine_tuning import SOURCES, grown_weights, made_up_sources
from keras_s2s.trainer.state import RunState, budget_spent

logger = logging.getLogger(__name__)

_BUDGET = ("training.max_minutes", "training.max_steps")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder and keep other trainers out. One that was made here and stays empty is removed."""
    was_there = path.exists()
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            refusal = stack.enter_context(path_lock(path))
        except OSError as error:
            raise UserError(f"cannot use {path} as the run folder: {error.strerror}") from error
        if isinstance(refusal, BlockingIOError):
            raise UserError(f"another trainer is using {path}; stop it, or choose another {named('output')}")
        if refusal:
            logger.warning("this file system cannot lock %s; make sure that no other trainer uses it", path)
        try:
            for unfinished in path.glob(f".*{PARTIAL_SUFFIX}"):  # of a trainer that was killed
                unfinished.unlink()
            yield
        finally:
            if not was_there and not any(path.iterdir()):
                path.rmdir()


def inherited(config: Config, parent: RunFolder) -> Config:
    """`config`, with the model and tokenizer of the run that it fine-tunes."""
    _refuse_ensemble(parent)
    parent.load_weights()
    fixed = {name: value for name, value in parent.config.settings().items() if _shapes_the_model(name)}
    if parent.config.tokenizer.kind == "bpe":  # It can learn more pieces.
        sizes = (one.tokenizer.vocab_size or 0 for one in (config, parent.config))
        fixed["tokenizer.vocab_size"] = max(sizes) or None
        del fixed["tokenizer.sample_pairs"]
    for name, value in config.chosen().items():
        if name in fixed and value != fixed[name]:
            raise UserError(
                f"{name} is {fixed[name]} in {parent.path}, and {named('init_from')} cannot make it {value}"
            )
    kept = {"model.max_tokens": parent.max_tokens, "model.beam_size": parent.beam_size}
    return config.with_defaults(kept).updated(fixed)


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
    if parent and not (run.manifest.fine_tuned and _has_the_pieces_of(run, parent)):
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


def _has_the_pieces_of(run: RunFolder, parent: RunFolder) -> bool:
    old = parent.load_tokenizer().all_pieces
    return run.load_tokenizer().all_pieces[: len(old)] == old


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


def resume(run: RunFolder, config: Config, data: TrainingData) -> Checkpoint:
    if run.manifest.data_fingerprint != data.fingerprint:
        raise UserError(
            f"{run.path} was made with other data; give the same corpora to resume it, or choose another "
            f"{named('output')} (with {named('init_from', run.path)} to carry its model over)"
        )
    state, arrays = load_checkpoint(run.path)
    stored, given = run.config.settings(), config.chosen()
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
    return Checkpoint(state, arrays)


def first_checkpoint(run: RunFolder, parent: RunFolder | None) -> Checkpoint:
    """It has no arrays, or only the weights to fine-tune and what rehearsing them needs."""
    arrays = grown_weights(parent, run.load_tokenizer()) if parent else {}
    if parent and run.config.training.rehearsal:
        arrays[SOURCES] = made_up_sources(parent)
    return Checkpoint(RunState(), arrays)
