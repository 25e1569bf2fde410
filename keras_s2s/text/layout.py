"""The layout that stays around sentences, and what makes each sentence one that the model can take."""

from keras_s2s.text.characters import (
    APOSTROPHES,
    CLOSING_QUOTES,
    IN_WORD,
    INVISIBLE,
    OPENING_QUOTES,
    PAUSES,
    PUNCTUATION,
    QUOTES,
    STOPS,
    Alphabet,
)
from keras_s2s.text.marks import ASIDE, BREAK, BREAKS, CLOSE, CUT, OPEN, PAIRED, TERM, WORD, StandIns
from keras_s2s.text.masking import Mask, Pass, Rule, ranges

START, END = f"(?<![^{BREAKS}])", f"(?![^{BREAKS}])"
_BLANK = rf"[\s{INVISIBLE}]"
_UNTAGGED = f"[^{OPEN}{CLOSE}{BREAKS}]*"
_LIST_MARK = r"[•◦▪‣]|(?:[-*+·–—]|>+|#{1,6}|\(?\d{1,3}(?:\.\d{1,2})*[.)]|\(?[a-z]\)|\[[ xX]\])(?=\s)"

TABLE_ROWS = Pass(
    Rule(rf"(?<![^{BREAK}])[ \t]*", Mask(rf"\|[^{BREAK}]*\|", "", {"|": BREAK}), ahead=rf"\s*(?![^{BREAK}])"),
    needs=r"\|",
)
LISTS = Pass(Rule(Mask(rf"(?<![^{BREAK}])(?:\s*(?:{_LIST_MARK}))+", BREAK)))


def _nested(without: str = "", depth: int = len(PAIRED.openers)) -> str:
    """Text of one sentence in which every tag has its partner."""
    inner = f"|{OPEN}{_nested(without, depth - 1)}{CLOSE}" if depth else ""
    return f"(?:[^{OPEN}{CLOSE}{BREAKS}{without}]{inner})*"


# A tag whose partner is in another sentence stays where it is.
_STRAY_TAGS = Pass(
    Rule(OPEN + _nested() + CLOSE), Rule(Mask(f"[{OPEN}{CLOSE}]", CUT)), needs=f"[{OPEN}{CLOSE}]"
)
_ONLY_PARENTHESIS = f"[^(){BREAKS}]*"
_WRAPPING = Pass(
    *(
        Rule(f"{START}{_BLANK}*", Mask(opening, BREAK), inner, Mask(closing, BREAK), ahead=f"{_BLANK}*{END}")
        for opening, inner, closing in [
            (OPEN, _nested(), CLOSE),
            (f"[{OPENING_QUOTES}]", _nested(QUOTES), f"[{CLOSING_QUOTES}]"),
            ("['‘]", f"(?:[^‘{APOSTROPHES}{BREAKS}]|[{APOSTROPHES}](?={IN_WORD}))*", f"[{APOSTROPHES}]"),
            (r"\(", _nested("()"), r"\)"),
        ]
    ),
    Rule(START + _ONLY_PARENTHESIS, Mask("[()]", CUT), ahead=_ONLY_PARENTHESIS + END),
    needs=f"[{OPEN}{QUOTES}()]|(?<!{IN_WORD})['‘]",
)


def wrapping(alphabet: Alphabet) -> list[Pass]:
    """Tags, quotes and brackets around a whole sentence are layout. So is the gap in a row of links."""
    element = f"{OPEN}+(?=[{alphabet.lower}]){_UNTAGGED}{CLOSE}+"
    neighbours = Pass(
        Rule(rf"\w ?{OPEN}+{_UNTAGGED}{CLOSE}+(?: {element})+"),  # "a <b>red</b> <i>car</i>"
        Rule(CLOSE, Mask(r"\s*(?:[-–—/·]\s*)?", BREAK), ahead=OPEN),
        # A space that parts two words from inside a tag belongs to the tag.
        Rule(Mask(f"(?<! ) +{CLOSE}", CLOSE), ahead=IN_WORD),
        Rule(Mask(f"(?<={IN_WORD}){OPEN} +", OPEN)),
        needs=CLOSE,
    )
    return [neighbours, _STRAY_TAGS, _WRAPPING, _WRAPPING]


