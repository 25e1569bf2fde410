"""The report's charts, as SVG. They hold none of the user's text."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_s2s.evaluation.drawing import BLUE, ORANGE, encoded, figure
from keras_s2s.evaluation.exposure import Accuracy
from keras_s2s.evaluation.lengths import Band

_SIZE = (5.6, 3.0)
# Positions that fewer of the references reach are mostly noise.
LEAST_SHARE = 0.05


def draw_bands(axes: Axes, bands: Sequence[Band], metric: str, label: str, color: str) -> None:
    """A line through the bands' values, shaded by their 95% intervals."""
    places, measures = range(len(bands)), [band.measures[metric] for band in bands]
    axes.plot(places, [measure.value for measure in measures], "o-", color=color, label=label, clip_on=False)
    low, high = zip(*(measure.interval for measure in measures), strict=True)
    axes.fill_between(places, low, high, color=color, alpha=0.15, linewidth=0)
    axes.set_xticks(places, [band.label for band in bands])
    axes.grid(True, axis="y")


def length_chart(bands: Sequence[Band]) -> bytes:
    with figure(*_SIZE) as drawn:
        axes = drawn.add_subplot()
        draw_bands(axes, bands, "chrf", "chrF", ORANGE)
        draw_bands(axes, bands, "bleu", "BLEU", BLUE)
        axes.set(xlabel="source length in tokens", ylim=(0, None))
        _legend_above(axes)
        return encoded(drawn, "svg")


def exposure_chart(accuracy: Accuracy) -> bytes:
    shown = accuracy.references >= LEAST_SHARE * accuracy.references[0]
    with figure(*_SIZE) as drawn:
        axes = drawn.add_subplot()
        for right, label, color in (
            (accuracy.teacher_forced, "teacher forcing", BLUE),
            (accuracy.free_running, "free running", ORANGE),
        ):
            shares = (right / accuracy.references)[shown]
            axes.plot(np.arange(len(shares)) + 1, shares, ".-", color=color, label=label, clip_on=False)
        axes.set(xlabel="position in the reference", ylabel="tokens right", ylim=(0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(True, axis="y")
        _legend_above(axes)
        return encoded(drawn, "svg")


def _legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2, borderaxespad=0)
