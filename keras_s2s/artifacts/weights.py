"""Arrays on disk, and the names that a model's weights have there."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_s2s.artifacts.files import RUN_MANIFEST, replacing
from keras_s2s.errors import UserError

if TYPE_CHECKING:
    from keras_s2s.model import Seq2Seq

Arrays = dict[str, np.ndarray]


def named_variables(model: Any) -> dict[str, Any]:
    """The weights under the names that the files use, such as "decoder/bridge/kernel"."""
    variables: dict[str, Any] = {}
    for index, weight in enumerate(model.weights):
        name = weight.path.removeprefix(f"{model.name}/")
        # In a model of the user's own, two layers may have one name.
        variables[f"{index}/{name}" if name in variables else name] = weight
    return variables


def assign_weights(model: "Seq2Seq", weights: Mapping[str, np.ndarray], origin: Path) -> None:
    variables = named_variables(model)
    for name in sorted({*variables, *weights}):
        if name not in variables or name not in weights or weights[name].shape != variables[name].shape:
            raise UserError(f"{origin} does not fit the model that {RUN_MANIFEST} describes: {name} differs")
        variables[name].assign(weights[name].astype(np.float32))


def read_arrays(path: Path) -> Arrays:
    """The zip's checksums are verified as it is read."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing") from error
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged or unreadable: {error}") from error


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)
