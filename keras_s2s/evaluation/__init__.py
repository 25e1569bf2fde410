"""Measuring a model and looking inside it. Nothing here needs TensorFlow; matplotlib loads only to draw."""

from keras_s2s.evaluation.analysis import quality_by_length
from keras_s2s.evaluation.attention_plot import plot_attention
from keras_s2s.evaluation.capacity import Capacity, context_capacity
from keras_s2s.evaluation.evaluator import Evaluation, evaluate
from keras_s2s.evaluation.report import write_report

__all__ = [
    "Capacity",
    "Evaluation",
    "context_capacity",
    "evaluate",
    "plot_attention",
    "quality_by_length",
    "write_report",
]
