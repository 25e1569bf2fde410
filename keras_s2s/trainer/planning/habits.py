"""Measure how a corpus writes: its characters, and what its targets do with capitals, numbers and signs.

These decide what the model is given to read, and what is carried past it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from keras_s2s.corpora import Pair
from keras_s2s.limits import FEWEST_SENTENCES
from keras_s2s.text.characters import CLOSING_QUOTES, OPENING_QUOTES, QUOTES, is_unspaced
from keras_s2s.text.conventions import COMMON_WORDS, Conventions, with_whole_alphabets
from keras_s2s.text.marks import MACHINE, StandIns
from keras_s2s.text.masking import Masked, Pass
from keras_s2s.text.numbers import ANY_NOTATION, Values
from keras_s2s.text.rules import TextRules
from keras_s2s.text.spans import ALL_KINDS, KINDS, Runs

_FEWEST_EXAMPLES = 5
# A character is learned if it comes once in so many sources.
_RAREST = 5000
_SAMPLE_PAIRS = 30_000
_MOST_LISTED = 300

_MARKUP = re.compile(r"<[^<>]*>|://\S+")
_WORD = re.compile(r"[^\W\d_]+")
_BEFORE_AN_INNER_STOP = re.compile(r"(?<![\w.'’])([^\W\d_]{2,6})\. ")
# Not those with stops, such as "U.S.". A model ends its sentence at them, so they are always carried.
_WITH_INNER_CAPITAL = re.compile(r"(?<![\w%$])[^\W\d_]+[A-Z][^\W\d_]*(?![\w(])")
_WORD_AFTER_A_NUMBER = re.compile(r"(?<![\d.,])(\d+)(?:[:.]\d\d)?(?:([a-z]{2})[ -]| )?((?:[^\W\d_]\.?)+)")
_DECIMAL_MARK = re.compile(r"(?<![\d.,])\d+([.,])\d\d?(?![\d.,]?\d)")
_QUOTATION = re.compile(rf"(?<!\w)([{OPENING_QUOTES}] ?)[^{QUOTES}]*?( ?[{CLOSING_QUOTES}])")
_ACCESS_KEY = re.compile(r"(?<!\S)(?:[_~&][A-Z][a-z]+|[A-Z][a-z]*[_~&][a-z]+)(?![\w(;])")


def may_be_listed(sentences: Iterable[str]) -> Callable[[str], bool]:
    """Whether a word, in any case, is in enough of `sentences` to be stored where anyone can read it."""
    counts = Counter(word for one in set(map(str.casefold, sentences)) for word in set(_WORD.findall(one)))
    return lambda text: all(counts[word] >= FEWEST_SENTENCES for word in _WORD.findall(text.casefold()))


def with_habits(known: Conventions, pairs: Sequence[Pair], listable: Callable[[str], bool]) -> Conventions:
    """What `known` has from a parent stays, but for the style of quotations."""
    # Without the insides of tags and links.
    sample = [Pair(*(_MARKUP.sub(" ", text) for text in pair)) for pair in pairs[:_SAMPLE_PAIRS]]
    words = Counter(word for source, _ in sample for word in _WORD.findall(source))
    stopped = Counter(word for source, _ in sample for word in _BEFORE_AN_INNER_STOP.findall(source))
    abbreviations = (
        word for word, count in stopped.most_common(_MOST_LISTED) if count >= max(3, words[word] / 2)
    )
    common = [word for word, _ in words.most_common() if word.islower() and listable(word)][:COMMON_WORDS]
    acronyms, stressed = _capitals(pairs, words)
    decimals = (Counter(_DECIMAL_MARK.findall("\n".join(side))) for side in zip(*sample, strict=True))

    def both(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({*old, *filter(listable, new)}))

    return replace(
        known,
        alphabet="".join(sorted({*known.alphabet, *_alphabet(pairs, known)})),
        common=known.common or " ".join(common),
        abbreviations=both(known.abbreviations, abbreviations),
        acronyms=both(known.acronyms, acronyms),
        stressed=both(known.stressed, stressed),
        loose=both(known.loose or (), _loose_words(pairs)),
        decimals=tuple(old or _usual(marks) for old, marks in zip(known.decimals, decimals, strict=True)),
        quotes=_quotes(sample) or known.quotes,
    )


def _usual(counts: Counter[str]) -> str:
    return next((mark for mark, count in counts.most_common(1) if count >= _FEWEST_EXAMPLES), "")


def _alphabet(pairs: Sequence[Pair], known: Conventions) -> str:
    counts = Counter("".join(source for source, _ in pairs))
    if known.task.takes_items:  # Any character that it saw is its best guess. A few spaces teach nothing.
        return "".join(one for one, count in counts.items() if one != " " or 100 * count >= len(pairs))

    def is_large(character: str) -> bool:
        return character.isalpha() and (is_unspaced(character) or "가" <= character <= "힣")

    # In a script of thousands of characters each one is rare, and yet the model does better to read it.
    fewest = 1 + len(pairs) // _RAREST
    has_large_script = 10 * sum(counts[one] for one in counts if is_large(one)) > counts.total()
    learned = (
        one for one, count in counts.items() if count >= fewest or (has_large_script and is_large(one))
    )
    return with_whole_alphabets("".join(learned), bool(known.spellings))


def _kept(examples: Iterable[tuple[str, bool]]) -> Iterator[tuple[str, int, float]]:
    """Each thing, from the commonest on, with how often it came and the share of those that it was kept."""
    seen, kept = Counter[str](), Counter[str]()
    for thing, is_kept in examples:
        seen[thing] += 1
        kept[thing] += is_kept
    return ((thing, count, kept[thing] / count) for thing, count in seen.most_common())


def _with_inner_capitals(pairs: Sequence[Pair]) -> Iterator[tuple[str, str]]:
    """Each such word of a source, with its pair's target."""
    for source, target in pairs:
        if not (source[1:].islower() or source.isupper()):
            yield from ((word, target) for word in _WITH_INNER_CAPITAL.findall(source))


