"""What a model of the user's own must offer to be searched and exported, and how it is then run."""

from typing import Any, NamedTuple, Protocol

import keras
import tensorflow as tf

from keras_s2s.errors import UserError
from keras_s2s.model.ensemble import Ensemble
from keras_s2s.model.recurrence import Runner, running_layers_by
from keras_s2s.model.seq2seq import Seq2Seq
from keras_s2s.tokens import END, PAD, START


class Searchable(Protocol):
    """A Keras model or layer with these two methods gets the whole search and both exports.

    Both are traced by `tf.function` without AutoGraph, with B, S and K unknown. `memory` and `state` may each
    be a tensor, or tuples, lists and dicts of tensors. `Seq2Seq` is such a model.

    Example:
        >>> from keras_s2s import RunFolder, Translator
        >>> class Sharper(keras.Model):
        ...     def __init__(self, inner):
        ...         super().__init__()
        ...         self.inner = inner
        ...     def encode(self, source_ids):
        ...         return self.inner.encode(source_ids)
        ...     def step(self, tokens, state, memory):
        ...         log_probs, state, attention = self.inner.step(tokens, state, memory)
        ...         return 2 * log_probs, state, attention
        >>> run = RunFolder("runs/a")
        >>> Translator.from_model(Sharper(run.load_model()), run.load_tokenizer()).translate(["the cat."])
        ['le chat.']
    """

    def encode(self, source_ids: tf.Tensor) -> tuple[Any, Any]:
        """From int32 [B,S], right-padded with 0: the memory [B,...] and the first state [B,1,...].

        A sentence's hypotheses share its memory, and each has a state of its own.
        """

    def step(self, tokens: tf.Tensor, state: Any, memory: Any) -> tuple[Any, ...]:
        """From each hypothesis's last token [B,K], START at first: logits [B,K,V] and its state [B,K,...].

        Attention weights [B,K,S] may follow as a third result.
        """


class _Offsets(NamedTuple):
    """The output layer of a model whose step already gives logits."""

    bias: Any = 0.0

    def __call__(self, logits: tf.Tensor) -> tf.Tensor:
        return logits + self.bias

    def plus(self, offsets: Any) -> "_Offsets":
        return _Offsets(self.bias + offsets)


class Stepwise:
    """Runs a `Searchable` through the methods that `Inference` calls on a `Seq2Seq`."""

    def __init__(self, model: Any, vocab_size: int) -> None:
        self._model, self.vocab_size, self.name = model, vocab_size, model.name
        self.weights = model.weights

    def projection(self) -> Any:
        return _Offsets()

    def encode(self, source_ids: tf.Tensor, run: Runner) -> tuple[Any, Any]:
        with running_layers_by(run):
            memory, state = self._model.encode(source_ids)
        no_attention = tf.zeros_like(source_ids, tf.float32)[:, None]  # [B,1,S]
        return (memory, no_attention), state

    def step(self, tokens: tf.Tensor, state: Any, memory: Any, head: Any) -> tuple[tf.Tensor, Any, tf.Tensor]:
        own_memory, no_attention = memory
        logits, advanced, *attention = self._model.step(tokens, state, own_memory)
        logits = tf.cast(logits, tf.float32)
        # A reshape can lose sizes that the search's loop needs to know.
        logits.set_shape([None, None, self.vocab_size])
        parts = tf.nest.flatten(advanced)
        for part, before in zip(parts, tf.nest.flatten(state), strict=True):
            part.set_shape([None, None, *before.shape[2:]])
        weights = attention[0] if attention else no_attention + tf.zeros_like(logits[:, :, :1])
        return tf.nn.log_softmax(head(logits)), tf.nest.pack_sequence_as(state, parts), weights

    def force(self, source_ids: tf.Tensor, inputs: tf.Tensor, run: Runner) -> tuple[tf.Tensor, tf.Tensor]:
        """Logits [B,T,V] and attention [B,T,S] under teacher forcing, a step at a time. T is at least 1."""
        memory, first = self.encode(source_ids, run)
        length = tf.shape(inputs)[1]

        def body(time: tf.Tensor, state: Any, arrays: list[tf.TensorArray]) -> tuple[Any, ...]:
            tokens = tf.gather(inputs, [time], axis=1)
            logits, state, attention = self.step(tokens, state, memory, _Offsets())
            rows = (tf.cast(tf.squeeze(one, 1), tf.float32) for one in (logits, attention))
            return time + 1, state, [array.write(time, row) for array, row in zip(arrays, rows, strict=True)]

        arrays = [tf.TensorArray(tf.float32, length, element_shape=[None, None]) for _ in range(2)]
        shapes = tf.nest.map_structure(lambda part: tf.TensorShape([None, None, *part.shape[2:]]), first)
        *_, arrays = tf.while_loop(
            lambda time, *_: time < length,
            body,
            (0, first, arrays),
            (tf.TensorShape([]), shapes, [tf.TensorShape(None)] * 2),
        )
        logits, attention = (tf.transpose(array.stack(), [1, 0, 2]) for array in arrays)
        return logits, attention


