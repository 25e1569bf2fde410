"""A trained model with all that translating and exporting need, from a run folder or from memory."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Union

import numpy as np

from keras_s2s.artifacts.cards import with_credits
from keras_s2s.errors import UserError, named, require_range
from keras_s2s.keras_backend import require_tensorflow_backend
from keras_s2s.limits import DEFAULT_BEAM_SIZE
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import direction_into, directions_of
from keras_s2s.tokenizer.pieces import Tokenizer

if TYPE_CHECKING:
    from keras_s2s.artifacts.run_folder import RunFolder

# What the Keras backend and the exporters read. The two offer the same names.
Trained = Union["RunFolder", "ModelInMemory"]
_KEPT = "source_lang", "target_lang", "max_tokens", "length_ratio", "conventions", "beam_size"


class ModelFacts(TypedDict, total=False):
    """What a run folder records and a model object does not. `Translator.from_model` explains them."""

    like: "RunFolder | str | os.PathLike[str] | None"
    source_lang: str | None
    target_lang: str | None
    max_tokens: int
    length_ratio: int


@dataclass
class ModelInMemory:
    model: Any
    tokenizer: Tokenizer
    source_lang: str | None = None
    target_lang: str | None = None
    max_tokens: int = 256
    length_ratio: int = 3
    conventions: Conventions | None = None
    load_lexicon: Callable[[], np.ndarray | None] = lambda: None
    beam_size: int = DEFAULT_BEAM_SIZE
    card: bytes = b""

    @classmethod
    def of(cls, model: Any, tokenizer: Tokenizer, like: Any = None, **facts: Any) -> "ModelInMemory":
        """What `facts` do not say is as in the run `like`, or else in the one that the model came from."""
        from keras_s2s.artifacts.run_folder import LEXICON, RunFolder

        run = RunFolder(like) if isinstance(like, str | os.PathLike) else like
        if run is not None and not isinstance(run, RunFolder):
            raise UserError(f"{named('like')} must be a RunFolder or its path, not {type(like).__name__}")
        run = run or getattr(model, "loaded_from", None)
        if run and isinstance(tokenizer, Tokenizer) and run.has_tokenizer(tokenizer):
            kept = {name: getattr(run, name) for name in _KEPT}
            if facts.get("target_lang") and len(directions_of(run)) > 1:
                kept |= vars(direction_into(run, facts.pop("target_lang")))
            # The weights may have changed, so the scores on the run's card do not describe them.
            kept["card"] = with_credits(b"", run.credits)
            if (run.path / LEXICON).exists():
                kept["load_lexicon"] = run.load_lexicon
            return cls(model, tokenizer, **kept | facts)
        trained = cls(model, tokenizer, **facts)
        if run and like:
            raise UserError(f"{named('like')} must have this tokenizer, but {run.path} has another")
        return trained

    def __post_init__(self) -> None:
        if not isinstance(self.tokenizer, Tokenizer):
            raise UserError(
                f"{named('tokenizer')} must be the Tokenizer that the model was trained with, from "
                f"`learn_tokenizer` or `Tokenizer.load`, not {type(self.tokenizer).__name__}"
            )
        require_range("max_tokens", self.max_tokens, 2)
        require_range("length_ratio", self.length_ratio, 1)
        require_tensorflow_backend()
        from keras_s2s.model.searchable import ready_to_search

        self._ready = ready_to_search(self.model, self.tokenizer.size)

    @property
    def path(self) -> Path:
        """What stands for it in messages."""
        return Path(self.model.name)

    def load_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    def load_model(self) -> Any:
        return self._ready
