"""The SavedModel export, laid out as TF Serving wants it."""

from pathlib import Path

import tensorflow as tf

from keras_s2s.artifacts.export_folder import EXTRA_ASSETS, ExportOptions, describe, write_description
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.saved_model.serving_ops import check_ops
from keras_s2s.exporters.saved_model.signatures import serving_module
from keras_s2s.text.directions import with_every_tag

WARMUP = "tf_serving_warmup_requests"
_WARMUP_TEXTS = ["Warm up.", "A longer sentence, with 2 clauses."]


def write_saved_model(run: Trained, folder: Path, options: ExportOptions, draft: bool = False) -> None:
    """A `draft` can only translate, and only through `Translator`."""
    module, signatures = serving_module(run, options, draft)
    tf.saved_model.save(module, str(folder), signatures)
    check_ops(folder)
    write_description(folder, run, describe(run, options, "savedmodel"), EXTRA_ASSETS)
    with tf.io.TFRecordWriter(str(folder / EXTRA_ASSETS / WARMUP)) as warmup:
        for name, signature in signatures.items():
            for text in with_every_tag(run, _WARMUP_TEXTS):
                inputs = {
                    spec.name: [text if spec.name == "text" else "a"] for spec in signature.input_signature
                }
                warmup.write(_prediction_log(name, inputs))


def _prediction_log(signature: str, inputs: dict[str, list[str]]) -> bytes:
    """A `PredictionLog`, spelled out: the package that has the proto is too much to need for this."""
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for name, texts in inputs.items():
        request += _field(
            2, _field(1, name.encode()) + _field(2, tf.make_tensor_proto(texts).SerializeToString())
        )
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited protobuf field."""
    header, size = bytearray([number << 3 | 2]), len(payload)
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + payload
