"""The recipe for word-level tasks: train with the defaults, join several seeds if asked, and score.

    python training/word_level.py runs g2p/fre g2p/dut --minutes 5 --members 3

A task such as g2p/fre stands for g2p/fre.train.tsv.gz, g2p/fre.valid.tsv.gz and g2p/fre.test.tsv.gz.
Finished runs are not trained again.
"""

import argparse
import logging
import statistics
from pathlib import Path

from keras_s2s import Translator, ensemble, evaluate, train

# Each as a percentage.
MEASURES = {"word_error_rate": 100, "symbol_error_rate": 100, "chrf": 1}


def trained(task: Path, output: Path, minutes: float, members: int) -> Path:
    runs = [output / f"{task.parent.name}-{task.name}-{seed + 1}" for seed in range(members)]
    corpora = {split: f"{task}.{split}.tsv.gz" for split in ("train", "valid")}
    for seed, run in enumerate(runs, 1):
        if train(run, **corpora, max_minutes=minutes, seed=seed).stopped_by:
            raise SystemExit(1)
    return runs[0] if members == 1 else ensemble(runs, output=output / f"{task.parent.name}-{task.name}-all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path, help="the folder for the runs")
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--minutes", type=float, default=5, help="for each run")
    parser.add_argument("--members", type=int, default=1, help="runs in each task's ensemble")
    parser.add_argument("--split", default="test", help="the one to score; use valid while tuning")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_s2s").setLevel(logging.INFO)
    rows = {}
    for task in given.tasks:
        model = Translator.load(trained(task, given.output, given.minutes, given.members))
        measures = evaluate(model, f"{task}.{given.split}.tsv.gz").measures
        rows[str(task)] = [measures[name].value * factor for name, factor in MEASURES.items()]
    rows["mean"] = [statistics.fmean(column) for column in zip(*rows.values(), strict=True)]
    print("task", *MEASURES, sep="\t")
    for name, values in rows.items():
        print(name, *(f"{value:.2f}" for value in values), sep="\t")


if __name__ == "__main__":
    main()
