"""Where one sentence ends and the next begins, and where a sentence that is too long is cut."""

from collections.abc import Iterable

from keras_s2s.text.characters import (
    CLOSING,
    IN_WORD,
    INVISIBLE,
    OPENING,
    PAUSES,
    STOPS,
    UNSPACED,
    WIDE_PAUSES,
    WIDE_STOPS,
    Alphabet,
)
from keras_s2s.text.languages import base_language
from keras_s2s.text.marks import ASIDE, BREAKS, CLOSE, JOIN, OPEN, WORD
from keras_s2s.text.masking import Mask, Pass, Rule, any_of

# A corpus adds its own.
_ABBREVIATIONS = """Mr Mrs Ms Messrs Dr Prof St Mt Jr Sr Sra Gen Gov Sen Rep Rev Capt Col Lt Sgt Hon Mme
Mlle MM Hr Fr Nr Inc Ltd Corp Co Fig fig Ph.D vs cf ca al etc approx incl dept bzw ggf evtl usw vgl sog
min max ref lbs vol est sec ver ext tel esp resp excl avg misc"""
# These write "3." for "3rd".
_WITH_DOTTED_ORDINALS = {*"cs da de et fi hr hu is lv nb nn no pl sk sl sr tr".split()}  # noqa: SIM905
_LONGEST_PART, _LONGEST_WORD = 200, 50

_CLOSERS = rf"(?:[{CLOSING}\]{CLOSE}{ASIDE}{INVISIBLE}]|\s»(?!\w))*"
_OPENERS = rf"(?:[{OPENING}\[{OPEN}{INVISIBLE}]|(?<=«)\s|[–—] ){{0,8}}"
_GAP, _WIDE_GAP = Mask(r"\s+", JOIN), Mask(r"\s*", JOIN)
_MORE = rf"[^\s{BREAKS}]"


def boundaries(
    alphabet: Alphabet, language: str | None, abbreviations: Iterable[str], common_words: Iterable[str]
) -> Pass:
    """The space between two sentences becomes JOIN."""
    new_word, lower = f"(?<!{IN_WORD})", alphabet.lower
    shortened = f"{any_of([*_ABBREVIATIONS.split(), *abbreviations])}|[{alphabet.upper}{lower}]"
    if language and base_language(language) in _WITH_DOTTED_ORDINALS:
        shortened += r"|\d\d?"
    # "Mr. Lee" goes on, and "in the U.S. The" does not. "Jane A. I. Smith" is why it takes a space after.
    starter = any_of(word.capitalize() for word in common_words)
    return Pass(
        Rule(rf"{new_word}(?:{shortened})\.{_CLOSERS}", _GAP, ahead=f"{_OPENERS}{starter}[ ,'’]"),
        Rule(rf"{new_word}(?<!['’])(?:{shortened})\."),
        Rule(rf"{new_word}[{alphabet.letters}]{{1,3}}\.", ahead=r" \d"),  # No. 5
        Rule(f"[{WIDE_STOPS}][」』]", ahead="[\u3041-\u309f]"),  # a particle, which takes up the quotation
        Rule(f"[{WIDE_STOPS}](?![{STOPS}])[”’」』）)》{CLOSE}{ASIDE}]*", _WIDE_GAP, ahead=_MORE),
        Rule(
            f"[{STOPS}]{_CLOSERS}",
            _GAP,
            ahead=rf"{_OPENERS}[^\s{lower}{BREAKS}{STOPS}{PAUSES}{OPENING}{CLOSING}{OPEN}]",
        ),
        # People also start sentences in lower case. A shorter word may be an abbreviation that nobody listed.
        Rule(rf"[{lower}]{{3}}\.|[?!]", _GAP, ahead=f"[{lower}]"),
        needs=rf"[{STOPS}](?=[\s\S])",
    )


def clauses(max_tokens: int) -> Pass:
    """Cuts after every stop and pause. What is still too long is cut between words, and so fits the model."""
    most = max(1, min(3 * max_tokens // 4, _LONGEST_PART))
    pause = rf"[{STOPS}{PAUSES}]{_CLOSERS}(?=\s)|[{WIDE_STOPS}{WIDE_PAUSES}](?![{STOPS}{PAUSES}{CLOSING}])"
    stretch, letter = f"[^{BREAKS}]", rf"[^\s{BREAKS}{UNSPACED}]"
    # The rules take turns from the start of the sentence on, each going on where the last one stopped.
    return Pass(
        Rule(Mask(f"(?<!{letter}){letter}{{{_LONGEST_WORD},}}", WORD), warning="untranslated"),
        Rule(f"{stretch}{{0,{most}}}?(?:{pause})", _WIDE_GAP, ahead=_MORE),
        Rule(f"{stretch}{{1,{most}}}(?!{stretch})"),
        Rule(rf"{stretch}{{1,{most}}}(?:(?<=\S)(?=\s)|(?<=[{UNSPACED}]))", _WIDE_GAP),
        Rule(r"(?<=\S)(?=\s)", _GAP),
    )
