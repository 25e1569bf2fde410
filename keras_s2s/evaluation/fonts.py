"""Find installed fonts for a text, or name the ones to install."""

import contextlib
import unicodedata
from collections.abc import Iterable, Iterator

# It comes with matplotlib, and has the Latin, Greek, Cyrillic, Arabic and Hebrew alphabets.
BASE_FAMILY = "DejaVu Sans"
_CJK_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "FULLWIDTH", "HALFWIDTH")


def families_for(text: str) -> tuple[list[str], set[str]]:
    """Font families to try in order, and the characters that none of them has."""
    from matplotlib import font_manager

    families = []
    missing = {character for character in text if unicodedata.category(character) not in ("Cc", "Cf")}
    for family, path in _installed(_regional_style(text)):
        # A font that FreeType cannot open or scale, such as one of bitmap emoji, is of no use.
        with contextlib.suppress(OSError, RuntimeError):
            font = font_manager.get_font(path)
            drawn = {character for character in missing if font.get_char_index(ord(character))}
            if drawn and font.scalable and family not in families:
                families.append(family)
                missing -= drawn
        if not missing:
            break
    return families or [BASE_FAMILY], missing


def fonts_to_install(characters: Iterable[str]) -> list[str]:
    return sorted({_noto_font(character) for character in characters})


def _noto_font(character: str) -> str:
    script = unicodedata.name(character, "CJK").replace("-", " ").split()[0]
    if script in _CJK_SCRIPTS or "\u3000" <= character <= "\u33ff":
        return "Noto Sans CJK"
    if unicodedata.category(character) == "So" or "\U0001f000" <= character <= "\U0001faff":
        return "Noto Emoji"
    if script in ("LATIN", "GREEK", "CYRILLIC", "COMBINING", "MODIFIER"):
        return "Noto Sans"
    # Noto's families are named after scripts, and so are the letters of a script.
    is_letter = unicodedata.category(character)[0] in "LM" and script not in ("MATHEMATICAL", "VARIATION")
    return f"Noto Sans {script.title()}" if is_letter else "the Noto fonts"


def _regional_style(text: str) -> str:
    """Chinese, Japanese and Korean share characters, and draw some of them differently."""
    scripts = {unicodedata.name(character, "?").split()[0] for character in set(text)}
    return "JP" if scripts & {"HIRAGANA", "KATAKANA"} else "KR" if "HANGUL" in scripts else "SC"


def _installed(region: str) -> Iterator[tuple[str, str]]:
    """(family, file), the most fitting first."""
    from matplotlib import font_manager

    manager = font_manager.fontManager

    def listed() -> list[tuple[str, str]]:
        # "Last Resort" has a placeholder for every character.
        fonts = (font for font in manager.ttflist if font.style == "normal" and "Resort" not in font.name)
        ranked = sorted(
            fonts,
            key=lambda font: (
                font.name != BASE_FAMILY,
                "Sans" not in font.name or "Mono" in font.name,
                font.weight not in (400, "normal", "regular"),
                not font.name.endswith(region),
                font.name,
            ),
        )
        return [(font.name, font.fname) for font in ranked]

    yield from listed()
    # matplotlib lists the system's fonts only once, so it would miss one that was installed on our advice.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    yield from listed()
