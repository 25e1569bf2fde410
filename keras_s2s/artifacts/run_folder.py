"""The folder that training writes, and that translating and exporting read. docs/run-folder.md describes it.

Everything in it is JSON, a SentencePiece model or NumPy arrays without pickle, so loading runs no code.
"""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, ValidationError

from keras_s2s.artifacts.cards import quoted_credits, with_credits, without_credits
from keras_s2s.artifacts.files import CARD, RUN_MANIFEST, find_model, read_versioned, replacing, write_whole
from keras_s2s.artifacts.weights import Arrays, assign_weights, read_arrays, write_arrays
from keras_s2s.config import Config, ModelConfig
from keras_s2s.errors import UserError
from keras_s2s.text.conventions import Conventions
from keras_s2s.tokenizer.pieces import Tokenizer

if TYPE_CHECKING:
    from keras_s2s.model import Ensemble, Seq2Seq

FORMAT_VERSION = 4
MANIFEST = RUN_MANIFEST
TOKENIZER = "tokenizer.model"
WEIGHTS = "weights.npz"
LEXICON = "lexicon.npz"
HISTORY = "history.json"
CHECKPOINTS = "checkpoints"
LOGS = "logs"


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
    conventions: Conventions | None = None  # before version 3, they were not measured
    members: list[ModelConfig] = []  # of an ensemble, whose `config` is that of the first
    credits: list[str] = []  # from the cards of the models that this one was made from


