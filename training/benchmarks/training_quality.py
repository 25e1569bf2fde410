"""Quality and training speed at equal wall time, against OpenNMT-tf and JoeyNMT, on Multi30k en-de.

Each system trains alone for `--minutes`, and is scored on test_2016 at beam 5. Finished runs are cached.
"""

from pathlib import Path
from typing import Any

import sacrebleu

from keras_s2s import Translator
from keras_s2s.run_folder import RunFolder
from keras_s2s.trainer.checkpoints import load_checkpoint
from training.benchmarks.own_model import benchmark_parser, ensure_export, ensure_run
from training.benchmarks.peers import PEERS, ensure_trained
from training.benchmarks.peers.corpus import read_multi30k


def own_result(data: Path, cache: Path, minutes: float) -> dict[str, Any]:
    run = ensure_run(data, cache, minutes)
    sources, references = (read_multi30k(data, "test_2016_flickr", side) for side in ("en", "de"))
    outputs = Translator.load(ensure_export(run, "onnx")).translate(sources, split=False)
    state = load_checkpoint(run).state
    return {
        "name": "keras-s2s",
        "weights": sum(values.size for values in RunFolder(run).load_weights().values()),
        "target_tokens_per_second": round(state.tokens / state.update_seconds),
        "bleu": sacrebleu.corpus_bleu(outputs, [references]).score,
    }


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    given = parser.parse_args()
    results = [own_result(given.data, given.cache, given.minutes)]
    results += [ensure_trained(name, given.data, given.cache, given.minutes) for name in given.peers]
    print("| System | Weights | Target tokens/s | BLEU |\n| --- | --- | --- | --- |")
    for result in results:
        print("| {name} | {weights:,} | {target_tokens_per_second:,} | {bleu:.1f} |".format(**result))


if __name__ == "__main__":
    main()
