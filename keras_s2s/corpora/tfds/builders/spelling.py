"""Numbers in English and French words, by the rules of Unicode's CLDR."""

from functools import cache

from unicode_rbnf import RbnfEngine

_PLAIN = ["spellout-numbering"]
_rules = cache(RbnfEngine.for_language)


def in_english(number: int) -> str:
    """American style, with no "and"."""
    return _rules("en").format_number(number, ruleset_names=_PLAIN).text


def in_french(number: int) -> str:
    """The traditional spelling of France, which has no hyphens around "et"."""
    return _rules("fr").format_number(number, ruleset_names=_PLAIN).text.replace("-et-", " et ")