class RunFolder:
    """Reads and writes the settings, tokenizer and weights of one training run.

    Args:
        path: The folder, or "en-fr" for the shipped model. Nothing is read until it is needed, and only
            `load_model` imports TensorFlow.

    Example:
        >>> run = RunFolder("runs/a")
        >>> run.source_lang, run.target_lang
        ('en', 'fr')
        >>> tokenizer = run.load_tokenizer()
        >>> tokenizer.decode(tokenizer.encode(["The cat sat."]))
        ['The cat sat.']
        >>> small_copy = run.copy_for_sharing("models/a")
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = find_model(path)

    @classmethod
    def to_write(cls, path: str | os.PathLike[str]) -> "RunFolder":
        """A folder that may not exist yet, and so is not taken for the shipped model of the same name."""
        run = cls(path)
        run.path = Path(path)
        return run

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
            manifest = Manifest.model_validate(read_versioned(path, FORMAT_VERSION))
        except UserError:
            raise
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise UserError(f"{path} is damaged: {where}: {problem['msg']}") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged or unreadable: {error}") from error
        if manifest.format_version < 3:
            manifest.config = manifest.config.updated({"model.copy": False, "training.augment": False})
        model = manifest.config.model
        earlier = {"encoder_units": model.width, "lexical": False, "feed_forward": False}
        absent = {f"model.{name}": value for name, value in earlier.items() if getattr(model, name) is None}
        manifest.config = manifest.config.updated(absent)
        return manifest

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

    @property
    def max_tokens(self) -> int:
        return self.config.model.max_tokens

    @property
    def beam_size(self) -> int:
        return self.config.model.beam_size

    @property
    def conventions(self) -> Conventions | None:
        return self.manifest.conventions

    @property
    def is_ensemble(self) -> bool:
        return bool(self.manifest.members)

    @property
    def card(self) -> bytes:
        """What its owner wrote, and the credits that it inherits. It goes wherever the model goes."""
        written = (self.path / CARD).read_bytes() if (self.path / CARD).is_file() else b""
        return with_credits(written, self.manifest.credits)

    @property
    def own_card(self) -> str:
        return without_credits(self.card.decode(errors="replace"), self.manifest.credits)

    @property
    def credits(self) -> list[str]:
        """What a model that is made from this one inherits."""
        return [*quoted_credits(self.own_card, self.path.resolve().name), *self.manifest.credits]

    def load_tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.path / TOKENIZER, self.manifest.tokenizer_crc32)

    def has_tokenizer(self, tokenizer: Tokenizer) -> bool:
        crc32 = self.manifest.tokenizer_crc32 or zlib.crc32(self.load_tokenizer().model_bytes)
        return crc32 == zlib.crc32(tokenizer.model_bytes)

    def load_weights(self) -> Arrays:
        if self.manifest and not (self.path / WEIGHTS).exists():
            raise UserError(f"{self.path} has no checkpoint yet ({WEIGHTS} is missing); run `train` on it")
        return read_arrays(self.path / WEIGHTS)

    def load_members(self) -> list[tuple[ModelConfig, Arrays]]:
        """The settings and weights of each model in an ensemble, or of a run's only one."""
        weights = self.load_weights()
        if not self.is_ensemble:
            return [(self.config.model, weights)]
        members: dict[str, Arrays] = {str(index): {} for index in range(len(self.manifest.members))}
        for name, values in weights.items():
            number, _, own_name = name.partition("/")
            if number not in members:
                raise UserError(f"{self.path / WEIGHTS} has {name}, of no member that {MANIFEST} describes")
            members[number][own_name] = values
        return list(zip(self.manifest.members, members.values(), strict=True))

    def load_model(self) -> "Seq2Seq | Ensemble":
        """The model to translate with, in float32."""
        models, vocab_size = [], self.load_tokenizer().size
        for settings, weights in self.load_members():
            models.append(build_model(Config(model=settings), vocab_size))
            assign_weights(models[-1], weights, self.path / WEIGHTS)
        from keras_s2s.model import Ensemble

        model = Ensemble(models, name="ensemble") if self.is_ensemble else models[0]
        model.loaded_from = self  # the default for `like`
        return model

    def load_lexicon(self) -> np.ndarray:
        return read_arrays(self.path / LEXICON)["lexicon"]

    def save_tokenizer(self, tokenizer: Tokenizer) -> None:
        write_whole(self.path / TOKENIZER, tokenizer.model_bytes)

    def save_manifest(self, manifest: Manifest) -> None:
        # An older run's manifest is written back with today's settings, so it takes today's version.
        manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION})
        write_whole(self.path / MANIFEST, f"{manifest.model_dump_json(indent=2)}\n".encode())
        self.manifest = manifest

    def save_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        write_arrays(self.path / WEIGHTS, weights)

    def save_members(self, members: Sequence[Arrays]) -> None:
        self.save_weights({f"{index}/{name}": one[name] for index, one in enumerate(members) for name in one})

    def save_lexicon(self, lexicon: np.ndarray) -> None:
        with replacing(self.path / LEXICON) as file:
            np.savez_compressed(file, lexicon=lexicon)

    def copy_for_sharing(self, destination: str | os.PathLike[str]) -> "RunFolder":
        """Copy what translating, exporting and fine-tuning need, with the weights halved to float16."""
        copy = RunFolder.to_write(destination)
        for name in (MANIFEST, WEIGHTS, TOKENIZER, LEXICON, HISTORY):
            if (copy.path / name).exists():
                raise UserError(f"{copy.path} holds {name}, which would be lost; give a new folder")
        weights = self.load_weights()
        copy.path.mkdir(parents=True, exist_ok=True)
        copy.save_weights({name: values.astype(np.float16) for name, values in weights.items()})
        if (self.path / HISTORY).exists():
            write_whole(copy.path / HISTORY, _without_folders((self.path / HISTORY).read_bytes()))
        if self.card and not (copy.path / CARD).exists():
            write_whole(copy.path / CARD, self.card)
        for name in (TOKENIZER, LEXICON, MANIFEST):
            if (self.path / name).exists():
                write_whole(copy.path / name, (self.path / name).read_bytes())
        return copy


def _without_folders(history: bytes) -> bytes:
    """A further corpus is named by the paths of its one or two files. Equal names get a number."""
    validations = json.loads(history)
    for validation in validations:
        for number, (paths, scores) in enumerate(validation.pop("also_valid", {}).items(), 1):
            name = " and ".join(PureWindowsPath(path).name for path in paths.split(" and "))
            shared = validation.setdefault("also_valid", {})
            shared[f"{name} {number}" if name in shared else name] = scores
    return json.dumps(validations, indent=2).encode()


def build_model(config: Config, vocab_size: int, dtype: str = "float32") -> "Seq2Seq":
    from keras_s2s.model import Seq2Seq

    dropout = config.model.dropout or 0.0
    return Seq2Seq(vocab_size, **config.model.architecture(), dropout=dropout, dtype=dtype, name="seq2seq")
