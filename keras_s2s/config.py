"""Every training setting, with its type, range and default. docs/training.md explains them.

A setting that is None (written "auto") follows the corpus and the budget: see `trainer/planning/defaults.py`.
"""

import difflib
import os
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from keras_s2s.errors import UserError
from keras_s2s.limits import DEFAULT_BEAM_SIZE, MAX_LINE_BYTES

T = TypeVar("T")
Auto = Annotated[T | None, BeforeValidator(lambda value: None if value == "auto" else value)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
TokenizerKind = Literal["bpe", "unigram", "char", "symbols"]

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Overrides = str | Iterable[str] | Mapping[str, Any]
# The settings of `model` that may change while its weights stay.
NOT_IN_THE_WEIGHTS = ("dropout", "max_tokens", "beam_size")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataConfig(Section):
    max_line_bytes: Count = MAX_LINE_BYTES
    max_characters: Count = 2000
    max_length_ratio: Annotated[float, Field(ge=1)] = 9.0
    valid_pairs: Count = 500


class TokenizerConfig(Section):
    kind: Auto[TokenizerKind] = None
    vocab_size: Auto[Count] = None
    sample_pairs: Count = 100_000


# The setting `model.copy` hides a deprecated method of pydantic's.
warnings.filterwarnings("ignore", 'Field name "copy" in "ModelConfig"')


class ModelConfig(Section):
    width: Auto[Count] = None
    encoder_layers: Auto[Count] = None
    encoder_units: Auto[Count] = None
    decoder_layers: Auto[Count] = None
    bidirectional: bool = True
    cell: Literal["gru", "lstm", "rnn"] = "gru"
    attention: Literal["dot", "scaled", "additive", "none"] = "scaled"
    heads: Count = 4
    copy: Auto[bool] = None  # type: ignore[assignment]
    lexical: Auto[bool] = None
    feed_forward: Auto[bool] = None
    dropout: Auto[Rate] = None
    max_tokens: Annotated[int, Field(ge=2)] = 256
    beam_size: Annotated[int, Field(ge=1, le=64)] = DEFAULT_BEAM_SIZE

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.attention == "scaled" and self.width and self.width % self.heads:
            raise ValueError(f"model.width ({self.width}) must be a multiple of model.heads ({self.heads})")
        return self

    def architecture(self) -> dict[str, Any]:
        """The arguments of `Seq2Seq` that a set of weights depends on, the vocabulary apart."""
        return self.model_dump(exclude=set(NOT_IN_THE_WEIGHTS), exclude_none=True)


class TrainingConfig(Section):
    max_minutes: Auto[Positive] = None
    max_steps: Auto[Count] = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1

    batch_tokens: Auto[Count] = None
    accumulate: Auto[Count] = None
    buckets: Auto[Count] = None
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Auto[Positive] = None
    embedding_boost: Auto[Positive] = None
    warmup_steps: Auto[Annotated[int, Field(ge=0)]] = None
    decay_share: Share = 0.7
    clip_norm: Positive = 1.0

    negatives: Auto[Annotated[int, Field(ge=0)]] = None
    label_smoothing: Rate = 0.1
    weight_decay: Auto[Annotated[float, Field(ge=0)]] = None
    rehearsal: Auto[Annotated[float, Field(ge=0)]] = None
    average_share: Share = 0.1
    augment: bool = True
    augment_share: Auto[Share] = None
    subword_sampling: Auto[Rate] = None
    word_dropout: Auto[Rate] = None
    scheduled_sampling: Share = 0.0

    validations: Auto[Count] = None
    patience: Annotated[int, Field(ge=0)] = 4
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60.0

    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    jit: Annotated[
        Literal["auto", "on", "off"],
        BeforeValidator(lambda value: {"true": "on", "false": "off"}.get(str(value).lower(), value)),
    ] = "auto"

    @property
    def has_budget(self) -> bool:
        return bool(self.max_minutes or self.max_steps)


class Config(Section):
    data: DataConfig = DataConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()

    def settings(self, only_given: bool = False) -> dict[str, Any]:
        """As {"section.key": value}."""
        return _flatten(self.model_dump(exclude_unset=only_given))

    def chosen(self) -> dict[str, Any]:
        """The settings that were given, other than as "auto"."""
        return {name: value for name, value in self.settings(True).items() if value not in (None, "auto")}

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Config":
        return self.updated({**defaults, **self.chosen()})

    def with_training(self, **flags: float | None) -> "Config":
        return self.updated({f"training.{key}": value for key, value in flags.items() if value is not None})

    def updated(self, settings: Mapping[str, Any]) -> "Config":
        return _validate({**self.settings(only_given=True), **settings})


def load_config(source: ConfigSource | None = None, overrides: Overrides = ()) -> Config:
    """Read a TOML file or a mapping, then apply "section.key=value" strings or a mapping over it."""
    if source is not None and not isinstance(source, Mapping):
        source = _read_toml(Path(source))
    if not isinstance(overrides, Mapping):
        overrides = dict(map(_split_override, [overrides] if isinstance(overrides, str) else overrides))
    config = _validate({**_flatten(source or {}), **_flatten(overrides)})
    # Not a rule of `ModelConfig`, since stored runs have the two together.
    if config.model.lexical and config.model.copy is False:
        raise UserError("model.lexical is part of the copy head, so it cannot go with model.copy=false")
    return config


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return _flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be a config file") from None
    except OSError as error:
        raise UserError(f"cannot read the config file {path}: {error.strerror}") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error


def _split_override(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"the setting {text!r} has no value; write it as section.key=value")
    return name.strip(), value.strip().strip("\"'")


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def _validate(settings: Mapping[str, Any]) -> Config:
    known = list(Config().settings())
    tree: dict[str, dict[str, Any]] = {}
    for name, value in settings.items():
        if name not in known:
            raise UserError(f"unknown setting {name}; {_suggestion(name, known)}")
        section, key = name.split(".")
        tree.setdefault(section, {})[key] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        problem = error.errors()[0]
        if len(problem["loc"]) < 2:
            raise UserError(problem["msg"].removeprefix("Value error, ")) from None
        name = ".".join(map(str, problem["loc"][:2]))
        reason = problem["msg"].replace("Input", "it")
        raise UserError(f"{name} cannot be {problem['input']!r}: {reason}") from None


def _suggestion(name: str, known: list[str]) -> str:
    section, _, key = name.rpartition(".")
    close = [other for other in known if other.endswith(f".{key}")]
    close += difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    if close:
        return f"did you mean {close[0]}?"
    siblings = [other for other in known if other.startswith(f"{section}.")]
    if siblings:
        return f"choose from {', '.join(siblings)}"
    return f"write section.key, where the sections are {', '.join(Config.model_fields)}"
