"""The attention heat map: labels that people can read in place of pieces, and the picture."""

import logging
import math
import os
import re
import unicodedata
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keras_s2s.artifacts.files import write_whole
from keras_s2s.errors import UserError
from keras_s2s.runtime import AttentionMap

_BYTE = re.compile("<0x([0-9A-F]{2})>")
_WORD_START = "\u2581"
_LONGEST_CHARACTER = 4
if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

FORMATS = ("png", "svg", "pdf")
MAX_LABELS = 400
_CELL_INCHES = 0.32
_LONGEST_SIDE_INCHES = 30


class AxisLabel(NamedTuple):
    text: str
    starts_word: bool

    @property
    def stays_upright(self) -> bool:
        """Above a column. One character fits, and Chinese, Japanese and Korean can be written downwards."""
        return len(self.text) == 1 or all(unicodedata.east_asian_width(sign) in "WF" for sign in self.text)


class LabelledMap(NamedTuple):
    sources: list[AxisLabel]
    targets: list[AxisLabel]
    weights: np.ndarray  # [targets, sources]

    @property
    def darkest(self) -> float:
        """The top of the colour scale. A mean over heads seldom nears 1, and would be pale on a fixed one."""
        return max(0.3, math.ceil(round(10 * self.weights.max(), 3)) / 10)


def labelled(attention: AttentionMap) -> LabelledMap:
    """Bytes are joined into their character. Its columns add up and its rows average, so a row sums to 1."""
    sources, columns = _labels(attention.source_pieces)
    targets, rows = _labels(attention.target_pieces)
    weights = np.zeros((len(targets), len(sources)))
    np.add.at(weights, (rows[:, None], columns), attention.weights)
    return LabelledMap(sources, targets, weights / np.bincount(rows)[:, None])


def _labels(pieces: list[str]) -> tuple[list[AxisLabel], np.ndarray]:
    """The labels, and for each piece the index of its own."""
    labels: list[AxisLabel] = []
    owners: list[int] = []
    while len(owners) < len(pieces):
        text, count = _spelling(pieces[len(owners) :][:_LONGEST_CHARACTER])
        owners += [len(labels)] * count
        labels.append(AxisLabel(_visible(text.removeprefix(_WORD_START)), text.startswith(_WORD_START)))
    return labels, np.array(owners, int)


def _spelling(pieces: list[str]) -> tuple[str, int]:
    """The text at the start of `pieces`, and how many of them spell it."""
    spelled = b""
    for piece in pieces:
        if not (byte := _BYTE.fullmatch(piece)):
            break
        spelled += bytes.fromhex(byte[1])
        if text := spelled.decode(errors="ignore"):
            if text.encode() == spelled:
                return text, len(spelled)
            break
    return (f"0x{spelled[0]:02X}" if spelled else pieces[0]), 1


def _visible(text: str) -> str:
    if not text.strip():
        return "␣"
    if all(unicodedata.category(character) in ("Cc", "Cf") for character in text):
        return " ".join(f"U+{ord(character):04X}" for character in text)
    # An accent or vowel sign that has lost its letter needs something to sit on.
    return f"◌{text}" if unicodedata.category(text[0]).startswith("M") else text


def plot_attention(attention_map: AttentionMap, path: str | os.PathLike[str]) -> None:
    """Draw a hypothesis's `attention` to a PNG, SVG or PDF file: source across, translation down.

    Args:
        attention_map: From a translation made with `attention=True`.
        path: The file to write. Its ending chooses the format.

    Example:
        >>> from keras_s2s import Translator
        >>> [found] = Translator.load("exports/a").translate_detailed(["the cat."], attention=True)
        >>> plot_attention(found.hypotheses[0].attention, "attention.svg")
    """
    write_whole(Path(path), render_attention(attention_map, format_of(path)))


def format_of(path: str | os.PathLike[str]) -> str:
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in FORMATS:
        raise UserError(f"cannot tell a picture format from the name {path}; end it in .png, .svg or .pdf")
    return file_format


def render_attention(attention_map: AttentionMap | None, file_format: str) -> bytes:
    from keras_s2s.evaluation import drawing

    shown = _plottable(attention_map)
    families = drawing.families_for("".join(label.text for label in shown.sources + shown.targets))
    cell = min(_CELL_INCHES, _LONGEST_SIDE_INCHES / max(shown.weights.shape))
    height, width = (cell * count for count in shown.weights.shape)
    with drawing.figure(width, height) as figure, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        _draw(figure, shown, families, font_size=min(11, 56 * cell))
        picture = drawing.encoded(figure, file_format)
    codes = re.findall(r"Glyph (\d+) .*missing", "\n".join(str(warning.message) for warning in caught))
    if missing := sorted({chr(int(code)) for code in codes}):
        logger.warning(
            "no installed font has %s, which will show as boxes; install %s "
            "(from fonts.google.com/noto, or the fonts-noto packages of Debian and Ubuntu)",
            " ".join(missing[:8]),
            " and ".join(drawing.fonts_to_install(missing)),
        )
    return picture


def _plottable(attention_map: AttentionMap | None) -> LabelledMap:
    if attention_map is None:
        raise UserError("this hypothesis has no attention map; translate with attention=True")
    if not attention_map.source_pieces:
        raise UserError("the text is blank or is kept as it is, so there is no attention to plot")
    if not attention_map.target_pieces:
        raise UserError("the translation is empty, so there is no attention to plot")
    if not attention_map.weights.any():
        raise UserError("the model was trained with model.attention=none, so there is no attention to plot")
    shown = labelled(attention_map)
    if (longest := max(shown.weights.shape)) > MAX_LABELS:
        raise UserError(
            f"{longest} tokens are past the {MAX_LABELS} that a plot can show; plot one sentence at a time"
        )
    return shown


def _draw(figure: "Figure", shown: LabelledMap, families: list[str], font_size: float) -> None:
    # The cells fill the figure, and saving widens it to take in the labels.
    axes = figure.add_axes((0, 0, 1, 1))
    image = axes.imshow(
        shown.weights, cmap="Blues", clim=(0, shown.darkest), aspect="auto", interpolation="none"
    )
    font: dict[str, Any] = {"fontfamily": families, "fontsize": font_size}
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xticks(range(len(shown.sources)), [_stacked(label) for label in shown.sources], **font)
    for tick, label in zip(axes.get_xticklabels(), shown.sources, strict=True):
        tick.set_rotation(0 if label.stays_upright else 90)
    axes.set_yticks(range(len(shown.targets)), [label.text for label in shown.targets], **font)
    axes.tick_params(length=0)
    axes.set_xlabel("source", color="0.4")
    axes.set_ylabel("translation", color="0.4")
    axes.spines[:].set(visible=True, color="0.75")
    for labels, draw_line in ((shown.sources, axes.axvline), (shown.targets, axes.axhline)):
        for index, label in enumerate(labels):
            if index and label.starts_word:
                draw_line(index - 0.5, color="0.75", linewidth=0.6)

    width, height = figure.get_size_inches()
    bar_height = min(max(height, 1.0), 2.5) / height
    bar = figure.colorbar(image, figure.add_axes((1 + 0.2 / width, 1 - bar_height, 0.14 / width, bar_height)))
    bar.set_label("attention weight", color="0.4")
    bar.ax.spines[:].set_color("0.75")


def _stacked(label: AxisLabel) -> str:
    return "\n".join(label.text) if label.stays_upright else label.text
