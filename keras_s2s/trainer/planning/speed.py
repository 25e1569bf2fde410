"""Measure how fast this machine trains, by timing a GRU's gradient for a second."""

import statistics
import time
from dataclasses import replace

import keras
import tensorflow as tf

from keras_s2s.model import Recurrent
from keras_s2s.model.training_ops import forgetting_custom_gradients
from keras_s2s.trainer.planning.hardware import Hardware

_WIDTH, _LENGTH, _CPU_ROWS, _GPU_ROWS = 256, 16, 64, 512
_SECONDS, _FEWEST_ROUNDS = 0.7, 3
# A whole run also pads its batches, attends, and updates the weights.
_SHARE_REACHED = 0.7


def measured(hardware: Hardware, precision: str) -> Hardware:
    """With the speed of one device that has every lane at work. Other programs' load shows in it."""
    if precision == "auto":
        precision = "bfloat16" if hardware.bfloat16 else "float32"
    layer = Recurrent(_WIDTH, dtype=precision if precision == "float32" else f"mixed_{precision}")
    layer.build((None, None, _WIDTH))
    rows = _GPU_ROWS if hardware.gpu else _CPU_ROWS
    # Each lane has its own, or TensorFlow would do the work once.
    batches = [tf.fill([rows, _LENGTH, _WIDTH], 0.1 + lane) for lane in range(hardware.lanes)]

    def gradients(batches: list[tf.Tensor]) -> tf.Tensor:
        weights = [tf.convert_to_tensor(weight.value) for weight in layer.trainable_weights]
        with (
            keras.StatelessScope(zip(layer.trainable_weights, weights, strict=True)),
            tf.GradientTape() as tape,
        ):
            tape.watch([batches, weights])
            states = [layer(batch, training=True) for batch in batches]
        return tf.linalg.global_norm(tf.nest.flatten(tape.gradient(states, [batches, weights])))

    with forgetting_custom_gradients():
        run = tf.function(gradients, autograph=False).get_concrete_function(batches)
    run(batches)
    seconds: list[float] = []
    while sum(seconds) < _SECONDS or len(seconds) < _FEWEST_ROUNDS:
        began = time.perf_counter()
        float(run(batches))
        seconds.append(time.perf_counter() - began)
    # A weight costs two operations a token forwards, and four backwards.
    operations = 6 * layer.count_params() * rows * _LENGTH * len(batches)
    return replace(hardware, speed=_SHARE_REACHED * operations / statistics.median(seconds))
