"""A program's message on its way through a translation: its format directives, and its access key.

A directive such as %s or {} takes the next argument, so a translation may move it past another only if both
can be numbered. Each gets a tag of its own while it is translated, which shows where it went.

An access key is the mark that underlines a letter of a menu item or a button: _Open, Save &As, E~xit.
"""

import re
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

_TAG = re.compile(r"⟦(\d+)⟧")
# A command's option: -r, --host=NAME, --%s.
_OPTION = r"""(?<![^\s'"`‘“(\[|])--?(?=[A-Za-z⟦])[\w⟦⟧-]++(?:=(?:[:,.=/]?[\w<>⟦⟧-])++|\[=[^\s\[\]]++\])?"""
_FILE_FILTER = r"\(\*[^()]*+\)"  # (*.png *.jpg)
# A unit or a variant stays with its directive, as in %dms and %pB.
PROTECTED = re.compile(rf"{_OPTION}|{_FILE_FILTER}|{_TAG.pattern}(?:[A-Za-z]{{1,2}}(?![^\W\d_]))?")

_SIZE = r"(?:\*(?:\d+\$)?|\d++)"
_AFTER_FLAGS = rf"{_SIZE}?(?:\.{_SIZE}?)?(?:<PRI\w+>|(?:hh|ll|[hlLqjztZ])?[A-Za-z@])"
_NAME = r"\d++\$|\([^()]*+\)"
_PRINTF = rf"%[-+ #]*+\d*+%|%(?:{_NAME})?[-+ #0']*+I?{_AFTER_FLAGS}"
_BRACES = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*+\})*+\}"
_NUMBERED = r"%L?(?:\d{1,2}|n)"
# Terminal colours, and characters that the model would drop.
_CONTROLS = r"\x1b\[[\d;]*+[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]"

_LONGEST_LABEL = 60
# Inside a word only if that is capitalised, as max_size is a name. &amp; is a character.
_MARK = re.compile(r"(?:(?<![\w/.$-])|(?<![^\s])[A-Z][a-z]*+)([_&~])(?=[^\W\d_])(?!\w+[;(]|[A-Z]{2})")
# Before a word in lower case, the mark may start a name: in a whole sentence, or after words such as these.
_NO_LABEL = re.compile(
    r"(?i)\b(?:(?:re)?named?|called|(?:pre|suf)fix|append|cannot|could not|failed)\b.*[_&~]|\w\.\Z"
)

