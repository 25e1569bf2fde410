"""The JSON file that describes an export."""

import json
from pathlib import Path
from typing import Any

from keras_s2s.errors import UserError
from keras_s2s.runtime.backend import ModelInfo

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.model"
# Where a SavedModel keeps those two files.
EXTRA_ASSETS = "assets.extra"


def read_manifest(path: Path, kind: str, export: Path) -> tuple[ModelInfo, dict[str, Any]]:
    try:
        manifest = json.loads(path.read_bytes())
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise UserError(
                f"{export} has format version {version}, but this keras-s2s reads up to {FORMAT_VERSION}; "
                "upgrade keras-s2s"
            )
        search = manifest["search"]
        info = ModelInfo(
            kind,
            export,
            manifest["source_lang"],
            manifest["target_lang"],
            int(manifest["max_source_tokens"]),
            int(search["beam_size"]),
            int(search["n_best"]),
            float(search["length_penalty"]),
        )
    except FileNotFoundError as error:
        raise UserError(f"{path} is missing; copy the whole folder that `keras-s2s export` wrote") from error
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or unreadable: {error!r}") from error
    return info, manifest
