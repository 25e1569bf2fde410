"""The report's charts, as SVG. They hold none of the user's text."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_s2s.evaluation.analysis import Accuracy, Band
from keras_s2s.evaluation.drawing import BLUE, ORANGE, encoded, figure

_SIZE = (5.6, 3.0)
# Positions that fewer of the references reach are mostly noise.
LEAST_SHARE = 0.05


def length_chart(bands: Sequence[Band]) -> bytes:
    with figure(*_SIZE) as drawn:
        axes = drawn.add_subplot()
        for metric, label, color in (("bleu", "BLEU", BLUE), ("chrf", "chrF", ORANGE)):
            places = [place for place, band in enumerate(bands) if band.has_bleu or metric != "bleu"]
            measures = [bands[place].measures[metric] for place in places]
            values = [measure.value for measure in measures]
            axes.plot(places, values, "o-", color=color, label=label, clip_on=False)
            low, high = np.reshape([measure.interval for measure in measures], (-1, 2)).T
            axes.fill_between(places, low, high, color=color, alpha=0.15, linewidth=0)
        axes.set_xticks(range(len(bands)), [band.label for band in bands])
        axes.set(xlabel="source length in tokens", ylim=(0, None))
        _add_grid_and_legend(axes)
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
        _add_grid_and_legend(axes)
        return encoded(drawn, "svg")


def _add_grid_and_legend(axes: Axes) -> None:
    axes.grid(True, axis="y")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2, borderaxespad=0)
