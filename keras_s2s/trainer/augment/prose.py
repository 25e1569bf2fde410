"""Changes to training pairs that show the model text as people type it.

A corpus of clean sentences has few rare names, no placeholders and a stop after every sentence. Each change
here is made to both sides, so that the pair stays a true translation.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from keras_s2s.corpora import Pair
from keras_s2s.text import marks
from keras_s2s.text.casing import WORD, usual_spellings
from keras_s2s.text.characters import STOPS
from keras_s2s.text.conventions import Conventions, completed
from keras_s2s.text.masking import Pass
from keras_s2s.text.rules import TextRules
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.trainer.augment.made_up import MadeUp
from keras_s2s.trainer.augment.own_spans import with_stand_ins
from keras_s2s.trainer.augment.word_links import Link, WordLinks, any_phrase, joined, numerals

# One stop alone, and so no ellipsis.
FINAL_STOP = re.compile(rf"(?<![{STOPS}]) ?(?!…)[{STOPS}]$")

# The share of pairs that get each change to their words. A pair gets at most one.
_COPIES, _SLOTS, _TERMS, _PAIRS, _TAGS, _FRAGMENTS = 0.11, 0.035, 0.035, 0.035, 0.005, 0.04
# Pairs with digits or number words are few, and the only ones that show where a number goes.
_NEW_NUMBERS, _NEW_COUNTS = 0.5, 0.4
# A corpus's own names are too few, and are learned by heart.
_NEW_NAMES = 0.4
# With protection, the model reads a stand-in for each of the corpus's own spans. Without it, the span itself.
_OWN_SPANS = 0.7
# The share that get each change to their form.
_NO_STOP, _OTHER_INITIAL, _SOME_CAPITALISED, _QUOTES, _BESIDE = 0.12, 0.08, 0.02, 0.02, 0.025
_OTHER_APOSTROPHE = 0.08
# With protection, the model reads a rare first word in lower case. Without it, as it stands.
_RARE_OPENING = 0.7
_COPIED_KINDS = {"name": 5, "number": 2, "identifier": 1.5, "placeholder": 2, "link": 0.4, "emoji": 0.2}
_QUOTATION_MARKS = ("“”", "“”", '""', '""', "«»", "()", "‘’")
_LIST_MARKS = ("- ", "* ", "• ", "> ", "# ", "{}. ", "{}) ")
_DIGIT, _WORD, _INNER_APOSTROPHE = map(re.compile, (r"\d", WORD, r"\b['’]\b"))


class Augmenter:
    """Knows the corpus. Called with pairs and a seed, it gives the same changed pairs every time."""

    def __init__(
        self, sample: Sequence[Pair], tokenizer: Tokenizer, conventions: Conventions, share: float = 1.0
    ) -> None:
        """Only that `share` of the pairs may be changed."""
        self.conventions, self.has_marks, self._share = conventions, tokenizer.has_marks, share
        self.pieces = pieces = tokenizer.all_pieces
        self.rules = TextRules(completed(conventions, pieces), tokenizer.stand_ins, 1, pieces=pieces)
        self.loose = Pass(self.rules.loose)
        self.links = WordLinks(sample, tokenizer)
        self.words = [word for word in self.links.target_words if word.isalpha()] or ["word"]
        self.spellings = set(usual_spellings(target for _, target in sample))
        self.numerals = numerals(source for source, _ in sample)
        self.copied = {
            kind: share for kind, share in _COPIED_KINDS.items() if kind not in conventions.rewritten
        }

    def __call__(self, pairs: Iterable[Pair], seed: str) -> Iterator[Pair]:
        changes, chooser = _Changes(self, Random(seed)), Random(f"share {seed}")
        for source, target in pairs:
            if chooser.random() >= self._share:
                yield Pair(source, target)
                continue
            yield Pair(*changes.to_form(*changes.to_words(source, target), source[:1].isupper()))


class _Changes:
    def __init__(self, corpus: Augmenter, random: Random) -> None:
        self._corpus, self._random = corpus, random
        self._made_up = MadeUp(random, corpus.words, corpus.pieces)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def to_words(self, source: str, target: str) -> tuple[str, str]:
        corpus, draw = self._corpus, self._random.random()
        # Any other number there would teach the model to copy the 8 of "8 p.m.".
        if _DIGIT.search(source) and corpus.loose.compiled[0].search(source):
            return source, target
        if corpus.has_marks and corpus.rules.has_signs(source) and self._chance(_OWN_SPANS):
            changed = with_stand_ins(Pair(source, target), corpus.rules, self._random)
            if changed.source != source:
                return changed
        if "number" in corpus.copied and _DIGIT.search(source) and self._chance(_NEW_NUMBERS):
            links = [link for link in corpus.links(source, target) if source[link.source].isdigit()]
            return _replaced(source, target, [_both(link, self._made_up.kinds["number"]()) for link in links])
        if (
            "number" in corpus.copied
            and self._chance(_NEW_COUNTS)
            and not corpus.numerals.isdisjoint(source.split())
        ):
            return self._counts(source, target)
        if "name" in corpus.copied and self._chance(_NEW_NAMES) and _shares_a_name(source, target):
            links = [link for link in corpus.links(source, target) if link.is_shared]
            names = [_both(link, self._made_up.name()) for link in links if source[link.source].istitle()]
            return _replaced(source, target, names)
        for share, change, possible in (
            (_COPIES, self._copies, corpus.copied),
            (_SLOTS, self._slots, corpus.has_marks),
            (_TERMS, self._terms, corpus.has_marks),
            (_PAIRS, self._pairs, corpus.rules.stand_ins == marks.PAIRED),
            (_TAGS, self._tags, "tag" not in corpus.conventions.rewritten),
            (_FRAGMENTS, self._fragment, True),
        ):
            if (draw := draw - share) < 0:
                links = corpus.links(source, target) if possible else []
                return change(source, target, links) if links else (source, target)
        return source, target

    def _chosen(self, links: list[Link]) -> list[Link]:
        """Mostly one, sometimes several. Names and numbers come first, as they stand where such things do."""
        count = 1
        while self._chance(0.25):
            count += 1
        fit = [link for link in links if link.is_shared or link.rarity]
        return sorted(fit, key=lambda link: self._random.random() - 0.7 * link.is_shared)[:count]

    def _with_phrases(self, links: list[Link]) -> list[Link]:
        """Some neighbours joined into one link."""
        kept = links[:1]
        for link in links[1:]:
            if (
                link.rarity
                and kept[-1].rarity
                and self._chance(0.5)
                and (phrase := joined(kept[-1], link, links))
            ):
                kept[-1] = phrase
            else:
                kept.append(link)
        return kept

    def _copies(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        kinds, shares = zip(*self._corpus.copied.items(), strict=True)
        texts = [
            _both(link, self._made_up.kinds[self._random.choices(kinds, shares)[0]]())
            for link in self._chosen(links)
        ]
        return _replaced(source, target, texts)

    def _counts(self, source: str, target: str) -> tuple[str, str]:
        """Digits or a slot for a number word, since what counts is followed by no article."""
        corpus, random = self._corpus, self._random
        links = [link for link in corpus.links(source, target) if source[link.source] in corpus.numerals]
        is_slot = corpus.has_marks and self._chance(0.5)
        count = random.choice(marks.SLOTS) if is_slot else str(int(10 ** random.uniform(0.31, 4)))
        return _replaced(source, target, [_both(link, count) for link in links[:1]])

    def _slots(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        slots = self._random.sample(marks.SLOTS, len(marks.SLOTS))
        chosen = zip(self._chosen(links), slots, strict=False)
        return _replaced(source, target, [_both(link, slot) for link, slot in chosen])

    def _pairs(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        """Paired stand-ins around linked words and phrases (Hanneman and Dinu, 2020)."""
        pairs = self._random.sample([*zip(marks.OPENERS, marks.CLOSERS, strict=True)], len(marks.OPENERS))
        # Around sure links alone, a tag would come to mean that its words are translated one by one.
        phrase = any_phrase(source, target, links, self._random) if self._chance(0.6) else None
        chosen = [phrase] if phrase else self._chosen(self._with_phrases(self._with_phrases(links)))
        texts = []
        for link, pair in zip(chosen, pairs, strict=False):
            around = [marks.spaced(mark) for mark in pair]
            texts.append((link, source[link.source].join(around), target[link.target].join(around)))
        return _replaced(source, target, texts)

    def _terms(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        """A term that was always the model's own word could be ignored, so most are made up."""
        random, terms = self._random, []
        for link in self._chosen([link for link in self._with_phrases(links) if not link.is_shared]):
            term = target[link.target]
            if self._chance(0.7):
                # The first letter stays, and with it the choice between "le" and "l'", or "a" and "an".
                term = (
                    term[0]
                    + (self._made_up.word() if self._chance(0.6) else random.choice(self._corpus.words))[1:]
                )
                while self._chance(0.2):
                    term += random.choice("  -") + random.choice(self._corpus.words)
            terms.append(_both(link, term))
        target = _replaced(source, target, terms)[1]
        for link, _, term in sorted(terms, key=lambda entry: -entry[0].source.start):
            before, after = source[: link.source.start], source[link.source.stop :]
            if link.target.start == 0 and self._chance(0.7):
                term = term[0].lower() + term[1:]  # A glossary has it so, even where it starts a sentence.
            source = marks.with_term(before, source[link.source], term) + after
        return source, target

    def _tags(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        tags = self._made_up.tags()
        wrapped = [
            (link, source[link.source].join(tags), target[link.target].join(tags))
            for link in self._chosen(links)[:1]
        ]
        return _replaced(source, target, wrapped)

    def _fragment(self, source: str, target: str, links: list[Link]) -> tuple[str, str]:
        """A word or a short phrase alone. Rare words are favoured, as they would seldom get a turn."""
        if not (links := [link for link in self._with_phrases(links) if link.rarity]):
            return source, target
        [link] = self._random.choices(links, [link.rarity for link in links])
        source, target = source[link.source], target[link.target]
        if self._corpus.conventions.spellings:
            if self._chance(0.4) or source[0].isupper():
                return _capitalised(source), _capitalised(target)
            return source, self._in_lower_case(target)
        return source, target

    def to_form(self, source: str, target: str, had_a_capital: bool) -> tuple[str, str]:
        random, has_case = self._random, self._corpus.conventions.spellings
        if self._chance(_NO_STOP):
            (bare_source, stop), (bare_target, other) = (
                FINAL_STOP.subn("", text) for text in (source, target)
            )
            if stop and other and bare_source and bare_target:
                source, target = bare_source, bare_target
        # A capital that `to_words` has added is there to be learned.
        lowered = self._corpus.rules.casing.opening_in_lower_case(source) if had_a_capital else source
        if has_case and self._chance(_OTHER_INITIAL):
            if source[0].isupper():
                source, target = self._lowered(source, target), self._in_lower_case(target)
            elif source[0].islower():
                source, target = _capitalised(source), _capitalised(target)
        elif lowered != source and self._chance(_RARE_OPENING):
            source, target = lowered, self._in_lower_case(target)
        elif has_case and self._chance(_SOME_CAPITALISED):
            first, *words = source.split(" ")
            words = [
                _capitalised(word) if word not in target and self._chance(0.6) else word for word in words
            ]
            source = " ".join([first, *words])
        if self._chance(_OTHER_APOSTROPHE):
            source = _INNER_APOSTROPHE.sub(lambda match: "’" if match[0] == "'" else "'", source)
        if self._chance(_QUOTES):
            quotes = random.choice(_QUOTATION_MARKS)
            source, target = source.join(quotes), target.join(quotes)
        if self._chance(_BESIDE):
            beside = self._beside()
            source, target = source.join(beside), target.join(beside)
        return source, target

    def _beside(self) -> tuple[str, str]:
        """What stands before a sentence and after it."""
        kind = self._random.choice(["emoji"] * 6 + ["link", "number", "number"])
        if kind not in self._corpus.copied:
            return "", ""
        if kind == "number":
            return self._random.choice(_LIST_MARKS).format(self._random.randint(1, 50)), ""
        text = self._made_up.kinds[kind]()
        return (f"{text} ", "") if self._chance(0.1) else ("", f" {text}")

    def _lowered(self, source: str, target: str) -> str:
        """All in lower case, but for what was made up to be copied."""
        made_up = set(_WORD.findall(target)) - self._corpus.spellings
        return _WORD.sub(lambda match: match[0] if match[0] in made_up else match[0].lower(), source)

    def _in_lower_case(self, target: str) -> str:
        """With a small initial, unless its first word always has a capital."""
        first = _WORD.match(target)
        return (
            target[0].lower() + target[1:] if first and first[0].lower() in self._corpus.spellings else target
        )


def _shares_a_name(source: str, target: str) -> bool:
    words = _WORD.findall(target)
    return any(word in words for word in _WORD.findall(source) if len(word) > 2 and word.istitle())


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _both(link: Link, text: str) -> tuple[Link, str, str]:
    return link, text, text


def _replaced(source: str, target: str, texts: list[tuple[Link, str, str]]) -> tuple[str, str]:
    """With new text for both ends of some links. From the right, so that the other places stay true."""
    for link, text, _ in sorted(texts, key=lambda entry: -entry[0].source.start):
        source = source[: link.source.start] + text + source[link.source.stop :]
    for link, _, text in sorted(texts, key=lambda entry: -entry[0].target.start):
        target = target[: link.target.start] + text + target[link.target.stop :]
    return source, target
