"""The export format: its version, the names of its files and outputs, and the reading of its manifest."""

from pathlib import Path
from typing import Any, NamedTuple

from keras_s2s.artifacts.files import read_versioned
from keras_s2s.errors import UserError
from keras_s2s.text.conventions import Conventions

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.model"
# Where a SavedModel keeps those two files.
EXTRA_ASSETS = "assets.extra"
SAVED_MODEL = "saved_model.pb"
SEARCH_GRAPH = "model.onnx"
CONSTRAINED_GRAPH = "constrained.onnx"
SCORE_GRAPH = "score.onnx"
TEXT_GRAPH = "text.onnx"
# The manifest's key for the CRC-32 of each file of the model, by its path in the export. Early ones lack it.
CHECKSUMS = "crc32"
SEARCH_OUTPUTS = ["target_ids", "scores", "log_probs", "truncated"]
SCORE_OUTPUTS = ["token_log_probs", "predicted_ids", "attention"]
# Scores below this mark the empty slots of a search's result.
EMPTY_SLOT_BELOW = -1e8


class ModelInfo(NamedTuple):
    kind: str  # keras, savedmodel or onnx
    path: Path
    source_lang: str | None
    target_lang: str | None
    max_tokens: int
    beam_size: int
    n_best: int
    length_penalty: float
    conventions: Conventions | None = None
    max_output_tokens: int | None = None  # of an export that was made with such a limit
    beam_margin: float | None = None  # likewise


def version_folders(parent: Path) -> list[Path]:
    """The children that TF Serving takes for versions, oldest first."""
    children = [child for child in parent.glob("*") if child.name.isascii() and child.name.isdigit()]
    return sorted(children, key=lambda child: int(child.name))


def read_manifest(path: Path, kind: str, export: Path) -> tuple[ModelInfo, dict[str, Any]]:
    try:
        manifest = read_versioned(path, FORMAT_VERSION)
        search = manifest["search"]
        manifest[CHECKSUMS] = dict(manifest.get(CHECKSUMS, {}))
        info = ModelInfo(
            kind,
            export,
            manifest["source_lang"],
            manifest["target_lang"],
            int(manifest["max_source_tokens"]),
            int(search["beam_size"]),
            int(search["n_best"]),
            float(search["length_penalty"]),
            Conventions.from_json(manifest["conventions"]) if manifest.get("conventions") else None,
            manifest.get("max_output_tokens"),
            manifest.get("beam_margin"),
        )
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing; copy the whole folder that `keras-s2s export` wrote") from error
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or unreadable: {error!r}") from error
    return info, manifest
