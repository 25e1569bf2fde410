"""What the model may read, and what is carried past it.

The model reads prose, in characters that it has learned. Any other run of characters between spaces is a
span, and comes through as it is. So a kind of span needs a pattern only if it can hold a space or
touch a word: add that to `KINDS`.
"""

import re
from collections.abc import Collection, Iterable
from html.entities import codepoint2name

from keras_s2s.errors import UserError, named
from keras_s2s.text import marks
from keras_s2s.text.characters import (
    CLOSING,
    CLOSING_QUOTES,
    IN_WORD,
    INVISIBLE,
    OPENING,
    OPENING_QUOTES,
    PAUSES,
    PUNCTUATION,
    STOPS,
    Alphabet,
)
from keras_s2s.text.marks import (
    ASIDE,
    BLOCK_CLOSE,
    BLOCK_OPEN,
    BREAK,
    BREAKS,
    CLOSE,
    CUT,
    KEEP,
    MACHINE,
    OPEN,
    WORD,
)
from keras_s2s.text.masking import Mask, Pass, Rule

_W = IN_WORD
_NEW_WORD = rf"(?<!{_W})(?<![./\\+-])"
_PICTURES = "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff"
_IN_LINK = r"""[^\s<>"“”«»`()\[\]\u3000-\u303f\uff00-\uffef]"""
_IN_PATH = r"""[^\s\\:<>"“”«»|,;()]"""

_NAME = r"(?:[A-Za-z][\w:.-]*|\d+)"
_VALUES = [rf"={mark}(?:[^{mark}<]|<(?!\w)|<\w+>)*{mark}" for mark in "\"'"]
_ATTRIBUTE = rf"""(?:[^<>=]|{"|".join(_VALUES)}|=(?!["']))"""
_REST = rf"(?:\s{_ATTRIBUTE}*|/)?>"
_BLOCKS = "(?i:p|div|li|[uod]l|d[dt]|h[1-6]|t[rdh]|table|title|option|blockquote|section|nav|header|footer)"
_INLINE = "(?i:[abiusq]|em|strong|span|small|mark|su[bp]|del|ins)"
_NOT_TO_TRANSLATE = r"""\s(?:translate=(?:no\b|"no"|'no')|class=["'](?:[\w-]+ )*notranslate[\w -]*["'])"""


def _braces(depth: int) -> str:
    """What may stand between braces."""
    return r"[^{}\n]*" if not depth else rf"(?:[^{{}}\n]|\{{{_braces(depth - 1)}\}})*"


def _from_to(start: str, end: str) -> str:
    """Text between two strings. A second `start` ends the attempt, as that one makes its own."""
    near_misses = (f"{re.escape(start[:at])}(?!{re.escape(start[at])})" for at in range(1, len(start)))
    return rf"{re.escape(start)}(?:[^{re.escape(start[0])}]|{'|'.join(near_misses)})*?{re.escape(end)}"


def _as(mark: str, *patterns: str) -> list[Rule]:
    return [Rule(Mask(pattern, mark)) for pattern in patterns]


