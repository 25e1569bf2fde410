"""The whole model."""

from collections.abc import Callable
from typing import Any, Self

import keras
import tensorflow as tf

from keras_s2s.model.attention import Attention, Memory
from keras_s2s.model.base import TeacherForced
from keras_s2s.model.basics import FeedForward
from keras_s2s.model.copying import Copier
from keras_s2s.model.decoder import Decoder, State
from keras_s2s.model.embedding import Projection, TiedEmbedding
from keras_s2s.model.encoder import Encoder, Runner, run_layer
from keras_s2s.model.training_ops import Dropout
from keras_s2s.tokens import PAD

# The three tensors of the attention's `Memory`, then those of the copier's, if there is one.
Memories = tuple[tf.Tensor, ...]


@keras.saving.register_keras_serializable("keras_s2s")
class Seq2Seq(TeacherForced):
    """Maps `(source_ids [B,S], target_inputs [B,T])`, right-padded with 0, to logits [B,T,vocab_size].

    `target_inputs` is the target shifted right behind START. A search uses `encode` and `step` instead.

    Args:
        vocab_size: the tokenizer's size.
        width: the size of the embeddings and of every state.
        encoder_layers: how many recurrent layers read the source.
        decoder_layers: how many write the target. Attention follows the first.
        bidirectional: whether the encoder also reads backwards.
        cell: "gru", "lstm", or "rnn" for a plain tanh cell.
        attention: "scaled", "dot", "additive", "none", or an `Attention` layer, such as a subclass's.
        heads: how many heads scaled attention has.
        dropout: the share of activations dropped in training.
        copy: whether the decoder can copy pieces of the source. `train` turns it on.
        encoder_units: the size of each direction's state in a bidirectional encoder, by default `width`.
        lexical: whether what copies a piece also maps it to its likely translations. It needs `copy`. The
            attention weights that the model returns are then that layer's, and not the decoder's.
        feed_forward: whether a gated dense layer comes before the output projection.

    Example:
        >>> model = Seq2Seq(vocab_size=100, width=16)
        >>> model((tf.constant([[7, 8, 9]]), tf.constant([[2, 11]]))).shape
        TensorShape([1, 2, 100])
    """

    def __init__(
        self,
        vocab_size: int,
        width: int = 256,
        encoder_layers: int = 1,
        decoder_layers: int = 2,
        bidirectional: bool = True,
        cell: str = "gru",
        attention: str | Attention = "scaled",
        heads: int = 4,
        dropout: float = 0.1,
        copy: bool = False,
        encoder_units: int | None = None,
        lexical: bool = False,
        feed_forward: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocab_size = vocab_size
        policy = self.dtype_policy
        self.embedding = TiedEmbedding(vocab_size, width, name="embedding", dtype=policy)
        self.dropout = Dropout(dropout, name="dropout", dtype=policy)
        self.encoder = Encoder(
            width, encoder_layers, bidirectional, cell, dropout, encoder_units, name="encoder", dtype=policy
        )
        self.decoder = Decoder(
            width, decoder_layers, cell, attention, heads, dropout, name="decoder", dtype=policy
        )
        self.copier = Copier(width, lexical, name="copier", dtype=policy) if copy else None
        self.readout = FeedForward(width, dropout, name="readout", dtype=policy) if feed_forward else None
        # Every shape is known, so the weights exist before the first call.
        self.build(None)

    def build(self, input_shape: Any) -> None:
        if not self.encoder.built:
            sequence = (None, None, self.encoder.width)
            self.encoder.build(sequence)
            self.decoder.build(sequence, sequence, (None, self.encoder.context_width))
            # These have their weights already, but `summary` needs to be told what each reads.
            self.embedding.build((None, None))
            same_shape: list[Any] = [self.dropout, self.copier, self.readout]
            for layer in filter(None, same_shape):
                layer.build(sequence)

    def projection(self) -> Projection:
        """The output layer."""
        return Projection(*map(tf.convert_to_tensor, (self.embedding.table, self.embedding.bias)))

    def features(self, source_ids: tf.Tensor, target_inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        """What the output projection reads, [B,T,W]."""
        mask = tf.not_equal(source_ids, PAD)
        sources, targets = (self.embedding(tf.cast(ids, tf.int32)) for ids in (source_ids, target_inputs))
        states, context = self.encoder(self.dropout(sources, training=training), mask=mask, training=training)
        targets = self.dropout(targets, training=training)
        features, weights = self.decoder(targets, states, context, states_mask=mask, training=training)
        return self._completed(features, weights, self._copyable(states, sources, mask), training)[0]

    def force(
        self, source_ids: tf.Tensor, target_inputs: tf.Tensor, run: Runner = run_layer
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Teacher forcing outside training: features [B,T,W] and attention weights [B,T,S]."""
        memory, state = self.encode(source_ids, run)
        first = tuple(tf.squeeze(layer, 1) for layer in state)
        features, weights = self.decoder.decode(
            self.embedding(target_inputs), first, Memory(*memory[:3]), run
        )
        return self._completed(features, weights, memory[3:])

    def encode(self, source_ids: tf.Tensor, run: Runner = run_layer) -> tuple[Memories, State]:
        """What every step reads, and the decoder's first state for one hypothesis a sentence."""
        mask, sources = tf.not_equal(source_ids, PAD), self.embedding(source_ids)
        states, context = self.encoder.encode(sources, mask, run)
        memory, state = self.decoder.start(states, context, mask)
        copyable = self._copyable(states, sources, mask)
        return (*memory, *copyable) if copyable else memory, tuple(
            tf.expand_dims(layer, 1) for layer in state
        )

    def step(
        self,
        tokens: tf.Tensor,
        state: State,
        memory: Memories,
        head: Projection | Callable[[tf.Tensor], tf.Tensor] | None = None,
    ) -> tuple[tf.Tensor, State, tf.Tensor]:
        """From the last tokens [B,K]: log-probabilities [B,K,V], the next state, and attention [B,K,S].

        A search passes its own `head`, to ban some tokens or to score only a shortlist.
        """
        features, state, weights = self.decoder.step(self.embedding(tokens), state, Memory(*memory[:3]))
        features, weights = self._completed(features, weights, memory[3:])
        return tf.nn.log_softmax((head or self.projection())(features)), state, weights

    def _copyable(self, states: tf.Tensor, sources: tf.Tensor, mask: tf.Tensor) -> Memories:
        return () if self.copier is None else self.copier.remember(states, sources, mask)

    def _completed(
        self, features: tf.Tensor, weights: tf.Tensor, copyable: Memories, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From the decoder's results to the last features, and the attention that aligns the words."""
        if self.copier is not None:
            features, copied = self.copier.add_to(features, Memory(*copyable))
            # The lexical shortcut picks the word to translate. Beside it, the decoder's heads lag by a word.
            weights = weights if self.copier.to_target is None else copied
        return features if self.readout is None else self.readout(features, training=training), weights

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
            "attention": decoder.get_config()["attention"],
            "heads": decoder.heads,
            "dropout": decoder.dropout,
            "copy": self.copier is not None,
            "encoder_units": encoder.units,
            "lexical": self.copier is not None and self.copier.to_target is not None,
            "feed_forward": self.readout is not None,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))
