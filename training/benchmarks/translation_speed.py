"""Translation speed against CTranslate2 and OpenNMT-tf, on Multi30k test_2016 at beam 5 and two threads.

Installs and trains the peers, trains and exports this package's model, and caches all of it. Then the systems
take turns, round after round, and each ratio is taken inside a round, so that drift in the machine cancels.
"""

import statistics
import sys
from collections import defaultdict
from contextlib import ExitStack

import sacrebleu

from training.benchmarks.figures import spread
from training.benchmarks.own_model import EXPORTS, benchmark_parser, ensure_export, ensure_run
from training.benchmarks.peers import ensure_trained, worker_command
from training.benchmarks.peers.corpus import read_multi30k
from training.benchmarks.worker_protocol import Worker

THREADS = 2
LATENCY_SENTENCES = 100
# Each of ours, and the peer that it is compared with.
RIVALS = {
    "onnx-int8-shortlist": "ctranslate2-int8",
    "onnx-int8": "ctranslate2-int8",
    "onnx": "ctranslate2-float32",
    "savedmodel": "opennmt-gru",
}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    sources, references = (read_multi30k(given.data, "test_2016_flickr", side) for side in ("en", "de"))
    for peer in ("opennmt-transformer", "opennmt-gru"):
        ensure_trained(peer, given.data, given.cache, given.minutes)
    run = ensure_run(given.data, given.cache, given.minutes)
    exports = {name: ensure_export(run, name) for name in EXPORTS}
    commands = {}
    for ours, peer in RIVALS.items():
        commands[ours] = [
            sys.executable,
            "-m",
            "training.benchmarks.own_worker",
            str(exports[ours]),
            str(THREADS),
        ]
        commands[peer] = worker_command(peer, given.cache, given.minutes)

    speeds, waits, bleu = defaultdict(list), defaultdict(list), {}
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker(command)) for name, command in commands.items()}
        for worker in workers.values():
            worker.translate(sources[:128])
            worker.latencies(sources[:3])
        for _ in range(given.rounds):
            for name, worker in workers.items():
                outputs, seconds = worker.translate(sources)
                speeds[name].append(len(sources) / seconds)
                waits[name].append(1000 * statistics.median(worker.latencies(sources[:LATENCY_SENTENCES])))
                bleu[name] = sacrebleu.corpus_bleu(outputs, [references]).score

    print(f"Median (least to most) of {given.rounds} rounds\n")
    print("| System | BLEU | Sentences/s | Median ms for one |\n| --- | --- | --- | --- |")
    for name in workers:
        print(f"| {name} | {bleu[name]:.2f} | {spread(speeds[name], 0)} | {spread(waits[name], 1)} |")
    print("\n| Ours | Peer | Ratio of sentences/s | Ratio of time for one |\n| --- | --- | --- | --- |")
    for ours, peer in RIVALS.items():
        ratios = ([a / b for a, b in zip(seen[ours], seen[peer], strict=True)] for seen in (speeds, waits))
        print(f"| {ours} | {peer} | {' | '.join(spread(values, 2) for values in ratios)} |")


if __name__ == "__main__":
    main()