# A corpus whose targets rewrite one of these kinds leaves it to the model.
KINDS = {
    "code": [
        *_as(WORD, r"`[^`'\s]+'(?![\w`'\])])"),  # as GNU programs quote
        *_as(WORD, r"```[^`]+```|``[^`\n]+``|`[^`\n]+`"),
        *(
            Rule(Mask(f"(?i:{_from_to(f'<{name}', f'</{name}>')})", WORD))
            for name in ("code", "kbd", "samp", "pre", "script", "style")
        ),
    ],
    "tag": [
        *_as(CUT, _from_to("<!--", "-->"), r"<[!?][^<>]*>", r"\{%[^{}]*%\}"),
        *_as(ASIDE, r"(?<!\])\[(?:\^[\w-]+|[1-9]\d{0,2})\](?![(\[])"),
        *_as(BREAK, f"<(?i:[bh]r){_REST}"),
        *_as(WORD, f"<(?i:img|input){_REST}", rf"<{_NAME}(?:\s{_ATTRIBUTE}*)?/>", r"<<\w[\w ]*>>"),
        Rule(Mask(r"<\w+(?: [a-z]+){2,}>", WORD), warning="untranslated"),  # It may be words in brackets.
        *_as(KEEP, f"<xliff:g{_REST}"),
        Rule(Mask(f"<{_NAME}(?=\\s){_ATTRIBUTE}*?{_NOT_TO_TRANSLATE}", KEEP), Mask(_REST, WORD)),
        *_as(BLOCK_OPEN, f"<{_BLOCKS}{_REST}"),
        *_as(BLOCK_CLOSE, rf"</{_BLOCKS}\s*>"),
        *_as(CLOSE, rf"</{_NAME}\s*>|\[/(?:[biu]|url)\]"),
        *_as(OPEN, rf"<{_INLINE}>|\[(?:[biu]|url(?:=[^\[\]\s]*)?)\](?!\()"),
        # With no word after it, a tag is a word itself: "Press <Enter>.", "a List<String>".
        Rule(Mask(rf"(?:(?<!{_W}){_W}+)?<{_NAME}>", WORD), ahead=rf"(?![^\s{STOPS}{PAUSES}{CLOSING}\]])"),
        *_as(OPEN, f"<{_NAME}{_REST}"),
    ],
    "link": _as(
        WORD,
        rf"{_NEW_WORD}(?:[A-Za-z][a-z\d+]{{1,15}}://|www\.|mailto:)"
        rf"(?:{_IN_LINK}|\({_IN_LINK}*\)|\[{_IN_LINK}*\])*(?<![.,;:!?'’*_…])",
    ),
    "path": _as(
        WORD,
        rf"(?<![\w\\])(?:[A-Za-z]:|\\|%\w+%)\\"
        rf"(?:{_IN_PATH}+(?: {_IN_PATH}+){{0,3}}\\)*{_IN_PATH}*(?<![.!?'])",
        r"(?<![\w\\.%-])[\w.-]+(?:\\[\w.-]+)+\.[a-z]{1,4}(?!\w)",  # It may hold what looks like an escape.
    ),
    "placeholder": [
        Rule(
            Mask(rf"\{{\s*\w+,\s*(?:plural|select|selectordinal),{_braces(4)}\}}", WORD),
            warning="untranslated",
        ),
        *_as(WORD, rf"[$#%]?\{{{_braces(4)}\}}|<%[^<>]*>|\[\[[^\[\]\n]*\]\]|&#?\w+;"),
        # A price of one digit looks like an argument, and comes to no harm as one.
        Rule(Mask(r"\$\d", WORD), ahead=r"(?![\w.,])|[.,](?!\d)"),
        *_as(WORD, r"%<\w+>[-+#\d.]*[a-z]"),
        *_as(WORD, rf"(?<!\d)%(?:\d+\$|\(\w+\))?[-+#0]?[\d*]{{0,3}}(?:\.\d)?l?[sSdiuf@](?!{_W})"),
        Rule(
            f"(?<!{_W})[{OPENING_QUOTES}'‘]", Mask(r"[()\[\],.:;!?]", WORD), ahead=f"[{CLOSING_QUOTES}'’]"
        ),  # "("
        # A call or a setting whose value has spaces.
        *_as(WORD, rf"""(?:[$%]|(?<![\w$%])[$%]?{_W}+)(?:\([^()\s]+ [^()\n]*\)|="[^"\n]*")"""),
    ],
    "emoji": _as(
        CUT,
        f"(?:[{_PICTURES}]|[^\\s\ufe0f](?=\ufe0f)|[\\d#*](?=\u20e3))"
        f"(?:[{_PICTURES}\ufe0f\u20e3\U000e0020-\U000e007f]|\u200d[^\\s\\w]){{0,30}}",
        r"(?<!\S)[:;]-?[()DP](?!\S)",
    ),
}
# Every kind holds one of these, the "w." of "www." included.
_BEYOND_PROSE = r"[^\w ,.!?'’-]|(?<=w)\.(?=\S)"
ALL_KINDS = Pass(*(rule for rules in KINDS.values() for rule in rules))
_ALWAYS = [
    # A text may itself hold the characters that serve as marks.
    *_as(WORD, f"[{marks.RANGE}]"),
    *_as(BREAK, r"[\r\n]|\\n|\\[rt](?![a-z])", r"(?<=\w)::(?!\S)"),
]


def _element(depth: int) -> str:
    """What may stand between a tag and the one that closes it."""
    opening, closing = OPEN + BLOCK_OPEN + KEEP, CLOSE + BLOCK_CLOSE
    nested = f"|[{opening}]{_element(depth - 1)}[{closing}]" if depth else ""
    return f"(?:[^{opening}{closing}]{nested})*"


_ELEMENTS = Pass(
    *_as(WORD, KEEP + _element(6) + CLOSE),
    *_as(BREAK, KEEP + _element(6) + BLOCK_CLOSE, f"[{BLOCK_OPEN}{BLOCK_CLOSE}{KEEP}]"),
    needs=f"[{BLOCK_OPEN}{BLOCK_CLOSE}{KEEP}]",
)


