"""The text of a TMX or XLIFF segment, where elements stand for the original's markup and placeholders."""

import re
from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from keras_s2s.corpora.formats.xml_stream import tag_of

# What these hold is code, not text.
_CODES = {
    **dict.fromkeys(["bpt", "bx", "sc"], "<{}>"),
    **dict.fromkeys(["ept", "ex", "ec"], "</{}>"),
    **dict.fromkeys(["ph", "x", "it", "ut"], "<{}/>"),
}
_AROUND_TEXT = ("g", "pc", "hi")
_BREAK_CODE = re.compile(r"\s*(<br\b|\\n|\\line|\\tab|\s$)", re.IGNORECASE)
_CODE_POINT = re.compile(r"0*(10|[\da-f])?[\da-f]{1,4}", re.IGNORECASE)


class InlineCodes:
    """For the segments of one unit. Codes are dropped, or become tags with the same number on each side."""

    def __init__(self, keep: bool, originals: Iterable[Element] = ()) -> None:
        """XLIFF 2 keeps what its codes stand for apart, in `originals`."""
        self._keep = keep
        self._originals = {data.get("id", ""): data.text or "" for data in originals}
        self._numbers: dict[object, int] = {}

    def text(self, segment: Element) -> str:
        self._seen: Counter[object] = Counter()
        self._open: dict[str | None, int] = {}
        parts, pending = [], _contents(segment)
        while pending:  # Not by recursion, as elements may nest to any depth.
            item = pending.pop()
            if isinstance(item, str):
                parts.append(item)
            elif (tag := tag_of(item)) in _CODES:
                parts.append(self._code(item, _CODES[tag]))
            elif tag == "cp" and _CODE_POINT.fullmatch(point := item.get("hex", "")):
                parts.append(chr(int(point, 16)))
            elif tag in _AROUND_TEXT and self._keep:
                number = self._number(item)
                pending += [f"</{number}>", *_contents(item), f"<{number}>"]
            elif item.get("mtype") != "x-sdl-deleted":  # Trados keeps deleted text as a tracked change.
                pending += _contents(item)
        return "".join(parts)

    def _code(self, code: Element, form: str) -> str:
        signs = [*code.itertext(), *(code.get(name, "") for name in ("equiv-text", "equiv", "disp"))]
        signs.append(self._originals.get(code.get("dataRef", ""), ""))
        is_break = code.get("ctype") == "lb" or code.get("subType") == "xlf:lb"
        if is_break or any(map(_BREAK_CODE.match, signs)):
            return " "
        if not self._keep:
            return ""
        # TMX pairs a start with its end by `i`, XLIFF 1 by `rid` or `id`, and XLIFF 2 by `startRef`.
        link = next(filter(None, map(code.get, ("i", "rid", "startRef", "id"))), None)
        number = (self._open.get(link) if form == "</{}>" else None) or self._number(code)
        if form == "<{}>":
            self._open[link] = number
        return form.format(number)

    def _number(self, code: Element) -> int:
        """The sides agree on a code by its name, or else by its content and how often that has come."""
        kind = tag_of(code), code.get("x") or code.get("id") or "".join(code.itertext())
        self._seen[kind] += 1
        return self._numbers.setdefault((kind, self._seen[kind]), len(self._numbers) + 1)


def _contents(element: Element) -> list[str | Element]:
    """From the last to the first."""
    return [*(part for child in reversed(element) for part in (child.tail or "", child)), element.text or ""]
