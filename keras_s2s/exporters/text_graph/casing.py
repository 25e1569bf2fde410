"""`text/casing.py` in array operations. The tables come from there, and tests hold the two equal."""

import re
from collections import defaultdict
from functools import cache, reduce
from operator import or_

from keras_s2s.exporters.text_graph.graph import Graph, Tensor
from keras_s2s.exporters.text_graph.rows import SPACE, Rows, repeat
from keras_s2s.exporters.text_graph.tables import Dictionary, Lookup
from keras_s2s.text.casing import (
    ALL_CAPITALS,
    HIDING,
    LABEL,
    LEADING,
    LOWER,
    SHOUTED,
    TITLE,
    UPPER,
    Casing,
    key,
)

_LAST_CASED = 0x1FFFF
_IS_LOWER, _IS_UPPER = 1, 2
_LONGEST_IN_A_LABEL = max(size for size in range(2, 20) if re.fullmatch(LABEL, "Aa A".ljust(3 + size, "a")))


@cache
def upper_case_rules() -> dict[str, str]:
    return {letter: letter.upper() for letter in map(chr, range(_LAST_CASED + 1)) if letter.upper() != letter}


def _fewest(pattern: str, separator: str) -> int:
    """How many capitals it takes to match."""
    return next(number for number in range(1, 100) if re.fullmatch(pattern, separator.join("A" * number)))


@cache
def _forms() -> dict[str, list[str]]:
    """The letters that each letter of a key stands for, the likeliest first."""
    forms = defaultdict(list)
    for letter in LOWER + UPPER:
        # A word with ß has no usual spelling of its own length. As itself, ß is in no key.
        forms[key(letter) if len(key(letter)) == 1 else letter].append(letter)
    return {
        folded: sorted(letters, key=lambda one: one != folded.lower()) for folded, letters in forms.items()
    }


@cache
def _lowered(after: str) -> dict[int, int]:
    """What each capital becomes in a word that is not known. A Σ depends on what comes `after` it."""
    knows_nothing = Casing("x")
    return {ord(letter): ord(knows_nothing.ordinary(f"AA{letter}{after}")[2]) for letter in UPPER}


def _is_in(text: Tensor, signs: str) -> Tensor:
    return reduce(or_, (text.equals(ord(sign)) for sign in signs))


