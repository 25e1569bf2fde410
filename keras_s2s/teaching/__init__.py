"""Turning plain text into pairs with a teacher. Only `distilling` needs TensorFlow."""

from keras_s2s.teaching.lessons import Taught, teach
from keras_s2s.teaching.teachers import Command

__all__ = ["Command", "Taught", "teach"]