def quotations(style: tuple[str, ...], stand_ins: StandIns) -> Pass:
    """Quotation marks inside a sentence are a pair of tags, so that they match, in the corpus's `style`."""
    tables = [dict.fromkeys(QUOTES, mark) for mark in style] or [{}, {}]
    opening = Mask(f"(?<!{IN_WORD})[{OPENING_QUOTES}]", OPEN, tables[0])
    closing = Mask(f"[{CLOSING_QUOTES}]", CLOSE, tables[1])
    inner = f"(?:[^‘{APOSTROPHES}{QUOTES}{OPEN}{CLOSE}{BREAKS}]|(?<={IN_WORD})[{APOSTROPHES}](?={IN_WORD}))*"
    first = f"(?<!{IN_WORD})(?<![{WORD}{CLOSE})])['‘](?={IN_WORD})"
    single = Mask(first, OPEN), inner, Mask(f"(?<! )[{APOSTROPHES}]", CLOSE)
    return Pass(
        *([Rule(*single)] if stand_ins == PAIRED else []),
        Rule(opening, rf"\s?{WORD}\s?", closing),
        # A model that has not learned pairs does better with the marks themselves.
        Rule(opening, _nested(QUOTES), closing)
        if stand_ins == PAIRED
        else Rule(opening.pattern, _nested(QUOTES), closing.pattern),
        Rule(Mask(f"[{QUOTES}]", CUT)),
        needs=f"[{QUOTES}]|(?<!{IN_WORD})['‘]",
    )


def fitting(alphabet: Alphabet, stand_ins: StandIns, letterless: str) -> list[Pass]:
    """Leaves only sentences that the model can read and has stand-ins for.

    `letterless` holds what makes a text worth translating though it has no letters.
    """
    span = f"{WORD}(?:[/&-]?{WORD}){{0,20}}"
    alone = f"(?:{span}|(?<!{IN_WORD})['‘]{{1,2}}{span}['’]{{1,2}}(?!{IN_WORD}))"
    unreadable = ranges(set(PUNCTUATION) - alphabet.known) or r"\x00"
    letters = f"{alphabet.letters}{alphabet.unspaced_letters}{letterless}{TERM}"
    signs = f"[^{letters}{OPEN}{CLOSE}{BREAKS}]"
    joining = Pass(
        Rule(Mask(f"[{unreadable}]", CUT)),
        Rule(f"[{STOPS}]", Mask(f"{ASIDE}+", CUT)),
        Rule(Mask(ASIDE, WORD)),
        # A pair that encloses no word is one span. The model would drop a sign that stands so alone.
        Rule(Mask(f"{OPEN}(?:{signs}|{OPEN}{signs}*{CLOSE})*{CLOSE}|{alone}", WORD)),
        needs=f"[{unreadable}{ASIDE}{WORD}{OPEN}]",
    )

    def beyond(mark: str, most: int) -> Pass:
        return Pass(Rule(f"(?:{mark}[^{mark}{BREAKS}]*){{{most}}}", Mask(mark, CUT)), needs=mark)

    wordless = f"[^{letters}{BREAKS}]"
    edges = Pass(
        Rule(Mask(f"{START}{wordless}+{END}", CUT)),
        Rule(Mask(rf"(?<={CUT}){WORD}?[\s{PAUSES}{STOPS}]*(?<!{CUT})|{START}\s+", BREAK)),
        Rule(Mask(rf"(?<!\s)(?:\s+|\s*{WORD})(?={CUT})", CUT)),
        Rule(Mask(rf"(?<!\s)\s+{END}", BREAK)),
    )
    pairs, slots = len(stand_ins.openers), len(stand_ins.slots)
    return [joining, beyond(OPEN, pairs), beyond(WORD, slots), _STRAY_TAGS, edges]