def _stress(sign: str) -> Rule:
    one = re.escape(sign[0])
    inner = rf"(?:[^{one}]|(?<={_W}){one}(?={_W}))+"
    return Rule(
        Mask(rf"(?<![\w{one}\\]){re.escape(sign)}(?=[^\s{one}])", OPEN),
        inner,
        Mask(rf"(?<=\S){re.escape(sign)}(?![\w{one}])", CLOSE),
    )


_LINK_TEXT = Mask(rf"(?<!{_W})(?<!\])!?\[", OPEN)
_MARKDOWN = Pass(
    Rule(rf"(?<!\w)__{_W}+"),  # as in __init__
    *map(_stress, ["***", "**", "*", "__", "_", "~~"]),
    Rule(
        _LINK_TEXT,
        r"[^\[\]]*",
        Mask(r"""\](?:\((?:[^()\s]|\([^()\s]*\))*(?: "[^"\n]*")?\)|\[[\w -]*\])""", CLOSE),
    ),
    # Brackets around words. One word in brackets is more likely a placeholder.
    Rule(_LINK_TEXT, rf"[^\W\d_]+[:,]? [^\[\]{BREAK}]+", Mask(r"\]", CLOSE)),
    needs=r"[*_~\[]",
)


def markup(rewritten: Collection[str]) -> list[Pass]:
    """The spans that have patterns of their own."""
    rules = [rule for kind, rules in KINDS.items() if kind not in rewritten for rule in rules]
    # Each time finds one more level of nested marks.
    return [
        Pass(*_ALWAYS, *rules, needs=_BEYOND_PROSE),
        *([] if "tag" in rewritten else [_ELEMENTS, *[_MARKDOWN] * 3]),
    ]


def escapes(alphabet: Alphabet) -> Pass:
    """An entity or an escape is read as its character, where the model knows that."""
    names = {chr(code): name for code, name in codepoint2name.items()} | {"'": "apos"}
    rules = []
    for character in sorted(names.keys() & (alphabet.known | {"\xa0", '"'}) - {"<", ">"}):
        code, escaped = ord(character), rf"|\\{character}" * (character in "\"'")
        pattern = rf"&{names[character]};|&#0*{code};|(?i:&#x0*{code:x};|\\u{code:04x}){escaped}"
        rules.append(Rule(Mask(pattern, character)))
    return Pass(*rules, needs=r"[&\\]")


