"""Quality at equal wall time, against OpenNMT-tf and JoeyNMT, on Multi30k en-de.

Each system trains alone for `--minutes`, and is scored on test_2016 at beam 5, at the end and at points on
the way. Finished runs are cached.
"""

from pathlib import Path
from typing import Any

import sacrebleu

from keras_s2s import Translator
from training.benchmarks.figures import plot_curves
from training.benchmarks.own_model import benchmark_parser, ensure_run, snapshots, training_figures
from training.benchmarks.peers import PEERS, ensure_trained
from training.benchmarks.peers.corpus import read_multi30k


def own_result(data: Path, cache: Path, minutes: float) -> dict[str, Any]:
    run = ensure_run(data, cache, minutes)
    sources, references = (read_multi30k(data, "test_2016_flickr", side) for side in ("en", "de"))
    curve = []
    for folder, spent in (snapshots(run) | {run: minutes}).items():
        outputs = Translator.load(folder).translate(sources, split=False)
        curve.append([spent, sacrebleu.corpus_bleu(outputs, [references]).score])
    return {"name": "keras-s2s", **training_figures(run), "bleu": curve[-1][1], "curve": curve}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--plot", type=Path, help="draw BLEU against minutes into this picture")
    given = parser.parse_args()
    results = [own_result(given.data, given.cache, given.minutes)]
    results += [ensure_trained(name, given.data, given.cache, given.minutes) for name in given.peers]
    print("| System | Weights | Target tokens/s | BLEU | On the way |\n| --- | --- | --- | --- | --- |")
    for result in results:
        earlier = ", ".join(f"{bleu:.1f} at {spent:.1f} minutes" for spent, bleu in result["curve"][:-1])
        print(
            "| {name} | {weights:,} | {target_tokens_per_second:,} | {bleu:.1f} |".format(**result),
            earlier,
            "|",
        )
    if given.plot:
        plot_curves({result["name"]: result["curve"] for result in results}, given.plot)


if __name__ == "__main__":
    main()
