"""The marks that underline a letter of a menu item or a button: _Open, Save &As, E~xit."""

import re

_LONGEST_LABEL = 60
# Inside a word only if that is capitalised, as max_size is a name. &amp; is a character.
_MARK = re.compile(r"(?:(?<![\w/.$-])|(?<![^\s])[A-Z][a-z]*+)([_&~])(?=[^\W\d_])(?!\w+[;(]|[A-Z]{2})")


def without_access_key(label: str) -> tuple[str, str]:
    """The label as it is shown, and its mark with the letter after it, if it has one."""
    match = _MARK.search(label) if len(label) <= _LONGEST_LABEL else None
    if not match or label.count(match[1]) > 1 or (match[0] != match[1] and label[match.end()].isupper()):
        return label, ""
    shown = label.replace(match[1], "")
    # A message that starts in lower case, such as "_exit failed", is no label.
    return (shown, match[1] + label[match.end()]) if shown[0].isupper() else (label, "")


def with_access_key(label: str, key: str, spans: list[range]) -> str:
    """Mark the same letter if there is one, and otherwise the first. Letters inside `spans` are spared."""
    if not key:
        return label
    mark, wanted = key[0], key[1]
    places = [
        place
        for place, letter in enumerate(label)
        if letter.isalpha() and not any(place in span for span in spans)
    ]
    # A plain letter is on every keyboard.
    ranked = sorted(
        places, key=lambda place: (label[place].lower() != wanted.lower(), not label[place].isascii())
    )
    if not ranked or not label[ranked[0]].lower().islower():
        return f"{label}({mark}{wanted.upper()})"  # the custom in scripts that have no key for a character
    return label[: ranked[0]] + mark + label[ranked[0] :]
