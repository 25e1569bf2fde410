"""Training. `run.py` sets a run up, `planning/` decides it, `loop.py` drives it, and `step.py` updates.

Importing this package does not import TensorFlow. For `model.fit`, see `loss.TranslationLoss`.
"""

from keras_s2s.trainer.run import train
from keras_s2s.trainer.state import TrainingResult

__all__ = ["TrainingResult", "train"]
