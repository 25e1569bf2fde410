"""A model's card is Markdown. A model that is made from it takes over its credits, and not its scores."""

import re
from collections.abc import Sequence

_HEADING_OR_CODE = re.compile(r"(?ms)^```.*?^```|^(?P<marks>#+) (?P<title>[^\n]*)")
_OF_CREDITS = re.compile(r"(?i)\b(credits?\b|licen[cs]|attribution|acknowledg|copyright|citation)")
_INTRODUCTION = (
    "## Inherited credits\n\nThis model was made from another. What is quoted here describes its origins, "
    "and any figure in it is theirs."
)


def quoted_credits(card: str, name: str) -> list[str]:
    """A quotation of the sections that give credit. A card with no such heading is quoted whole."""
    sections, start, level = [], None, 0
    for heading in (found for found in _HEADING_OR_CODE.finditer(card) if found["marks"]):
        if start is not None and len(heading["marks"]) <= level:
            sections.append(card[start : heading.start()])
            start = None
        if start is None and _OF_CREDITS.search(heading["title"]):
            start, level = heading.start(), len(heading["marks"])
    if start is not None:
        sections.append(card[start:])
    lines = [f"> {line}".rstrip() for line in ("".join(sections) or card).strip().splitlines()]
    return [f"From the card of {name}:\n\n" + "\n".join(lines)] if lines else []


def with_credits(card: bytes, credits: Sequence[str]) -> bytes:
    """`card`, followed by those of the inherited `credits` that it does not hold yet."""
    if not (missing := [credit.encode() for credit in credits if credit.encode() not in card]):
        return card
    return b"\n\n".join(filter(None, [card.rstrip(), _INTRODUCTION.encode(), *missing])) + b"\n"


def without_credits(card: str, credits: Sequence[str]) -> str:
    """What its owner wrote."""
    for inherited in (_INTRODUCTION, *credits):
        card = card.replace(inherited, "")
    return card
