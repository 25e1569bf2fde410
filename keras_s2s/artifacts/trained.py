"""A trained model with all that translating and exporting need, from a run folder or from memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Union

import numpy as np

from keras_s2s.errors import UserError, named, require_range
from keras_s2s.keras_backend import require_tensorflow_backend
from keras_s2s.limits import DEFAULT_BEAM_SIZE
from keras_s2s.text.conventions import Conventions
from keras_s2s.tokenizer.pieces import Tokenizer

if TYPE_CHECKING:
    from keras_s2s.artifacts.run_folder import RunFolder

# What the Keras backend and the exporters read. The two offer the same names.
Trained = Union["RunFolder", "ModelInMemory"]


class ModelFacts(TypedDict, total=False):
    """What a run folder records and a model object does not. `Translator.from_model` explains them."""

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
    lexicon: np.ndarray | None = None
    beam_size: int = DEFAULT_BEAM_SIZE
    card: bytes = b""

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

    def load_lexicon(self) -> np.ndarray | None:
        return self.lexicon
