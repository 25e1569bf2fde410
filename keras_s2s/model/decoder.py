"""The recurrent decoder."""

from typing import Any, Self

import keras
import tensorflow as tf

from keras_s2s.model.attention import KINDS, Attention, Memory
from keras_s2s.model.basics import Linear, ResidualNorm, Shape, require_choice
from keras_s2s.model.encoder import Runner
from keras_s2s.model.recurrence import Recurrent

State = tuple[tf.Tensor, ...]  # one tensor a recurrent layer


@keras.saving.register_keras_serializable("keras_s2s")
class Decoder(keras.layers.Layer):
    """Recurrent layer, attention, further recurrent layers; each residual and normalised.

    Maps target vectors [B,T,D] and the encoder's two results to features [B,T,width] and attention weights
    [B,T,S]. Nothing is fed back from a later layer, so under teacher forcing each runs over the whole
    sequence at once. With `attention="none"` the context is all it sees, and the weights are 0.

    Args:
        width: The size of each state, and of the features.
        depth: The number of recurrent layers. Attention follows the first.
        cell: "gru", "lstm", or "rnn" for a plain tanh cell.
        attention: A kind of `Attention`, "none", or an `Attention` layer.
        heads: The number of heads of "scaled" attention. A layer has its own.
        dropout: The share of each layer's output that is dropped in training.
        **kwargs: Passed to `keras.layers.Layer`.

    Example:
        >>> from keras_s2s import Encoder
        >>> states, context = Encoder(width=8)(tf.ones([1, 5, 8]))
        >>> features, weights = Decoder(width=8)(tf.ones([1, 3, 8]), states, context)
        >>> features.shape, weights.shape
        (TensorShape([1, 3, 8]), TensorShape([1, 3, 5]))
    """

    def __init__(
        self,
        width: int = 256,
        depth: int = 2,
        cell: str = "gru",
        attention: str | Attention = "scaled",
        heads: int = 4,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if depth < 1:
            raise ValueError(f"a decoder needs a depth of at least 1, not {depth}")
        self.width, self.depth, self.cell, self.heads, self.dropout = width, depth, cell, heads, dropout
        self._was_given_layer = isinstance(attention, Attention)
        kind = attention.kind if isinstance(attention, Attention) else attention
        self.attention = require_choice("attention", kind, (*KINDS, "none"))
        self.supports_masking = True
        policy = self.dtype_policy
        self.bridge = Linear(depth * width, name="bridge", dtype=policy)
        self.recurrent = [Recurrent(width, cell, name=f"recurrent_{i}", dtype=policy) for i in range(depth)]
        self.norms = [ResidualNorm(dropout, name=f"norm_{i}", dtype=policy) for i in range(depth)]
        if attention != "none":
            if not isinstance(attention, Attention):
                attention = Attention(attention, heads, name="attention", dtype=policy)
            for part in attention._flatten_layers():
                part.dtype_policy = policy
            self.attender = attention
            self.attention_norm = ResidualNorm(dropout, name="attention_norm", dtype=policy)

    def build(self, inputs_shape: Shape, states_shape: Shape, context_shape: Shape) -> None:
        inner = (None, None, self.width)
        self.bridge.build(context_shape)
        for index, (layer, norm) in enumerate(zip(self.recurrent, self.norms, strict=True)):
            layer.build(inner if index else inputs_shape)
            norm.build(inner)
        if self.attention != "none":
            if not self.attender.built:
                self.attender.build(inner, states_shape)
            self.attention_norm.build(inner)

    def call(
        self,
        inputs: tf.Tensor,
        states: tf.Tensor,
        context: tf.Tensor,
        states_mask: tf.Tensor | None = None,
        training: bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        memory, state = self.start(states, context, states_mask)
        return self.decode(
            inputs, state, memory, lambda layer, *given: layer(*given, training=training), training
        )

    def start(self, states: tf.Tensor, context: tf.Tensor, mask: tf.Tensor | None) -> tuple[Memory, State]:
        """What every step reads, and the state [B,...] of each layer before the first."""
        parts = tf.split(tf.tanh(self.bridge(context)), self.depth, axis=1)
        initial = tuple(layer.first_state(part) for layer, part in zip(self.recurrent, parts, strict=True))
        if self.attention != "none":
            return self.attender.remember(states, mask), initial
        nothing = tf.zeros_like(states[..., 0])[:, None, None]
        return Memory(nothing, nothing, nothing), initial

    def step(self, inputs: tf.Tensor, state: State, memory: Memory) -> tuple[tf.Tensor, State, tf.Tensor]:
        """Advance K hypotheses a sentence: inputs [B,K,D] and state [B,K,...], to features [B,K,width]."""
        advanced = []

        def run(layer: Recurrent, features: tf.Tensor, before: tf.Tensor) -> tf.Tensor:
            advanced.append(layer.step(features, before))
            return layer.state_parts(advanced[-1])[0]

        features, weights = self.decode(inputs, state, memory, run)
        return features, tuple(advanced), weights

    def decode(
        self, inputs: tf.Tensor, state: State, memory: Memory, run: Runner, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        features = self.norms[0](inputs, run(self.recurrent[0], inputs, state[0]), training=training)
        if self.attention == "none":
            weights = tf.zeros_like(features[..., :1]) + memory.bias[:, 0]
        else:
            context, weights = self.attender.attend(features, memory)
            features = self.attention_norm(features, context, training=training)
        for index in range(1, self.depth):
            update = run(self.recurrent[index], features, state[index])
            features = self.norms[index](features, update, training=training)
        return features, weights

    def compute_output_shape(
        self, inputs_shape: Shape, states_shape: Shape, context_shape: Shape
    ) -> tuple[Shape, Shape]:
        return (*inputs_shape[:2], self.width), (*inputs_shape[:2], states_shape[1])

    def compute_mask(self, inputs: tf.Tensor, previous_mask: tf.Tensor | None) -> list[tf.Tensor | None]:
        return [previous_mask, previous_mask]

    def get_config(self) -> dict[str, Any]:
        config = {name: getattr(self, name) for name in ("width", "depth", "cell", "heads", "dropout")}
        attention = self.attender if self._was_given_layer else self.attention
        return {**super().get_config(), **config, "attention": keras.saving.serialize_keras_object(attention)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))