class GraphCasing:
    def __init__(self, graph: Graph, casing: Casing) -> None:
        forms = [(ord(folded), *form) for folded, letters in _forms().items() for form in enumerate(letters)]
        self._most_forms = max(map(len, _forms().values()))
        kinds = dict.fromkeys(map(ord, LOWER), _IS_LOWER) | dict.fromkeys(map(ord, UPPER), _IS_UPPER)
        self._kinds = Lookup(graph, kinds)
        self._keys = Lookup(graph, {ord(letter): folded for folded, _, letter in forms})
        self._letters = Lookup(
            graph, {folded * self._most_forms + form: ord(letter) for folded, form, letter in forms}
        )
        self._inner, self._final = Lookup(graph, _lowered("A")), Lookup(graph, _lowered(""))
        # A spelling is kept as the form of each letter, which most words have in common.
        # One that is rare with a capital ends in a 0, as no other does.
        numbers = {ord(letter): form for _, form, letter in forms}
        spellings = {
            folded: word.translate(numbers).rstrip("\0") + "\0" * casing.is_rare_with_a_capital(word)
            for folded, word in casing.usual.items()
        }
        self._usual = Dictionary(graph, spellings)

    def ordinary(self, text: Tensor, protected: Tensor) -> list[Tensor]:
        """Normalised rows as the corpus would have them, and for each whether it was all capitals.

        `protected` is [1] or [0].
        """
        rows, kinds, before = Rows(text), self._kinds(text), text.previous()
        lower, upper, letter = kinds.equals(_IS_LOWER), kinds.equals(_IS_UPPER), kinds > 0
        lowers, uppers, is_protected = rows.count(lower), rows.count(upper), protected > 0
        capitals = (lowers < 1) & (uppers >= _fewest(ALL_CAPITALS, ""))
        initial = (before.equals(0) | before.equals(SPACE)) & ~rows.is_end
        words, has_initials = rows.count(initial), rows.count(initial & lower) < 1
        # A label has only two capitals and a space beside its small letters, and the second is near its end.
        row, capitalised = rows.numbers(), upper & lower.next(False)
        late = capitalised & initial & (rows.ends[row] - text.indices() <= _LONGEST_IN_A_LABEL) & (before > 0)
        label = words.equals(2) & (lowers + 3).equals(rows.lengths) & rows.count(capitalised).equals(2)
        title = has_initials & (
            (label & is_protected & (rows.count(late) > 0)) | (words >= _fewest(TITLE, " "))
        )

        in_word = letter.previous(False)
        starts, ends = (letter & ~in_word).places(), (~letter & in_word).places()
        passed = lower.cast().sums_before()
        shouted = passed[ends].equals(passed[starts]) & (ends - starts >= _fewest(SHOUTED, ""))
        is_decided = is_protected & ~capitals[row[starts]] & upper.next(False)[starts]
        changing = ((shouted | ((capitals | title)[row[starts]] & upper[starts])) & ~is_decided).places()
        starts, ends = starts[changing], ends[changing]

        def respelt() -> Tensor:
            passed = (letter | text.equals(SPACE)).cast().sums_before()
            is_first = passed[starts].equals(passed[rows.starts[row[starts]]])
            return self._respelt(text, starts, ends - starts, is_first, capitals[row[starts]])

        return [text.graph.branch(starts.is_not_empty(), respelt, text), capitals]

    def opening_in_lower_case(self, text: Tensor) -> list[Tensor]:
        """The rows, and for each whether it has lost its capital."""
        starts, kinds, keys, forms = (
            Rows(text).starts,
            self._kinds(text),
            self._keys(text),
            self._usual.strings,
        )
        entries, lengths = self._usual.trie.longest(keys, starts)
        upper, ends, sizes = kinds.equals(_IS_UPPER), starts + lengths, forms.lengths[entries]
        passed = upper.cast().sums_before()
        lowered = (
            upper[starts]
            & (passed[ends] - passed[starts]).equals(1)
            & ~((kinds > 0) | (text.equals(SPACE) & (upper | _is_in(text, HIDING)).next(False)))[ends]
            & (sizes > 0)
            & forms.values[forms.starts[entries] + sizes - 1].equals(0)
        )
        form = forms.values[lowered.where(forms.starts[entries], 0)]
        initials = lowered.where(self._letters(keys[starts] * self._most_forms + form), text[starts])
        return [text.put(starts, initials), lowered]

    def initials(self, text: Tensor) -> Tensor:
        """Flags for the small letter that a row starts with, after any leading signs."""
        return self._kinds(text).equals(_IS_LOWER) & (Rows(text).ranks(~_is_in(text, LEADING)) < 1)

    def _respelt(
        self, text: Tensor, starts: Tensor, lengths: Tensor, is_first: Tensor, in_capitals: Tensor
    ) -> Tensor:
        """All but `text` have an entry for each word."""
        keys, forms = self._keys(text), self._usual.strings
        entries, matched = self._usual.trie.longest(keys, starts)
        words, offsets = repeat(lengths)
        places, entry, is_initial = starts[words] + offsets, entries[words], offsets < 1
        given = text[places]
        form = forms.values[(offsets < forms.lengths[entry]).where(forms.starts[entry] + offsets, 0)]
        usual = self._letters(keys[places] * self._most_forms + form)
        is_final = (offsets > 1) & (offsets + 1).equals(lengths[words])
        lowered = is_final.where(self._final(given), self._inner(given))
        unknown = (in_capitals[words] & ~is_initial).where(lowered, given)
        new = matched.equals(lengths)[words].where(usual, unknown)
        return text.put(places, (is_first[words] & is_initial).where(given, new))
