"""Measure a corpus's conventions, which decide its task, and learn the tokenizer that the task asks for."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from rapidfuzz.distance import Indel

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.config import Config
from keras_s2s.corpora import Pair
from keras_s2s.text.casing import usual_spellings
from keras_s2s.text.characters import UNSPACED
from keras_s2s.text.conventions import Conventions
from keras_s2s.text.directions import untagged
from keras_s2s.text.repeats import doubled_phrases
from keras_s2s.text.sides import LETTERS, SENTENCES, SYMBOLS, sides_of, tags_in
from keras_s2s.tokenizer.growing import with_characters, with_tags, with_words
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokenizer.pieces import Tokenizer
from keras_s2s.tokenizer.symbols import learn_symbol_tokenizer, with_symbols
from keras_s2s.trainer.augment.prose import FINAL_STOP
from keras_s2s.trainer.augment.stems import shared_stem
from keras_s2s.trainer.data.training_data import TrainingData
from keras_s2s.trainer.planning.habits import may_be_listed, rewritten_kinds, with_habits

logger = logging.getLogger(__name__)

_DESCRIBED = {SENTENCES: "sentences", LETTERS: "words spelled in letters", SYMBOLS: "symbols between spaces"}
_ROUGH_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_SAMPLE_PAIRS = 10_000
_FEWEST_MEAN_WORDS = 2.5
_OPEN_VOCABULARY = 1000
# The share of their characters that the two sides have in common. Close languages stay under it.
_RESPELT = 0.88


def survey(
    pairs: Sequence[Pair], parent: Conventions | None = None, kind: Conventions | None = None
) -> Conventions:
    """From one direction's pairs in random order, whose `kind` may be known.

    A fine-tuned model keeps its `parent`'s conventions, and adds new words.
    """
    sample = pairs[:_SAMPLE_PAIRS]
    known = parent or kind or kind_of(sample)
    # Where sentences are only respelt, their capitals pass through.
    has_case = parent.spellings if parent else known.task.changes_language and _follows_case(sample)
    sources, targets = zip(*pairs, strict=True)
    listable = may_be_listed(sources)
    spellings = usual_spellings(sources, listable) if has_case else []
    targets = targets[: 3 * _SAMPLE_PAIRS]
    phrases = Counter(phrase for target in targets for phrase in doubled_phrases(target))
    doubled = [phrase for phrase, count in phrases.most_common(100) if count > 2 and " " not in phrase]
    old_spellings = known.spellings.split()
    known = replace(
        known,
        doubled=tuple(sorted({*known.doubled, *filter(may_be_listed(targets), doubled)})),
        # Of two spellings the later counts, so the parent's stay.
        spellings=" ".join([*sorted(set(spellings) - set(old_spellings)), *old_spellings]),
    )
    known = with_habits(known, pairs, listable)
    if parent:
        return known
    rewritten = rewritten_kinds(known, sample) | (set() if _names_pass(pairs[:2000]) else {"name"})
    # A model that writes its sources out again needs no help to carry anything that it can read.
    return replace(known, rewritten=tuple(sorted(rewritten | ({"machine"} if known.copies else set()))))


def kind_of(pairs: Sequence[Pair]) -> Conventions:
    pairs = pairs[:_SAMPLE_PAIRS]
    source, target = sides_of(*zip(*pairs, strict=True))
    if prose := SYMBOLS not in (source, target) and _is_prose(pairs):
        source = target = SENTENCES
    if source == target == SENTENCES:
        copies = prose and fmean(Indel.normalized_similarity(*pair) for pair in pairs[:2000]) > _RESPELT
    else:
        copies = source == target and fmean(shared_stem(pair, target)[2] > 0 for pair in pairs[:2000]) > 0.5
    return Conventions(prose, source=source, target=target, copies=copies)


def _is_prose(pairs: Sequence[Pair]) -> bool:
    sources, targets = ([_ROUGH_WORD.findall(text) for text in side] for side in zip(*pairs, strict=True))
    if min(fmean(map(len, sources)), fmean(map(len, targets))) < _FEWEST_MEAN_WORDS:
        return False
    # Number words and tags come in rows too, but with no stops and from a short list.
    stops = fmean(all(map(FINAL_STOP.search, pair)) for pair in pairs)
    vocabulary = min(len({word for row in side for word in row}) for side in (sources, targets))
    return stops > 0.2 or vocabulary > _OPEN_VOCABULARY


def _follows_case(pairs: Sequence[Pair]) -> bool:
    """Whether sources are in ordinary case, and targets start as they do. Restoring case is another task."""
    clashes = fmean(
        {source[0].isupper(), target[0].isupper()} == {True, False}
        and (source[0].islower() or target[0].islower())
        for source, target in pairs
    )
    return clashes < 0.2 and fmean(source.upper() != source for source, _ in pairs) > 0.8


def _names_pass(pairs: Sequence[Pair]) -> bool:
    """Whether the sides are written in one alphabet, and now and then share a word."""
    sources, targets = (Counter(filter(str.isalpha, "".join(side))) for side in zip(*pairs, strict=True))
    scale = sources.total() / max(targets.total(), 1)
    overlap = sum(min(count, scale * targets[letter]) for letter, count in sources.items())
    sharing = fmean(any(word in target for word in _LONG_WORD.findall(source)) for source, target in pairs)
    return overlap > 0.5 * sources.total() and sharing > 0.01


def with_tokenizer_kind(config: Config, conventions: Conventions) -> Config:
    """The task's kind of tokenizer, unless one is set."""
    if config.tokenizer.kind:
        return config
    source, target, kind = (
        _DESCRIBED[conventions.source],
        _DESCRIBED[conventions.target],
        conventions.task.tokenizer,
    )
    sides = f"the sources are {source} and the targets {target}"
    copies = ", and a target repeats most of its source" if conventions.copies else ""
    logger.info(
        "%s%s, so tokenizer.kind is %s",
        f"both sides are {source}" if source == target else sides,
        copies,
        kind,
    )
    return config.updated({"tokenizer.kind": kind})


