"""The layers are written in TensorFlow ops, so Keras must run on TensorFlow."""

import os
import sys

from keras_s2s.errors import UserError


def chosen_backend() -> str:
    """Without importing Keras, which fails obscurely if the backend is not installed."""
    keras = sys.modules.get("keras")
    return keras.backend.backend() if keras else os.environ.get("KERAS_BACKEND") or "tensorflow"


def require_tensorflow_backend() -> None:
    if (backend := chosen_backend()) != "tensorflow":
        raise UserError(
            f"Keras is set to its {backend} backend, but this model's layers need TensorFlow; "
            "set KERAS_BACKEND=tensorflow before Keras is imported"
        )
