"""The fonts that matplotlib may fall back on, and the ones to install for a text."""

import contextlib
import unicodedata
from collections.abc import Iterable

from fontTools.unicodedata import script, script_name

# It comes with matplotlib, and has the Latin, Greek, Cyrillic, Arabic and Hebrew alphabets.
BASE_FAMILY = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Every installed family, the most fitting first. matplotlib uses the first that has a character."""
    from matplotlib.font_manager import findSystemFonts, fontManager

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
