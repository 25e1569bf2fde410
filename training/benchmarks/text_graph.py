"""What text.onnx costs beside model.onnx with SentencePiece, and whether it gives the Translator's output.

Both run on one thread, in batches of 32 texts of like length. They take turns
batch by batch, so that drift in the machine cancels.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path

from keras_s2s import Translator
from keras_s2s.artifacts.export_folder import SEARCH_GRAPH, TEXT_GRAPH
from keras_s2s.artifacts.files import HeldFile
from keras_s2s.corpora import open_corpus
from keras_s2s.runtime.backends.onnx_session import open_session
from keras_s2s.tokenizer.padding import padded
from training.benchmarks.figures import spread

CLIENTS = Path(__file__).parents[2] / "serving/clients"
BATCH_SIZE = 32

Client = Callable[[list[str]], list[str]]


def clients(export: Path) -> tuple[Client, Client]:
    """text.onnx through its Python client, and model.onnx with the tokenizer alone."""
    translate = runpy.run_path(CLIENTS / "text/translate.py")["translate"]
    translator = Translator.load(export)
    whole, search = (
        open_session(HeldFile(export / name), on_gpu=False) for name in (TEXT_GRAPH, SEARCH_GRAPH)
    )

    def with_pieces(texts: list[str]) -> list[str]:
        source_ids = padded(translator.tokenizer.encode(texts))[:, : translator.max_tokens]
        [target_ids] = search.run(["target_ids"], {"source_ids": source_ids})
        return translator.tokenizer.decode(target_ids[:, 0].tolist())

    return lambda texts: [text for text, _ in translate(whole, list(map(str.encode, texts)))], with_pieces


def ratio_of_times(sides: tuple[Client, Client], batches: list[list[str]]) -> float:
    seconds = [0.0, 0.0]
    for number, batch in enumerate(batches):
        for side in (number % 2, 1 - number % 2):
            start = time.perf_counter()
            sides[side](batch)
            seconds[side] += time.perf_counter() - start
    return seconds[0] / seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="pairs, whose sources are translated")
    parser.add_argument("exports", type=Path, nargs="+", help="ONNX folders")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    sources = sorted((source for source, _ in open_corpus(given.corpus)), key=len)
    batches = [sources[start : start + BATCH_SIZE] for start in range(0, len(sources), BATCH_SIZE)]
    print("| Export | Ratio of times | Added MB | Same as the Translator |\n| --- | --- | --- | --- |")
    for export in given.exports:
        sides = clients(export)
        expected = Translator.load(export).translate(sources)
        found = [text for batch in batches for text in sides[0](batch)]
        same = sum(map(str.__eq__, found, expected))
        sides[1](batches[-1])
        ratios = [ratio_of_times(sides, batches) for _ in range(given.rounds)]
        added = ((export / TEXT_GRAPH).stat().st_size - (export / SEARCH_GRAPH).stat().st_size) / 1e6
        print(f"| {export.name} | {spread(ratios, 2)} | {added:.2f} | {same:,} of {len(sources):,} |")


if __name__ == "__main__":
    main()