def _capitals(pairs: Sequence[Pair], words: Counter[str]) -> tuple[list[str], list[str]]:
    """The acronyms that are translated. And the words in capitals that are far commoner in lower case."""
    target_words = Counter(word for _, target in pairs[:_SAMPLE_PAIRS] for word in _WORD.findall(target))

    def is_shouted(word: str, counts: Counter[str]) -> bool:
        return len(word) > 1 and word.isupper() and counts[word.lower()] >= 10 * max(counts[word], 1)

    examples = list(_with_inner_capitals(pairs))
    # NOT becomes another common word in capitals. WHO becomes another acronym.
    answered = (
        (word, any(is_shouted(one, target_words) for one in _WORD.findall(target)))
        for word, target in examples
        if is_shouted(word, words)
    )
    ordinary = {word for word, _, share in _kept(answered) if share >= 0.3}
    acronyms, stressed = [], []
    for word, count, share in _kept((word, word in target) for word, target in examples):
        if count >= 3 and share < 0.8 and word not in ordinary:
            acronyms.append(word)
        elif share < 0.5 and len(word) > 2 and is_shouted(word, words):
            stressed.append(word)
    return acronyms[:_MOST_LISTED], stressed[:_MOST_LISTED]


def _loose_words(pairs: Sequence[Pair]) -> set[str]:
    examples = [
        (ending, word.replace(".", "").lower(), number in re.findall(r"\d+", target))
        for source, target in pairs
        for number, ending, word in _WORD_AFTER_A_NUMBER.findall(source)
    ]

    def loose(endings: set[str]) -> set[str]:
        found = _kept((word, is_kept) for ending, word, is_kept in examples if ending not in endings)
        return {word for word, count, share in found if count >= _FEWEST_EXAMPLES and share < 0.5}

    # In "19th century" the word changes the number. In "8pm today" its ending does.
    return loose(loose(set()))


def _quotes(pairs: Sequence[Pair]) -> tuple[str, ...]:
    """Straight marks are what people type for want of the right ones, so they count for less."""
    styles = Counter(style for _, target in pairs for style in _QUOTATION.findall(target))
    style = max(styles, key=lambda style: styles[style] * (1 if '"' in style else 5), default=())
    return tuple(mark.replace(" ", "\xa0") for mark in style) if styles[style] >= 3 else ()


def rewritten_kinds(known: Conventions, pairs: Sequence[Pair]) -> set[str]:
    """What the targets mostly do not repeat from their sources."""
    rules = TextRules(known, StandIns(), max_tokens=1)
    finders = {kind: Pass(*found) for kind, found in KINDS.items()}
    machine_text = Runs(rules.alphabet).machine_text(())[0]
    values = Values(ANY_NOTATION)

    def examples(source: str, target: str) -> Iterator[tuple[str, bool]]:
        for kind, finder in finders.items():
            yield from ((kind, match[0] in target) for match in finder.compiled[0].finditer(source))
        masked = Masked(source).apply([ALL_KINDS, machine_text])
        yield from (
            ("machine", masked.written(*one.span()) in target) for one in re.finditer(MACHINE, masked.text)
        )
        yield from (("access key", label in target) for label in _ACCESS_KEY.findall(source))
        if numbers := values(source):
            yield "number", numbers == values(target)
        if not any(map(str.isalpha, source)):
            yield "letterless", source.replace(" ", "") == target.replace(" ", "")

    # A few famous acronyms are translated anywhere. The rare ones tell what becomes of a new one.
    acronyms = _kept((word, word in target) for word, target in _with_inner_capitals(pairs))
    rare = (("acronym", bool(share)) for _, count, share in acronyms if count == 1)
    found = [*rare, *(one for pair in pairs if rules.has_signs(pair.source) for one in examples(*pair))]
    # In clean prose, the little that looks like machine text is slips of the pen, which no target repeats.
    fewest = dict.fromkeys(["machine", "acronym", *KINDS], max(_FEWEST_EXAMPLES, len(pairs) // 50))
    # Small numbers are often written out, so fewer of them need be kept.
    least_kept = {"number": 0.3, "acronym": 0.3}
    return {
        kind
        for kind, count, share in _kept(found)
        if count >= fewest.get(kind, _FEWEST_EXAMPLES) and share < least_kept.get(kind, 0.5)
    }
