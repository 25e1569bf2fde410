"""Train Marian's Transformer on Multi30k en-de, and print its figures."""

import sacrebleu

from training.benchmarks.own_model import benchmark_parser
from training.benchmarks.peers.corpus import read_multi30k
from training.benchmarks.peers.runs import ensure_trained, worker_command
from training.benchmarks.worker_protocol import Worker


def main() -> None:
    given = benchmark_parser(__doc__).parse_args()
    figures = ensure_trained(given.data, given.cache, given.minutes)
    sources, references = (read_multi30k(given.data, "test_2016_flickr", side) for side in ("en", "de"))
    with Worker(worker_command("ctranslate2-float32", given.cache, given.minutes)) as worker:
        outputs, _ = worker.translate(sources)
    bleu = sacrebleu.corpus_bleu(outputs, [references]).score
    print(
        "{weights:,} weights, {steps:,} steps in {seconds:.0f} s, "
        "{target_tokens_per_second:,} target tokens/s, {bleu:.1f} BLEU".format(**figures, bleu=bleu)
    )


if __name__ == "__main__":
    main()
