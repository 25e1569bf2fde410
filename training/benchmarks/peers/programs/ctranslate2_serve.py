"""Serve an exported Transformer with CTranslate2. Arguments: RUN COMPUTE_TYPE [BEAM_SIZE]."""

import sys
from pathlib import Path

import ctranslate2
import sentencepiece

from training.benchmarks.peers.programs import settings
from training.benchmarks.worker_protocol import serve


def main(run: Path, compute_type: str, beam_size: int = settings.BEAM_SIZE) -> None:
    # For a model this small, batches in parallel beat threads within a batch.
    translator = ctranslate2.Translator(
        str(run / "export"), compute_type=compute_type, inter_threads=settings.THREADS, intra_threads=1
    )
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(run / "bpe.model"))

    def translate(texts: list[str]) -> list[str]:
        """Tokenising and detokenising happen inside the timed call, as they do for this package."""
        # Given a list, SentencePiece starts threads on every call, which would inflate the latency.
        sources = [tokenizer.encode(text, out_type=str) for text in texts]
        # Given max_batch_size, CTranslate2 sorts by length itself.
        results = translator.translate_batch(
            sources,
            max_batch_size=settings.BATCH_SENTENCES,
            beam_size=beam_size,
            max_decoding_length=settings.MAX_OUTPUT_PIECES,
        )
        return [tokenizer.decode_pieces(result.hypotheses[0]) for result in results]

    serve(translate)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))
