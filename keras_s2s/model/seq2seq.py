"""The whole model."""

from typing import Any

import keras
import tensorflow as tf

from keras_s2s.model.attention import Memory
from keras_s2s.model.decoder import Decoder, State
from keras_s2s.model.embedding import Projection, TiedEmbedding
from keras_s2s.model.encoder import Encoder, Runner, run_layer
from keras_s2s.model.training_ops import Dropout
from keras_s2s.tokens import PAD


@keras.saving.register_keras_serializable("keras_s2s")
class Seq2Seq(keras.Model):
    """Maps `(source_ids [B,S], target_inputs [B,T])`, right-padded with 0, to logits [B,T,vocab_size].

    `target_inputs` is the target shifted right behind START. A search uses `encode` and `step` instead.
    """

    def __init__(
        self,
        vocab_size: int,
        width: int = 256,
        encoder_layers: int = 1,
        decoder_layers: int = 2,
        bidirectional: bool = True,
        cell: str = "gru",
        attention: str = "scaled",
        heads: int = 4,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocab_size = vocab_size
        policy = self.dtype_policy
        self.embedding = TiedEmbedding(vocab_size, width, name="embedding", dtype=policy)
        self.dropout = Dropout(dropout, name="dropout", dtype=policy)
        self.encoder = Encoder(
            width, encoder_layers, bidirectional, cell, dropout, name="encoder", dtype=policy
        )
        self.decoder = Decoder(
            width, decoder_layers, cell, attention, heads, dropout, name="decoder", dtype=policy
        )
        # Every shape is known, so the weights exist before the first call.
        self.build(None)

    def build(self, input_shape: Any) -> None:
        if not self.encoder.built:
            sequence = (None, None, self.encoder.width)
            self.encoder.build(sequence)
            self.decoder.build(sequence, sequence, (None, self.encoder.context_width))

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.projection()(self.features(*inputs, training=training))

    def projection(self) -> Projection:
        """The output layer."""
        return Projection(*map(tf.convert_to_tensor, (self.embedding.table, self.embedding.bias)))

    def features(self, source_ids: tf.Tensor, target_inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        """What the output projection reads, [B,T,W]."""
        mask = tf.not_equal(source_ids, PAD)
        states, context = self.encoder(self._embed(source_ids, training), mask=mask, training=training)
        targets = self._embed(target_inputs, training)
        return self.decoder(targets, states, context, states_mask=mask, training=training)[0]

    def force(
        self, source_ids: tf.Tensor, target_inputs: tf.Tensor, run: Runner = run_layer
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Teacher forcing outside training: features [B,T,W] and attention weights [B,T,S]."""
        memory, state = self.encode(source_ids, run)
        first = tuple(tf.squeeze(layer, 1) for layer in state)
        return self.decoder.decode(self.embedding(target_inputs), first, memory, run)

    def encode(self, source_ids: tf.Tensor, run: Runner = run_layer) -> tuple[Memory, State]:
        """The memory, and the decoder's first state for one hypothesis a sentence."""
        mask = tf.not_equal(source_ids, PAD)
        states, context = self.encoder.encode(self.embedding(source_ids), mask, run)
        memory, state = self.decoder.start(states, context, mask)
        return memory, tuple(tf.expand_dims(layer, 1) for layer in state)

    def step(
        self, tokens: tf.Tensor, state: State, memory: Memory, head: Projection | None = None
    ) -> tuple[tf.Tensor, State, tf.Tensor]:
        """From the last tokens [B,K]: log-probabilities [B,K,V], the next state, and attention [B,K,S]."""
        features, state, weights = self.decoder.step(self.embedding(tokens), state, memory)
        return tf.nn.log_softmax((self.projection() if head is None else head)(features)), state, weights

    def _embed(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        return self.dropout(self.embedding(tf.cast(ids, tf.int32)), training=training)

    def get_config(self) -> dict[str, Any]:
        encoder, decoder = self.encoder, self.decoder
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
            "vocab_size": self.vocab_size,
            "width": encoder.width,
            "encoder_layers": encoder.depth,
            "decoder_layers": decoder.depth,
            "bidirectional": encoder.bidirectional,
            "cell": encoder.cell,
            "attention": decoder.attention,
            "heads": decoder.heads,
            "dropout": decoder.dropout,
        }
