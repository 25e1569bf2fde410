"""Training speed against OpenNMT-tf's GRU, on Multi30k en-de, with a model of over 3.5 million weights.

The systems take turns, each training afresh for `--minutes`, and each ratio is taken inside a round, so that
drift in the machine cancels. bfloat16 is measured only where the processor has it.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from keras_s2s.trainer.hardware import Hardware
from training.benchmarks.figures import spread
from training.benchmarks.own_model import benchmark_parser, train_command, training_figures
from training.benchmarks.peers import training_speed
from training.benchmarks.peers.programs.settings import VOCABULARY_SIZE

PEER = "opennmt-gru"
# As many pieces as the peer has, so that a token is as much text.
MODEL = ["model.width=256", f"tokenizer.vocab_size={VOCABULARY_SIZE}"]
# What a ten-minute run at this width is given on two cores. A round's short budget would pick far less.
MODEL += ["training.batch_tokens=800", "training.accumulate=2"]


def own_speed(data: Path, minutes: float, precision: str) -> dict[str, int]:
    settings = [
        part for setting in (*MODEL, f"training.precision={precision}") for part in ("--set", setting)
    ]
    with tempfile.TemporaryDirectory() as run:
        subprocess.run([*train_command(data, Path(run), minutes), *settings], check=True, stdout=sys.stderr)
        return training_figures(Path(run))


def main() -> None:
    parser = benchmark_parser(__doc__, minutes=3)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # as for the peer
    precisions = ["float32", "bfloat16"] if Hardware.detect(1).bfloat16 else ["float32"]
    speeds, weights = defaultdict(list), {}
    for _ in range(given.rounds):
        results = {f"keras-s2s, {name}": own_speed(given.data, given.minutes, name) for name in precisions}
        results[PEER] = training_speed(PEER, given.data, given.cache.resolve(), given.minutes)
        for name, result in results.items():
            speeds[name].append(result["target_tokens_per_second"])
            weights[name] = result["weights"]

    print(f"Median (least to most) of {given.rounds} rounds\n")
    print("| System | Weights | Target tokens/s | Ratio |\n| --- | --- | --- | --- |")
    for name, seen in speeds.items():
        ratios = [ours / theirs for ours, theirs in zip(seen, speeds[PEER], strict=True)]
        print(f"| {name} | {weights[name]:,} | {spread(seen, 0)} | {spread(ratios, 2)} |")


if __name__ == "__main__":
    main()
