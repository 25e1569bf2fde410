"""What looking for spans and layout costs on sentences that have none: the default over `protect=False`."""

import argparse
import logging
from functools import partial
from pathlib import Path

from keras_s2s import Translator
from keras_s2s.corpora import open_corpus
from keras_s2s.text.spans import protected_spans
from training.benchmarks.figures import spread
from training.benchmarks.text_graph import ratio_of_times

WINDOW = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="pairs, whose sources are translated")
    parser.add_argument("exports", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # Each call would name the lines to check.
    sources = [source for source, _ in open_corpus(given.corpus) if not protected_spans(source, (), ())]
    windows = [sources[start : start + WINDOW] for start in range(0, len(sources), WINDOW)]
    print("| Export | Ratio of times |\n| --- | --- |")
    for export in given.exports:
        translate = Translator.load(export).translate
        translate(sources)
        sides = translate, partial(translate, protect=False)
        print(
            f"| {export.name} | {spread([ratio_of_times(sides, windows) for _ in range(given.rounds)], 3)} |"
        )


if __name__ == "__main__":
    main()
