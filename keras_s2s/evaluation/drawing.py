"""The look and the fonts of all plots. Only what draws imports this module, and so matplotlib."""

import contextlib
import io
import unicodedata
from collections.abc import Iterable, Iterator

import matplotlib.style
from fontTools.unicodedata import script, script_name
from matplotlib.figure import Figure
from matplotlib.font_manager import findSystemFonts, fontManager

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
# It comes with matplotlib, and has the Latin, Greek, Cyrillic, Arabic and Hebrew alphabets.
BASE_FAMILY = "DejaVu Sans"


@contextlib.contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, that neither pyplot nor the user's matplotlibrc has any part in."""
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure((width, height))


def encoded(drawn: Figure, file_format: str) -> bytes:
    """Call it inside `figure`."""
    file = io.BytesIO()
    # Without a date, the same input gives the same bytes.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    drawn.savefig(file, format=file_format, metadata=undated)
    return file.getvalue()


def families_for(text: str) -> list[str]:
    """Every installed family, the most fitting first. matplotlib uses the first that has a character."""
    # matplotlib lists the system's fonts only once, so it would miss one that was installed on our advice.
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    # Chinese, Japanese and Korean share characters, and draw some of them differently.
    scripts = set(map(script, text))
    region = "JP" if scripts & {"Hira", "Kana"} else "KR" if "Hang" in scripts else "SC"
    # "Last Resort" has a placeholder for every character.
    regular = [font for font in fontManager.ttflist if (font.weight, font.style) == (400, "normal")]
    names = {font.name for font in regular if "Resort" not in font.name}
    return sorted(
        names,
        key=lambda name: (name != BASE_FAMILY, "Sans" not in name, "Mono" in name, region not in name, name),
    )


def fonts_to_install(characters: Iterable[str]) -> list[str]:
    return sorted(set(map(_noto_font, characters)))


def _noto_font(character: str) -> str:
    if unicodedata.category(character) == "So" and not "\u3000" <= character <= "\u33ff":
        return "Noto Emoji"
    if unicodedata.east_asian_width(character) in ("W", "F", "H"):
        return "Noto Sans CJK"
    # Noto's other families are named after their scripts. Codes with a Z stand for no script of its own.
    is_in_main_font = script(character) in ("Latn", "Grek", "Cyrl", "Zyyy", "Zinh", "Zzzz")
    return "Noto Sans" if is_in_main_font else f"Noto Sans {script_name(script(character))}"
