"""The folder that training writes, and that translating and exporting read. docs/run-folder.md describes it.

Everything in it is JSON, a SentencePiece model or NumPy arrays without pickle, so loading runs no code.
"""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, ValidationError

from keras_s2s.config import Config
from keras_s2s.data.tokenizer import Tokenizer
from keras_s2s.errors import RunError, UserError

if TYPE_CHECKING:
    from keras_s2s.model import Seq2Seq

FORMAT_VERSION = 2
MANIFEST = "run.json"
TOKENIZER = "tokenizer.model"
WEIGHTS = "weights.npz"
LEXICON = "lexicon.npz"
HISTORY = "history.json"
CHECKPOINTS = "checkpoints"
LOGS = "logs"
PARTIAL_SUFFIX = ".partial"

Arrays = dict[str, np.ndarray]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    source_lang: str | None = None
    target_lang: str | None = None
    length_ratio: int = 3
    train_pairs: int = 0
    data_fingerprint: str = ""
    tokenizer_crc32: int | None = None
    fine_tuned: bool = False
    config: Config


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @staticmethod
    def is_run(path: str | os.PathLike[str]) -> bool:
        return Path(path, MANIFEST).is_file()

    @cached_property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST
        if not self.path.exists():
            raise UserError(f"the run folder {self.path} does not exist")
        if not self.is_run(self.path):
            raise UserError(f"{self.path} is not a run folder: it has no {MANIFEST}; `train` makes one")
        try:
            stored = json.loads(path.read_bytes())
            version = int(stored["format_version"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged or unreadable: {error}") from error
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {version}, but this keras-s2s reads up to "
                f"{FORMAT_VERSION}; upgrade keras-s2s"
            )
        try:
            return Manifest.model_validate(stored)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise UserError(f"{path} is damaged: {where}: {problem['msg']}") from error

    @property
    def config(self) -> Config:
        return self.manifest.config

    @property
    def source_lang(self) -> str | None:
        return self.manifest.source_lang

    @property
    def target_lang(self) -> str | None:
        return self.manifest.target_lang

    @property
    def length_ratio(self) -> int:
        """Nearly every training target has at most this many tokens a source token, plus 10."""
        return self.manifest.length_ratio

    def load_tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.path / TOKENIZER, self.manifest.tokenizer_crc32)

    def load_weights(self) -> Arrays:
        if self.manifest and not (self.path / WEIGHTS).exists():
            raise UserError(f"{self.path} has no checkpoint yet ({WEIGHTS} is missing); run `train` on it")
        return read_arrays(self.path / WEIGHTS)

    def load_model(self) -> "Seq2Seq":
        """The model to translate with, in float32."""
        weights = self.load_weights()
        model = build_model(self.config, self.load_tokenizer().size)
        assign_weights(model, weights, self.path / WEIGHTS)
        return model

    def load_lexicon(self) -> np.ndarray:
        return read_arrays(self.path / LEXICON)["lexicon"]

    def save_tokenizer(self, tokenizer: Tokenizer) -> None:
        with replacing(self.path / TOKENIZER) as file:
            file.write(tokenizer.model_bytes)

    def save_manifest(self, manifest: Manifest) -> None:
        # An older run's manifest is written back with today's settings, so it takes today's version.
        manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION})
        with replacing(self.path / MANIFEST) as file:
            file.write(f"{manifest.model_dump_json(indent=2)}\n".encode())
        self.manifest = manifest

    def save_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        write_arrays(self.path / WEIGHTS, weights)

    def save_lexicon(self, lexicon: np.ndarray) -> None:
        with replacing(self.path / LEXICON) as file:
            np.savez_compressed(file, lexicon=lexicon)

    def copy_for_sharing(self, destination: str | os.PathLike[str]) -> "RunFolder":
        """Copy what translating, exporting and `--init-from` need, with the weights halved to float16."""
        copy = RunFolder(destination)
        weights = self.load_weights()
        copy.path.mkdir(parents=True, exist_ok=True)
        copy.save_weights({name: values.astype(np.float16) for name, values in weights.items()})
        for name in (TOKENIZER, LEXICON, HISTORY, MANIFEST):
            if (self.path / name).exists():
                with replacing(copy.path / name) as file:
                    file.write((self.path / name).read_bytes())
        return copy


def build_model(config: Config, vocab_size: int, dtype: str = "float32") -> "Seq2Seq":
    from keras_s2s.model import Seq2Seq

    dropout = config.model.dropout or 0.0
    return Seq2Seq(vocab_size, **config.model.architecture(), dropout=dropout, dtype=dtype, name="seq2seq")


def named_variables(model: "Seq2Seq") -> dict[str, Any]:
    """The weights under the names that the files use, such as "decoder/bridge/kernel"."""
    return {weight.path.removeprefix(f"{model.name}/"): weight for weight in model.trainable_weights}


def assign_weights(model: "Seq2Seq", weights: Mapping[str, np.ndarray], origin: Path) -> None:
    variables = named_variables(model)
    for name in sorted({*variables, *weights}):
        if name not in variables or name not in weights or weights[name].shape != variables[name].shape:
            raise UserError(f"{origin} does not fit the model that {MANIFEST} describes: {name} differs")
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


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror or error}; what was saved before is intact"
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
