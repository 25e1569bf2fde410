"""The numbers from 0 to 999,999 in English and French words."""

_ENGLISH_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_FRENCH_SMALL = (
    "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize "
    "dix-sept dix-huit dix-neuf"
)
_FRENCH_TENS = "vingt trente quarante cinquante soixante"


def in_english(number: int) -> str:
    """American style, with no "and"."""
    if number < 20:
        return _ENGLISH_SMALL.split()[number]
    if number < 100:
        tens, rest = divmod(number, 10)
        return _ENGLISH_TENS.split()[tens - 2] + (f"-{in_english(rest)}" if rest else "")
    size, word = (100, "hundred") if number < 1000 else (1000, "thousand")
    count, rest = divmod(number, size)
    return f"{in_english(count)} {word}" + (f" {in_english(rest)}" if rest else "")


def in_french(number: int) -> str:
    """The traditional spelling of France, with hyphens only below a hundred."""
    if number < 100:
        return _french_below_hundred(number)
    size, word = (100, "cent") if number < 1000 else (1000, "mille")
    count, rest = divmod(number, size)
    if count > 1:
        multiplier = in_french(count)
        # "Vingts" and "cents" keep their plural only at the very end of a number.
        if multiplier.endswith(("vingts", "cents")):
            multiplier = multiplier.removesuffix("s")
        word = f"{multiplier} {word}" + ("s" if size == 100 and not rest else "")
    return f"{word} {in_french(rest)}" if rest else word


def _french_below_hundred(number: int) -> str:
    if number < 20:
        return _FRENCH_SMALL.split()[number]
    if number >= 80:
        return "quatre-vingts" if number == 80 else f"quatre-vingt-{in_french(number - 80)}"
    tens = min(number // 10, 6)
    word, rest = _FRENCH_TENS.split()[tens - 2], number - 10 * tens
    if not rest:
        return word
    return f"{word} et {in_french(rest)}" if rest in (1, 11) else f"{word}-{in_french(rest)}"
