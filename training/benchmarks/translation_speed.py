"""Translation speed against CTranslate2 with a model of equal size, on Multi30k test_2016 and two threads.

Installs and trains the peer, trains and exports this package's model, and caches all of it. Then the systems
take turns, round after round, and each ratio is taken inside a round, so that drift in the machine cancels.
"""

import statistics
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import sacrebleu

from training.benchmarks.figures import spread
from training.benchmarks.own_model import benchmark_parser, ensure_export, ensure_run, weight_count
from training.benchmarks.peers.corpus import read_multi30k
from training.benchmarks.peers.programs.settings import BEAM_SIZE, THREADS
from training.benchmarks.peers.runs import ensure_trained, worker_command
from training.benchmarks.worker_protocol import Worker

LATENCY_SENTENCES = 100
# Each of ours: its export, how that is called, and the peer that it is compared with.
SYSTEMS = {
    "onnx-fast": ("onnx-fast", BEAM_SIZE, "ctranslate2-int8"),
    "onnx-fast-alone": ("onnx-fast", "alone", "ctranslate2-int8"),
    "onnx-fast-greedy": ("onnx-fast", 1, "ctranslate2-int8-greedy"),
    "onnx": ("onnx", BEAM_SIZE, "ctranslate2-float32"),
    "onnx-alone": ("onnx", "alone", "ctranslate2-float32"),
    "savedmodel-fast-alone": ("savedmodel-fast", "alone", "ctranslate2-float32"),
    "savedmodel-alone": ("savedmodel", "alone", "ctranslate2-float32"),
}


def own_command(export: Path, beam_size: int | str = BEAM_SIZE) -> list[str]:
    return [sys.executable, "-m", "training.benchmarks.own_worker", *map(str, [export, THREADS, beam_size])]


def compare(commands: dict[str, list[str]], rivals: dict[str, str], data: Path, rounds: int) -> None:
    sources, references = (read_multi30k(data, "test_2016_flickr", side) for side in ("en", "de"))
    speeds, singles, bleu = defaultdict(list), defaultdict(list), {}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker(command)) for name, command in commands.items()}
        for worker in workers.values():
            worker.translate(sources[:128])
            worker.latencies(sources[:3])
        for _ in range(rounds):
            for name, worker in workers.items():
                outputs, seconds = worker.translate(sources)
                speeds[name].append(len(sources) / seconds)
                singles[name].append(1000 * statistics.median(worker.latencies(sources[:LATENCY_SENTENCES])))
                bleu[name] = sacrebleu.corpus_bleu(outputs, [references]).score

    print(f"Median (least to most) of {rounds} rounds\n")
    print("| System | BLEU | Sentences/s | Median ms for one |\n| --- | --- | --- | --- |")
    for name in workers:
        print(f"| {name} | {bleu[name]:.2f} | {spread(speeds[name], 0)} | {spread(singles[name], 1)} |")
    print("\n| System | Against | Times as fast | For one sentence |\n| --- | --- | --- | --- |")
    for ours, other in rivals.items():
        pairs = (speeds[ours], speeds[other]), (singles[other], singles[ours])
        ratios = ([a / b for a, b in zip(*pair, strict=True)] for pair in pairs)
        print(f"| {ours} | {other} | {' | '.join(spread(values, 2) for values in ratios)} |")


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--distilled", type=Path, nargs=2, metavar=("TEACHER", "STUDENT"), help="compare these runs instead"
    )
    given = parser.parse_args()
    if given.distilled:
        teacher, student = (ensure_export(run, "onnx-fast", given.data) for run in given.distilled)
        commands = {"teacher": own_command(teacher), "student": own_command(student, 1)}
        return compare(commands, {"student": "teacher"}, given.data, given.rounds)
    weights = ensure_trained(given.data, given.cache, given.minutes)["weights"]
    run = ensure_run(given.data, given.cache, given.minutes)
    print(f"Weights: ours {weight_count(run):,}, the peer's {weights:,}")
    commands, rivals = {}, {}
    for name, (export, call, peer) in SYSTEMS.items():
        commands.setdefault(peer, worker_command(peer, given.cache, given.minutes))
        commands[name], rivals[name] = own_command(ensure_export(run, export, given.data), call), peer
    return compare(commands, rivals, given.data, given.rounds)


if __name__ == "__main__":
    main()
