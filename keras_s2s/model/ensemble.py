"""Several models that the search and the exports take for one."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import keras
import tensorflow as tf

from keras_s2s.model.base import TeacherForced
from keras_s2s.model.embedding import Projection
from keras_s2s.model.encoder import Runner, run_layer
from keras_s2s.model.seq2seq import Seq2Seq

# One entry for each member.
Each = tuple[Any, ...]


class Projections(NamedTuple):
    """The members' output layers, which are narrowed and added to as one `Projection` is."""

    table: Each
    bias: Each

    @classmethod
    def of(cls, heads: Sequence[Projection]) -> "Projections":
        return cls(*zip(*heads, strict=True))

    def heads(self) -> list[Projection]:
        return list(map(Projection, self.table, self.bias))

    def __call__(self, features: Each) -> tf.Tensor:
        pairs = zip(self.heads(), features, strict=True)
        return _log_mean_exp([tf.nn.log_softmax(head(own)) for head, own in pairs])

    def only(self, ids: tf.Tensor) -> "Projections":
        return self.of([head.only(ids) for head in self.heads()])

    def plus(self, offsets: Any) -> "Projections":
        return self.of([head.plus(offsets) for head in self.heads()])


@keras.saving.register_keras_serializable("keras_s2s")
class Ensemble(TeacherForced):
    """Gives each token the mean of its members' probabilities. Its methods are those of `Seq2Seq`.

    Args:
        members: Models that share a tokenizer. They may differ in all else.
        **kwargs: Passed to `keras.Model`.

    Example:
        >>> model = Ensemble([Seq2Seq(100, width=16), Seq2Seq(100, width=8, cell="lstm")])
        >>> model((tf.constant([[7, 8, 9]]), tf.constant([[2, 11]]))).shape
        TensorShape([1, 2, 100])
    """

    def __init__(self, members: Sequence[Seq2Seq], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        sizes = {member.vocab_size for member in members}
        if len(sizes) != 1:
            raise ValueError(f"an ensemble needs members with one vocabulary size, not {sorted(sizes)}")
        self.members, self.vocab_size = list(members), sizes.pop()
        self.built = True

    def features(self, source_ids: tf.Tensor, target_inputs: tf.Tensor, training: bool = False) -> Each:
        return tuple(one.features(source_ids, target_inputs, training=training) for one in self.members)

    def projection(self) -> Projections:
        return Projections.of([member.projection() for member in self.members])

    def force(
        self, source_ids: tf.Tensor, target_inputs: tf.Tensor, run: Runner = run_layer
    ) -> tuple[Each, tf.Tensor]:
        forced = (member.force(source_ids, target_inputs, run) for member in self.members)
        features, weights = zip(*forced, strict=True)
        return features, self._mean_attention(weights)

    def encode(self, source_ids: tf.Tensor, run: Runner = run_layer) -> tuple[Each, Each]:
        memories, states = zip(*(member.encode(source_ids, run) for member in self.members), strict=True)
        return memories, states

    def step(
        self, tokens: tf.Tensor, state: Each, memory: Each, head: Projections | None = None
    ) -> tuple[tf.Tensor, Each, tf.Tensor]:
        given = zip(self.members, state, memory, (head or self.projection()).heads(), strict=True)
        log_probs, advanced, weights = zip(*(one.step(tokens, *own) for one, *own in given), strict=True)
        return _log_mean_exp(log_probs), advanced, self._mean_attention(weights)

    def _mean_attention(self, weights: Each) -> tf.Tensor:
        pairs = zip(self.members, weights, strict=True)
        attending = [own for member, own in pairs if member.decoder.attention != "none"]
        return _mean([tf.cast(own, tf.float32) for own in attending or weights])

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "members": keras.saving.serialize_keras_object(list(self.members))}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


def _mean(values: Sequence[tf.Tensor]) -> tf.Tensor:
    return functools.reduce(tf.add, values) / len(values)


def _log_mean_exp(log_probs: Sequence[tf.Tensor]) -> tf.Tensor:
    # Relative to the greatest, so that a banned token's mean is not log 0.
    peak = functools.reduce(tf.maximum, log_probs)
    return peak + tf.math.log(_mean([tf.exp(own - peak) for own in log_probs]))
