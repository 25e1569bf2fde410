"""Loads a SavedModel by TF Serving's steps. These programs run under TensorFlow 2.20, without keras-s2s."""

import base64
import importlib.util

import numpy as np
import tensorflow as tf
import tensorflow_text

assert tf.__version__.startswith("2.20.") and tensorflow_text.__version__.startswith("2.20.")
assert importlib.util.find_spec("keras_s2s") is None


class Servable:
    def __init__(self, folder):
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        # This restores the variables and runs the init op.
        self.signatures = tf.compat.v1.saved_model.loader.load(self.session, ["serve"], folder).signature_def

    def run(self, name, inputs):
        signature = self.signatures[name]
        assert inputs.keys() == set(signature.inputs)
        fetches = {key: tensor.name for key, tensor in signature.outputs.items()}
        return self.session.run(fetches, {signature.inputs[key].name: rows for key, rows in inputs.items()})

    def run_proto(self, request):
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        return self.run(request.model_spec.signature_name or "serving_default", inputs)

    def run_json(self, request):
        """A columnar REST request, in base64."""
        inputs = {
            key: np.array([base64.b64decode(row["b64"]) for row in rows], object)
            for key, rows in request["inputs"].items()
        }
        return {key: values.tolist() for key, values in self.run(request["signature_name"], inputs).items()}
