"""How often tags around a word or a phrase come out around exactly its translation.

What translates what is judged by co-occurrence in a corpus, so the model's attention has no say in it.
"""

import argparse
import logging
import random
from itertools import pairwise
from pathlib import Path

from keras_s2s import RunFolder, Translator
from keras_s2s.corpora import open_corpus
from keras_s2s.trainer.augment.word_links import WordLinks, joined


def tagged(text: str, part: slice) -> str:
    return f"{text[: part.start]}<b>{text[part]}</b>{text[part.stop :]}"


def cases(pairs: list[tuple[str, str]], links_of: WordLinks) -> list[tuple[str, str]]:
    """Each pair with tags on one word, and on one phrase, where it has any that are linked."""
    choose, made = random.Random(1).choice, []
    for source, target in pairs:
        words = links_of(source, target)
        phrases = [phrase for two in pairwise(words) if (phrase := joined(*two, words))]
        for link in map(choose, filter(None, (words, phrases))):
            # Tags never part an elided word from its apostrophe.
            end = link.target.stop + target.startswith("'", link.target.stop)
            made.append((tagged(source, link.source), tagged(target, slice(link.target.start, end))))
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("train", type=Path, help="pairs from which the links are learned")
    parser.add_argument("test", type=Path, help="pairs, whose sources are translated")
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # Each call would name the lines to check.
    known = list(open_corpus(given.train))
    random.Random(1).shuffle(known)
    links_of = WordLinks(known, RunFolder(given.run).load_tokenizer())
    translate = Translator.load(given.run).translate
    sources = [source for source, _ in open_corpus(given.test)]
    asked, wanted = zip(*cases(list(zip(sources, translate(sources), strict=True)), links_of), strict=True)
    right = sum(found == text for found, text in zip(translate(asked), wanted, strict=True))
    print(f"{right / len(asked):.1%} of {len(asked):,} cases")


if __name__ == "__main__":
    main()
