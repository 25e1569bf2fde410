"""What the Translator needs of a runtime. All ids are int32 arrays, right-padded with 0."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.errors import UserError, named
from keras_s2s.runtime.options import SearchOptions
from keras_s2s.tokenizer.pieces import Tokenizer


class SearchInputs(NamedTuple):
    source_ids: np.ndarray  # [B,S]
    prefix_ids: np.ndarray | None = None  # [B,P]
    term_ids: np.ndarray | None = None  # [B,C,L]
    uniform: np.ndarray | None = None  # [B,samples,T], the randomness of sampling


class Backend(Protocol):
    info: ModelInfo
    tokenizer: Tokenizer
    workers: int  # how many batches are best run side by side
    batch_beam: int = 10  # the beam that a full batch is meant for; a wider one takes fewer sentences

    def check(self, options: SearchOptions) -> None:
        """Refuse, by name, an option that this runtime cannot honour."""

    def search(self, batch: SearchInputs, options: SearchOptions) -> Sequence[np.ndarray]:
        """target_ids [B,K,T], then scores, log_probs and truncated [B,K]."""

    def score(self, source_ids: np.ndarray, target_ids: np.ndarray) -> Sequence[np.ndarray]:
        """log_probs and predictions [B,T+1], then attention [B,T+1,S]."""


def refuse_controls_that_need_keras(options: SearchOptions, info: ModelInfo) -> None:
    if asked := options.changed("sample", "coverage_penalty", "no_repeat_ngram"):
        raise UserError(
            f"the export {info.path} cannot honour {named(asked[0])}; use the run folder for that"
        )
    for name in ("max_output_tokens", "beam_margin"):
        if (value := getattr(options, name)) not in (None, getattr(info, name)):
            raise UserError(
                f"the export {info.path} cannot honour {named(name, value)}; "
                "export it again with that limit, or use the run folder"
            )


def constraint_arrays(batch: SearchInputs) -> dict[str, Any]:
    """The inputs of an export's constrained search, with nothing in place of what is not asked."""
    nothing = np.zeros((len(batch.source_ids), 1), np.int32)
    return {
        "prefix_ids": nothing if batch.prefix_ids is None else batch.prefix_ids,
        "term_ids": nothing[:, None] if batch.term_ids is None else batch.term_ids,
    }