def tokenizer_for(
    config: Config, data: TrainingData, conventions: Conventions, parent: RunFolder | None
) -> Tokenizer:
    """A new one, or the parent's with what the new corpus needs."""
    pairs = data.sample(config.tokenizer.sample_pairs)
    if tags := conventions.language_tags:
        pairs = [Pair(untagged(source)[1], target) for source, target in pairs]
    if not parent:
        return with_tags(_new_tokenizer(config, data, conventions, pairs), tags or ())
    tokenizer, kind = parent.load_tokenizer(), config.tokenizer.kind
    if conventions.task.writes_symbols and kind == "symbols":
        tokenizer = with_symbols(tokenizer, [], [f" {one}" for one in _target_symbols(data)])
    texts, size = [text for pair in pairs for text in pair], config.tokenizer.vocab_size
    tokenizer = with_characters(tokenizer, texts, kind in ("bpe", "unigram"))
    if size and size > (parent.config.tokenizer.vocab_size or size):
        tokenizer = with_words(tokenizer, texts, size)
    # The parent has learned its own tags in the pieces that it had.
    old = parent.conventions.language_tags if parent.conventions else tags
    return with_tags(tokenizer, [tag for tag in tags or () if tag not in (old or ())])


def _new_tokenizer(
    config: Config, data: TrainingData, conventions: Conventions, pairs: list[Pair]
) -> Tokenizer:
    settings, task = config.tokenizer, conventions.task
    assert settings.kind and settings.vocab_size
    if settings.kind != "symbols":
        texts, marks = (
            (text for pair in pairs for text in pair),
            config.training.augment and task.augmenter == "prose",
        )
        return learn_tokenizer(texts, settings.kind, settings.vocab_size, marks=marks, spacing=data.spacing)
    sources, targets = zip(*pairs, strict=True)
    if conventions.source == SYMBOLS:
        whole = sorted({f" {symbol}" for source in sources for symbol in source.split(" ")})
    else:
        # A tag of one letter is left to be spelled, or it would also swallow the first letter of a word.
        whole = [tag for tag in tags_in(sources, targets) if len(tag.strip()) > 1]
    size = settings.vocab_size if conventions.source == SENTENCES else None
    if task.writes_symbols:
        return learn_symbol_tokenizer(
            sources, whole, [f" {one}" for one in _target_symbols(data)], size, None
        )
    return learn_symbol_tokenizer(sources + targets, whole, [], size, data.spacing)


def _target_symbols(data: TrainingData) -> list[str]:
    """Of every pair, commonest first. A sample could miss one, which the model could then never write."""
    targets = (target for _, target in data.store.stream(data.indices))
    return [symbol for symbol, _ in Counter(one for text in targets for one in text.split(" ")).most_common()]
