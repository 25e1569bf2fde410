"""Serve an exported Transformer with CTranslate2. Arguments: RUN COMPUTE_TYPE [BEAM_SIZE]."""

import sys
from pathlib import Path

import ctranslate2

from training.benchmarks.peers.programs import settings
from training.benchmarks.peers.programs.serving import serve_pieces


def main(run: Path, compute_type: str, beam_size: int = settings.BEAM_SIZE) -> None:
    # For a model this small, batches in parallel beat threads within a batch.
    translator = ctranslate2.Translator(
        str(run / "export"), compute_type=compute_type, inter_threads=settings.THREADS, intra_threads=1
    )

    def translate_pieces(sources: list[list[str]]) -> list[list[str]]:
        # Given max_batch_size, CTranslate2 sorts by length itself.
        results = translator.translate_batch(
            sources,
            max_batch_size=settings.BATCH_SENTENCES,
            beam_size=beam_size,
            max_decoding_length=settings.MAX_OUTPUT_PIECES,
        )
        return [result.hypotheses[0] for result in results]

    serve_pieces(translate_pieces, run)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))
