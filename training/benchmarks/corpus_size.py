"""Peak memory and time to the first step, for a corpus and for one ten times its size.

    python -m training.benchmarks.corpus_size CORPUS...

The larger corpus is the given one with each pair also joined to other pairs' first words, so that its lines
differ. Each size trains the default model for a few steps in a fresh process.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from keras_s2s.corpora import Pair, open_corpus
from keras_s2s.trainer import train
from keras_s2s.trainer.checkpoints import load_checkpoint

STEPS = 5


def write_corpus(pairs: list[Pair], copies: int, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            for index, pair in enumerate(pairs):
                other = pairs[(index + 1009 * copy) % len(pairs)]
                sides = (
                    f"{own} {added.split()[0]}" if copy else own
                    for own, added in zip(pair, other, strict=True)
                )
                file.write("\t".join(sides) + "\n")


def measure(corpus: Path) -> tuple[float, float]:
    """Seconds until the first update is made, and the peak resident megabytes of the whole run."""
    output = corpus.with_suffix(".run")
    train(output, train=corpus, columns="1,2", max_steps=STEPS, started_at=time.monotonic())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return load_checkpoint(output).state.setup_seconds, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", nargs="+", type=Path)
    pairs = [pair for pair in open_corpus(parser.parse_args().corpus) if all(pair)]
    print("| Pairs | Seconds to the first step | Peak memory, MB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            corpus = Path(folder, f"{copies}.tsv")
            write_corpus(pairs, copies, corpus)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(measure, corpus).result()
            print(f"| {copies * len(pairs):,} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