def ready_to_search(model: Any, vocab_size: int) -> Seq2Seq | Ensemble | Stepwise:
    """The model as `Inference` takes it, after a trial, which also makes any weights that it still lacks."""
    if not isinstance(model, keras.Layer) or not (hasattr(model, "encode") and hasattr(model, "step")):
        raise UserError(
            f"a {type(model).__name__} cannot be searched: give a Seq2Seq, or a Keras model with the methods "
            "`encode` and `step` of keras_s2s.model.Searchable"
        )
    _try_a_step(model, vocab_size)
    return model if _is_stock(model) else Stepwise(model, vocab_size)


def _is_stock(model: Any) -> bool:
    """A subclass that changes either method would not agree with the whole-sequence pass that it inherits."""
    base, members = (Ensemble, model.members) if isinstance(model, Ensemble) else (Seq2Seq, [])
    inherits = all(getattr(type(model), name, None) is getattr(base, name) for name in ("encode", "step"))
    return inherits and all(map(_is_stock, members))


def _try_a_step(model: Any, vocab_size: int) -> None:
    source_ids = tf.constant([[END + 1] * 4, [END + 1, PAD, PAD, PAD]])
    (batch, length), beam = source_ids.shape, 3

    def require(values: Any, start: list[int], what: str, form: str) -> None:
        for part in tf.nest.flatten(values):
            if not tf.is_tensor(part) or part.shape.as_list()[: len(start)] != start:
                raise UserError(
                    f"{what} must have the shape {form}, but for B={batch}, K={beam} and S={length} it is "
                    f"{part.shape.as_list() if tf.is_tensor(part) else type(part).__name__}"
                )

    encoded = model.encode(source_ids)
    if not isinstance(encoded, tuple | list) or len(encoded) != 2:
        raise UserError("`encode` must return (memory, state)")
    memory, state = encoded
    require(memory, [batch], "the memory that `encode` returns", "[B,...]")
    require(state, [batch, 1], "the state that `encode` returns", "[B,1,...]")
    state = tf.nest.map_structure(lambda part: tf.repeat(part, beam, axis=1), state)
    stepped = model.step(tf.fill([batch, beam], START), state, memory)
    if not isinstance(stepped, tuple | list) or len(stepped) not in (2, 3):
        raise UserError("`step` must return (logits, state) or (logits, state, attention)")
    logits, advanced, *attention = stepped
    require(logits, [batch, beam], "the logits that `step` returns", "[B,K,V]")
    require(advanced, [batch, beam], "the state that `step` returns", "[B,K,...]")
    require(attention, [batch, beam, length], "the attention that `step` returns", "[B,K,S]")
    if len(tf.nest.flatten(advanced)) != len(tf.nest.flatten(state)):
        raise UserError("`step` must return a state with the same parts as the one that it is given")
    if logits.shape[2:] != [vocab_size]:
        raise UserError(
            f"the model scores {logits.shape[-1]} pieces but the tokenizer has {vocab_size}; "
            "give the tokenizer that it was trained with"
        )
