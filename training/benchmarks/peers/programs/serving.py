"""Serve a translator of subword pieces as a translator of raw text."""

from collections.abc import Callable
from pathlib import Path

import sentencepiece

from training.benchmarks.peers.programs import settings
from training.benchmarks.worker_protocol import serve

TranslatePieces = Callable[[list[list[str]]], list[list[str]]]


def serve_pieces(translate_pieces: TranslatePieces, run: Path) -> None:
    """Tokenising and detokenising happen inside the timed call, as they do for this package."""
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(run / "bpe.model"))

    def translate(texts: list[str]) -> list[str]:
        # Given a list, SentencePiece starts threads on every call, which would inflate the latency.
        sources = [tokenizer.encode(text, out_type=str) for text in texts]
        return [tokenizer.decode_pieces(pieces) for pieces in translate_pieces(sources)]

    serve(translate)


def in_sorted_batches(translate_batch: TranslatePieces) -> TranslatePieces:
    """Batch sentences longest first, to waste little on padding, and return them in their own order."""

    def translate_pieces(sources: list[list[str]]) -> list[list[str]]:
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        outputs: dict[int, list[str]] = {}
        for start in range(0, len(order), settings.BATCH_SENTENCES):
            batch = order[start : start + settings.BATCH_SENTENCES]
            outputs.update(zip(batch, translate_batch([sources[index] for index in batch]), strict=True))
        return [outputs[index] for index in range(len(sources))]

    return translate_pieces
