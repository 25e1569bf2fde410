"""The rules of text with no trained model: a small tokenizer, and a search that rewrites its sources."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from keras_s2s import Translator
from keras_s2s.artifacts.export_folder import ModelInfo
from keras_s2s.text.conventions import Conventions, Direction, with_whole_alphabets
from keras_s2s.tokenizer.learning import learn_tokenizer

WORDS = [
    "the",
    "a",
    "is",
    "not",
    "very",
    "and",
    "or",
    "of",
    "to",
    "in",
    "it",
    "we",
    "open",
    "file",
    "cat",
    "dog",
    "red",
    "car",
    "get",
    "now",
    "here",
    "sees",
    "café",
    "Paris",
]
SIGNS = " .,:;!?'\"()&%$-/“”…0123456789"
ENGLISH = Conventions(
    prose=True,
    doubled=("we",),
    spellings=" ".join([*WORDS, "fifteen", "été"]),
    alphabet=with_whole_alphabets("".join(WORDS) + "bcjkmquwxyz" + SIGNS, has_case=True),
    # Past the hundredth, a word may be a name.
    common=" ".join([*WORDS[:12], *["the"] * 90, *WORDS[12:]]),
    abbreviations=("Abs",),
    acronyms=("EU", "US"),
    stressed=("NOW",),
    loose=("century", "pm"),
    quotes=("«\xa0", "\xa0»"),
)
CHINESE = Conventions(prose=True, alphabet="猫狗看请打开和很大了。，！？「」0123456789 ", loose=())
LEXICON = Conventions(source="letters", target="letters", alphabet="acdeghinorst", loose=())


@cache
def tokenizer(marks=True):
    texts = [" ".join(WORDS), " ".join(WORDS).title(), ENGLISH.alphabet, CHINESE.alphabet]
    return learn_tokenizer(
        [f"{text} {number}" for text in texts for number in range(20)], "bpe", 600, marks=marks
    )


class Scripted:
    """A backend whose hypothesis k is its source, with each id changed by `tables[k]`. A 0 leaves one out."""

    workers, batch_beam = 1, 10

    def __init__(self, conventions=ENGLISH, swaps=({},), marks=True, max_tokens=64, languages=("en", "fr")):
        self.tokenizer, beam = tokenizer(marks), len(swaps)
        self.info = ModelInfo(
            "scripted", Path("scripted"), *languages, max_tokens, beam, beam, 1.0, conventions
        )
        self.tables = np.tile(np.arange(self.tokenizer.size), (beam, 1))
        for table, changes in zip(self.tables, swaps, strict=True):
            assert all(map(self.tokenizer.has_piece, filter(None, [*changes, *changes.values()])))
            table[self.tokenizer.ids(changes)] = [
                self.tokenizer.ids([new])[0] if new else 0 for new in changes.values()
            ]
        # Each token costs the same, but for "dog", which is unlikely.
        self.costs = np.where(np.arange(self.tokenizer.size) == self.tokenizer.ids(["▁dog"]), -4, -0.125)
        self.costs = self.costs.astype(np.float32)
        self.costs[0] = 0

    def check(self, options):
        pass

    def search(self, batch, options):
        ids = self.tables[:, batch.source_ids].transpose(1, 0, 2)
        log_probs = self.costs[batch.source_ids].sum(1, keepdims=True) - np.arange(
            len(self.tables), dtype=np.float32
        )
        return ids, log_probs, log_probs, np.zeros(log_probs.shape, bool)

    def in_graph(self, source_ids):
        """The same search, against the array interface."""
        graph, ids = source_ids.graph, source_ids.cast()
        targets = graph.join(*(graph.tensor(table).take(ids).with_axis(1) for table in self.tables), axis=1)
        sums = graph.tensor(self.costs).take(ids).sums(axis=1).part(-1, axis=1)
        log_probs = sums - np.arange(len(self.tables), dtype=np.float32)
        return targets, log_probs, log_probs, log_probs > 1.0


def scripted(*arguments, **settings):
    return Translator(Scripted(*arguments, **settings))


def with_two_targets():
    """Into French and German, which differ in their numbers."""
    tags = {"fr": ">>fr<<", "de": ">>de<<"}
    directions = tuple(Direction("en", code, replace(ENGLISH, tag=tag)) for code, tag in tags.items())
    return scripted(
        replace(ENGLISH, directions=directions, language_tags=(*tags.values(),)), languages=("en", None)
    )


def shown(translator, text, **options):
    """What the model reads of each segment, with □ for a slot, and ‹ and › for a pair."""
    slots, openers, closers = translator.tokenizer.stand_ins
    signs = dict.fromkeys(slots, "□") | dict.fromkeys(openers, "‹") | dict.fromkeys(closers, "›")
    [prepared] = translator.prepare([text], **options)
    texts = translator.tokenizer.decode((segment.source for segment in prepared.segments), keep_marks=True)
    return [text.translate(str.maketrans(signs)).replace("‹ ", "‹").replace(" ›", "›") for text in texts]
