"""The look that all plots share. Only the functions that draw import this module, and so matplotlib."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f63b0", "#d9730d", "#6b7280"
_STYLE = {
    # Labels are users' text, in which $x$ is not a formula.
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "savefig.dpi": 150,
    "savefig.bbox": "tight",
    "svg.hashsalt": "keras-s2s",
}


@contextlib.contextmanager
def figure(width: float, height: float, **settings: Any) -> Iterator[Figure]:
    """A figure, in inches, that neither pyplot nor the user's matplotlibrc has any part in."""
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure((width, height), **settings)


def encoded(drawn: Figure, file_format: str) -> bytes:
    """Call it inside `figure`."""
    file = io.BytesIO()
    # Without a date, the same input gives the same bytes.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    drawn.savefig(file, format=file_format, metadata=undated)
    return file.getvalue()
