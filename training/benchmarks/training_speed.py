"""Training against an earlier commit of this package: tokens, BLEU and memory, on Multi30k en-de.

The two take turns, with one seed a round. Both have the same width and otherwise their own defaults.
The runs stay in the cache, so that their output can be read.
"""

import io
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

import sacrebleu

from keras_s2s import Translator
from keras_s2s.trainer.checkpoints import load_checkpoint
from training.benchmarks.figures import spread
from training.benchmarks.own_model import WIDTH, benchmark_parser, train_command, weight_count
from training.benchmarks.peers.corpus import read_multi30k

_REPOSITORY = Path(__file__).resolve().parents[2]


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit, "keras_s2s"], cwd=_REPOSITORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def trained(code: Path, data: Path, run: Path, minutes: float, flags: list[str]) -> dict[str, float]:
    """`python -m` takes the package from the folder that it starts in."""
    command = [*train_command(data, run, minutes), *flags]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=code, stdout=sys.stderr).pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    sources, references = (read_multi30k(data, "test_2016_flickr", side) for side in ("en", "de"))
    outputs = Translator.load(run).translate(sources, split=False)
    return {
        "Weights, M": weight_count(run) / 1e6,
        "Target tokens, M": load_checkpoint(run).state.tokens / 1e6,
        "BLEU": sacrebleu.corpus_bleu(outputs, [references]).score,
        "Peak GB": usage.ru_maxrss / 1e6,
    }


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("commit", help="the one to compare with")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--width", type=int, default=WIDTH)
    given = parser.parse_args()
    figures = defaultdict(lambda: ([], []))
    with tempfile.TemporaryDirectory() as folder:
        sides = _REPOSITORY, unpack(given.commit, Path(folder))
        for seed in range(1, given.rounds + 1):
            flags = ["--seed", str(seed), "--set", f"model.width={given.width}"]
            for side, code in enumerate(sides):
                run = given.cache.resolve() / "training-speed" / f"{'before' if side else 'now'}-{seed}"
                shutil.rmtree(run, ignore_errors=True)
                for name, value in trained(code, given.data.resolve(), run, given.minutes, flags).items():
                    figures[name][side].append(value)

    print(f"Median (least to most) of {given.rounds} rounds\n")
    print(f"| | Now | {given.commit} | Ratio | Mean difference |\n| --- | --- | --- | --- | --- |")
    for name, (now, before) in figures.items():
        ratios = [new / old for new, old in zip(now, before, strict=True)]
        cells = " | ".join(spread(values, 2) for values in (now, before, ratios))
        print(f"| {name} | {cells} | {statistics.fmean(now) - statistics.fmean(before):+.2f} |")


if __name__ == "__main__":
    main()