# ICU's plural and select, Java's choice, and Fluent's selector. Their branches differ between languages.
_BRANCHES = re.compile(r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal|choice)\s*,|\{\s*\$[\w-]+\s*->")
# GNOME and KDE ask for the translator's name in this way, and GTK for a language's settings.
_QUESTION = re.compile(r"translator[-_ ]credits|Your (?:names|emails)|(?:default|calendar):\S+")
_STRFTIME = re.compile(r"%[-_0^]?[EO]?([A-Za-z])(?![a-z])")
_DATE_FIELD = r"(?:(?:yy|YY){1,2}|y|M{1,4}|[dD]{1,4}|E{1,4}|[hH]{1,2}|mm|ss|a|AP|ap|z{1,4})\b"
_DATE_PATTERN = re.compile(rf"{_DATE_FIELD}(?:[ ,./:-]+{_DATE_FIELD})+")


class _Syntax(NamedTuple):
    pattern: str
    reserved: str  # characters that cannot stand in a text by themselves
    can_number: bool = False


# By gettext's flags, without "-format".
_SYNTAXES = {
    kind: syntax
    for kinds, syntax in {
        "c objc awk elisp librep javascript php tcl": _Syntax(_PRINTF, "%", True),
        "perl": _Syntax(rf"%(?:\d++\$)?[-+ #0]*+(?:\*(?:\d++\$)?)?v{_AFTER_FLAGS}|{_PRINTF}", "%", True),
        "java-printf": _Syntax(rf"%%|%(?:\d++\$|<)?[-+ #0,(]*+(?:[tT][A-Za-z]|{_AFTER_FLAGS})", "%", True),
        "ruby": _Syntax(rf"%\{{\w+\}}|%<\w+>[-+ #0]*+{_AFTER_FLAGS}|{_PRINTF}", "%", True),
        "boost": _Syntax(rf"%\d++%|%\|[^|]*+\||{_PRINTF}", "%"),
        "gcc-internal": _Syntax(r"%<[^%]*+%>|%[%<>'{}]|%(?:\d++\$)?[q+#lw]*(?:\.\*|\.\d+)?[A-Za-z]", "%"),
        "python lua gfc-internal go d modula2": _Syntax(rf"{_PRINTF}|%\[\d+\][A-Za-z]", "%"),
        "object-pascal": _Syntax(rf"%%|%(?:\d++:|\*:)?-?{_AFTER_FLAGS}", "%"),
        "python-brace c++ rust": _Syntax(_BRACES, "{}", True),
        "csharp java perl-brace": _Syntax(_BRACES, "{}"),
        "qt qt-plural kde kde-kuit smalltalk ycp": _Syntax(rf"%%|{_NUMBERED}", "%"),
        "sh": _Syntax(r"\$\{\w+\}|\$[A-Za-z_]\w*+", "$"),
        "lisp scheme": _Syntax(r"~[\d,#vV]*+[:@]*+[\s\S]", "~"),
    }.items()
    for kind in kinds.split()
}
# Without a flag, "50% done" is more likely prose.
_UNFLAGGED = _Syntax(
    rf"%%|(?<!\d)%(?:{_NAME}|<(?=[a-z]\b(?!>)))?(?:[-+#0']*+|,(?=[.\d]*+[df]\b)){_AFTER_FLAGS}|{_NUMBERED}"
    r"|\{(?:[:!.\[](?:[^{}\s]|\{\})*+)?\}",
    "",
)
_TAKES_NEXT = re.compile(
    r"%(?![-+ #\d]*%|\|?\d+[$:]|\(\w.*\)|<(?!PRI)|[\[{]|(?:L?\d+|[%>}'m])\Z)|\{[:!}.\[]|~"
)
# One number cannot say which arguments these take: {:{}}, {[0]}, {.name}, {:.*}, Perl's %vd and Java's %<s.
_BOUND_TO_PLACE = re.compile(r"\{(?:[.\[]|.*\{\}|.*\.\*)|%[^A-Za-z(<{]*v[\d.]*[A-Za-z]|%<[^>]+\Z")
_SWITCH = re.compile(r"%[<>{}]\Z|\x1b")
# Where gettext lets a singular leave out an argument of its plural.
_LENIENT = {"c", "objc", "python-brace", "kde", "qt-plural", "php", "perl", "java", "csharp"}


class Message:
    """A text with the directives of the formats that `flags` name, such as "c-format"."""

    def __init__(self, text: str, flags: Collection[str] = ()) -> None:
        self._kinds = {flag.removeprefix("possible-").removesuffix("-format") for flag in flags} & {
            *_SYNTAXES
        }
        syntaxes = [_SYNTAXES[kind] for kind in _SYNTAXES if kind in self._kinds] or [_UNFLAGGED]
        self._pattern = re.compile("|".join([*(syntax.pattern for syntax in syntaxes), _CONTROLS]))
        self._reserved = {sign for syntax in syntaxes for sign in syntax.reserved}
        self._can_number = len(syntaxes) == 1 and syntaxes[0].can_number
        self._text, self._directives = text, self._pattern.findall(text)
        tags = count()
        self.tagged = self._pattern.sub(lambda _: f"⟦{next(tags)}⟧", text)
        if "java" in self._kinds:  # MessageFormat writes an apostrophe twice.
            self.tagged = self.tagged.replace("''", "'")

    def restored(self, translation: str) -> str | None:
        """A translation of `tagged` with its directives back, or None if a program would misread it."""
        order = [int(number) for number in _TAG.findall(translation)]
        if sorted(order) != list(range(len(self._directives))):
            return None
        directives = self._directives
        if not _ascends(order) and any(map(_BOUND_TO_PLACE.match, directives)):
            return None
        if not _ascends([index for index in order if self._takes_next(directives[index])]):
            if not self._can_number:
                return None
            directives = self._numbered()
        if "java" in self._kinds:
            translation = translation.replace("'", "''")
        text = _TAG.sub(lambda tag: directives[int(tag[1])], translation)
        # A neighbour can change a directive, as a digit does after %1.
        is_intact = self._pattern.findall(text) == [directives[index] for index in order]
        in_order = _ascends([index for index in order if _SWITCH.match(directives[index])])
        return text if is_intact and in_order and self._strays(text) <= self._strays(self._text) else None

    def has_arguments_of(self, plural: "Message", or_fewer: bool) -> bool:
        """Whether this can be formatted with the arguments that the program passes for `plural`."""
        own, all_of_them = self._arguments(), plural._arguments()
        is_strict = self._kinds - _LENIENT and (
            self._kinds != {"python"} or any(map(self._takes_next, plural._directives))
        )
        # Only the number itself may be left out.
        return own <= all_of_them and len(all_of_them - own) <= (or_fewer and not is_strict)

    def _arguments(self) -> set[str]:
        return {one for one in self._numbered() if one != "%%" and not re.match(_CONTROLS, one)}

    def _takes_next(self, directive: str) -> bool:
        # Only in C's family does %n take an argument.
        is_free = directive in ("%n", "%Ln") and not self._kinds & {"c", "objc"}
        return bool(_TAKES_NEXT.match(directive)) and not is_free

    def _numbered(self) -> list[str]:
        numbers = count(1)

        def numbered(directive: str) -> str:
            if directive[0] == "{":
                return f"{{{next(numbers) - 1}{directive[1:]}"
            # A width or precision given as * is an argument too, and comes before the value.
            rest = re.sub(r"\*", lambda _: f"*{next(numbers)}$", directive[1:])
            return f"{directive[0]}{next(numbers)}${rest}"

        return [numbered(one) if self._takes_next(one) else one for one in self._directives]

    def _strays(self, text: str) -> set[str]:
        return self._reserved.intersection(self._pattern.sub("", text))


def _ascends(numbers: list[int]) -> bool:
    return numbers == sorted(numbers)


def needs_a_person(text: str) -> str | None:
    """What a message is, if a translation of its words would be no right entry for it."""
    if _BRANCHES.search(text):
        return "a plural or a choice inside the message"
    if _QUESTION.fullmatch(text):
        return "a question to the translator"
    return "a date format" if is_date_format(text) else None


def is_date_format(text: str) -> bool:
    """As in "%B %e at %H:%M" or "MMM d, yyyy". A message that only speaks of directives has more words."""
    letters, words = _STRFTIME.findall(text), re.findall(r"[^\W\d_]{2,}", _STRFTIME.sub(" ", text))
    is_strftime = (
        {*letters} & {*"aAbBHIMyY"}
        and not {*letters} & {*"sfiu"}
        and len(words) < min(2 * len(letters) - 1, 4)
    )
    return bool(is_strftime or _DATE_PATTERN.fullmatch(text))


def without_access_key(label: str) -> tuple[str, str]:
    """The label as it is shown, and its mark with the letter after it, if it has one."""
    match = _MARK.search(label) if len(label) <= _LONGEST_LABEL else None
    if not match or label.count(match[1]) > 1 or (match[0] != match[1] and label[match.end()].isupper()):
        return label, ""
    if match[0] == match[1] and label[match.end()].islower() and _NO_LABEL.search(label):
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
