"""How a model from ids to logits behaves under `compile`, `fit`, `predict` and `export`."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_s2s.errors import UserError
from keras_s2s.tokens import PAD


def _on_ids(method: Callable[..., Any]) -> Callable[..., Any]:
    """Checks the inputs first, as an error inside a traced step would come out as AutoGraph's."""

    @functools.wraps(method)
    def checked(model: "TeacherForced", *args: Any, **kwargs: Any) -> Any:
        x = args[0] if args else kwargs.get("x")
        given = x.element_spec if isinstance(x, tf.data.Dataset) else x
        is_single = hasattr(given, "shape")
        while isinstance(given, tuple | list) and given:
            given = given[0]
        dtype = getattr(given, "dtype", None)
        is_text = isinstance(given, str | bytes) or dtype is tf.string or getattr(dtype, "kind", "i") in "OSU"
        # A subclass with a `call` of its own may take anything.
        if (is_single or is_text) and type(model).call is TeacherForced.call:
            raise UserError(
                "the model takes the ids (source_ids, target_inputs), which `make_dataset` makes "
                "from pairs; to translate, use Translator.from_model(model, tokenizer).translate(texts)"
            )
        return method(model, *args, **kwargs)

    return checked


class TeacherForced(keras.Model):
    """A subclass has `vocab_size`, `features` and `projection`."""

    __call__ = _on_ids(keras.Model.__call__)
    fit = _on_ids(keras.Model.fit)
    evaluate = _on_ids(keras.Model.evaluate)
    predict = _on_ids(keras.Model.predict)
    predict_on_batch = _on_ids(keras.Model.predict_on_batch)

    def _resolve_auto_jit_compile(self) -> bool:
        """On a GPU Keras would turn XLA on, which compiles each shape of batch anew and rules out cuDNN.

        Overriding `compile` instead would stop Keras from restoring the optimizer of a saved model.
        """
        return False

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        source_ids, target_inputs = inputs
        logits = self.projection()(self.features(source_ids, target_inputs, training=training))
        logits._keras_mask = tf.not_equal(target_inputs, PAD)
        return logits

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        return *(input_shape[1] if input_shape else (None, None)), self.vocab_size

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> dict[str, Any]:
        if tf.is_tensor(y) and y.shape.rank == 2:
            # Inputs that were cut from padded targets hold END, after which nothing is to be predicted.
            y_pred._keras_mask = tf.not_equal(y, PAD)
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> None:
        """Without an `input_signature`, this only points to `keras_s2s.export`."""
        if not kwargs.get("input_signature"):
            raise UserError(
                "`model.export` would leave out the tokenizer and the search; use keras_s2s.export(model, "
                f"tokenizer=tokenizer, format={'onnx' if format == 'onnx' else 'savedmodel'!r}, "
                f"output={str(filepath)!r}), and run the result with `Translator.load`"
            )
        super().export(filepath, format, *args, **kwargs)
