"""Checkpoints: one .npz file each, written atomically, with the last two kept."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from keras_s2s.artifacts.files import PARTIAL_SUFFIX
from keras_s2s.artifacts.run_folder import CHECKPOINTS
from keras_s2s.artifacts.weights import Arrays, read_arrays, write_arrays
from keras_s2s.errors import RunError, UserError, named
from keras_s2s.trainer.state import RunState

logger = logging.getLogger(__name__)

_STATE = "state.json"


class Checkpoint(NamedTuple):
    state: RunState
    arrays: Arrays  # weights, their average and the optimiser's moments

    def packed(self) -> Arrays:
        return {**self.arrays, _STATE: np.frombuffer(self.state.model_dump_json().encode(), np.uint8)}

    @classmethod
    def unpacked(cls, packed: Arrays) -> "Checkpoint":
        arrays = dict(packed)
        return cls(RunState.model_validate_json(arrays.pop(_STATE).tobytes()), arrays)


def saved_checkpoints(run: Path) -> list[Path]:
    """Oldest first."""
    return sorted((run / CHECKPOINTS).glob("step-*.npz"))


def save_checkpoint(run: Path, checkpoint: Checkpoint) -> None:
    path = run / CHECKPOINTS / f"step-{checkpoint.state.step:09d}.npz"
    try:
        path.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise RunError(f"cannot make {path.parent}: {error.strerror}") from error
    write_arrays(path, checkpoint.packed())
    earlier = [other for other in saved_checkpoints(run) if other < path]
    for other in [*saved_checkpoints(run), *path.parent.glob(f"*{PARTIAL_SUFFIX}")]:
        if other not in (path, *earlier[-1:]):
            other.unlink()


def load_checkpoint(run: Path) -> Checkpoint:
    """The newest one that is whole."""
    for path in reversed(saved_checkpoints(run)):
        try:
            return Checkpoint.unpacked(read_arrays(path))
        except (UserError, KeyError, ValidationError):
            logger.warning("the checkpoint %s is damaged, and is skipped", path)
    raise UserError(
        f"every checkpoint in {run / CHECKPOINTS} is damaged; "
        f"to go on from the saved weights, train with {named('init_from', run)} and another {named('output')}"
    )