class Runs:
    """The patterns for a run of characters between spaces, with the punctuation before and after it."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._outside = rf"\s{BREAKS}{OPEN}{CLOSE}{ASIDE}{alphabet.unspaced}—…"
        self.start = f"(?<![^{self._outside}])(?=[^{self._outside}])"
        self.opening = f"[{OPENING}{INVISIBLE}]{{0,4}}"
        closing = f"[{CLOSING}{INVISIBLE}]"
        stop = rf"\.\.\.|[?!]{{2,3}}|\.?[{STOPS}{PAUSES}]"
        self.end = rf"(?:\.?{closing}{{1,3}})?(?:(?:{stop}){closing}{{0,3}})?(?![^{self._outside}])"

    def machine_text(self, rewritten: Collection[str]) -> list[Pass]:
        """Every run that is not prose becomes a span. Where the corpus rewrites those, unreadable ones do."""
        if "machine" in rewritten:
            readable = f"(?:(?![{self._outside}])[{self._alphabet.all}{PUNCTUATION}{WORD}])+"
            readers = [Rule(self.start + readable + self.end)]
        else:
            keys = self._access_keys() if "access key" in rewritten else []
            readers = [*self._signs(), Rule(self.start + self._prose() + self.end), *keys]
        # Spans side by side keep their order, as the words of a quotation in another script must.
        together = Pass(Rule(Mask(f"{MACHINE}(?:,? {MACHINE}){{0,50}}", WORD)), needs=MACHINE)
        return [Pass(*readers, *self._spans()), together]

    def _prose(self) -> str:
        known = self._alphabet
        letter, lower, digit = f"[{known.letters}{INVISIBLE}]", f"[{known.lower}]", f"[{known.digits}]"
        dotted = rf"{letter}(?:\.{letter})+"  # U.S, p.m
        word = rf"{dotted}|{letter}+(?:\({lower}{{1,3}}\))?|{letter}{{3,}}:?{WORD}|{WORD}{letter}{{4,}}"
        # The model is not trusted to copy a longer number, or a 0 before one.
        whole = f"(?:0|(?!0){digit}{{1,4}})(?:[:.]{digit}{{2}})?"
        number = (
            f"[{known.currencies}]?{whole}(?:[{known.units}]|{dotted}|{lower}{{1,3}})?"  # $5, 17:45, 19th
        )
        joiner = rf"(?:[{known.joiners}]|--|\.\.\.)"
        # So "mid-1990s" and "{name}'s" are prose, and "COVID-19" and "2024-03-18" are not.
        more = f"{joiner}(?:{word})|(?<![{known.upper}{known.digits}{WORD}]){joiner}(?:{number}|{WORD})"
        compound = f"(?:{word}|{number}(?:[-–/]{number})?|{WORD})(?:{more})*"
        forms = [rf"(?:\.\.\.|(?<={CLOSE})[-/])?{compound}(?:/(?:{word})(?:{more})*|-)?"]
        alone = [re.escape(sign) for sign in ("-", "--", "/", "&", "%", "$", "€") if sign[0] in known.known]
        return f"{self.opening}(?:{'|'.join([*forms, *alone])}|)"

    def _access_keys(self) -> list[Rule]:
        upper, lower = f"[{self._alphabet.upper}]", f"[{self._alphabet.lower}]"
        start, end_of_a_label = self.start + self.opening, rf"(?: \w+){{0,2}}(?:\.\.\.|[…:])?(?![^{BREAKS}])"
        return [
            Rule(f"{start}(?:[_~&]{upper}{lower}*|{upper}{lower}*[~&]{lower}+){self.end}"),
            Rule(f"{start}{upper}{lower}*_{lower}+", ahead=end_of_a_label),  # In a sentence it is a name.
        ]

    def _signs(self) -> list[Rule]:
        """Alone, a sign would be read as a noun. So it stays with its operands, or parts the sentence."""
        known, operand = self._alphabet, rf"(?:-?\d+|[A-Za-z{WORD}])"
        word = f"[{known.letters}]+(?:['’-][{known.letters}]+)?"
        sign = "(?:[<>=!]=|[<>=+*×÷±≤≥≠≈])"
        formula = f"(?:{operand} )?{sign} {operand}(?: {sign} {operand}){{0,4}}"
        return [
            Rule(self.start + self.opening, Mask(formula, MACHINE), ahead=self.end),
            Rule(Mask(r"(?<!\S)(?:\|+|>+|<+|-+>|=>?|[·•\u2190-\u21ff\u2500-\u25ff])(?!\S)", CUT)),
            # A fraction would trade places with the noun that it counts.
            Rule(Mask(rf"(?<!\S)\d*(?![{known.all}])[¼-¾⅐-⅞]", CUT), ahead=f" [{known.lower}]"),
            Rule(Mask(r"(?<=\S)(?: {3,}| *\t[ \t]*)(?=\S)", BREAK)),  # between columns
            # The model would copy the second word, which has no space before it.
            Rule(self.start + self.opening + word, Mask(r"[—…]|--|\.\.\.", CUT), ahead=word + self.end),
        ]

    def _spans(self) -> list[Rule]:
        start, inside = self.start + self.opening, f"[^{self._outside}]"
        plain = rf"[^{self._outside}()]"
        # Closing punctuation belongs to a span that has opened it: f(x), :smile:, %1!s!
        paired = [rf"{inside}*\((?:{plain}|\({plain}*\))*\)"]
        paired += [f"[^{self._outside}{sign}]*[{sign}]{inside}*[{sign}]" for sign in "!:'\""]
        owner = rf"[^{self._outside}'’]*[^\W{self._outside}]"
        unpunctuated = f"{inside}*[^{self._outside}{PUNCTUATION}{INVISIBLE}]"
        return [
            Rule(self.start, Mask(f"(?:(?={inside})[{PUNCTUATION}])+(?!{inside})", MACHINE)),
            *(Rule(start, Mask(span, MACHINE), ahead=self.end) for span in paired),
            # The model needs to read a possessive, as in "AB-12's owner".
            Rule(start, Mask(owner, MACHINE), ahead=f"['’]s{self.end}"),
            Rule(start, Mask(unpunctuated, MACHINE), ahead=self.end),
            Rule(self.start, Mask(f"{inside}+", MACHINE)),
        ]


def span_places(text: str) -> list[range]:
    """Where the spans with patterns of their own are, and the runs that hold a sign of machine text."""
    found = (
        *ALL_KINDS.compiled[0].finditer(text),
        *re.finditer(r"(?<!\S)\S*?\w[_.@/\\=]\w\S*|[/@#$]\S+", text),
    )
    return [range(*match.span()) for match in found]


def compile_patterns(patterns: Iterable[str | re.Pattern[str]]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        raise UserError(f"{named('protect', error.pattern)} is not a regular expression: {error}") from None
