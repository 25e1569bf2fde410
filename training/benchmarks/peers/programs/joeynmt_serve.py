"""Serve the JoeyNMT model. Argument: RUN."""

import sys
from pathlib import Path

import torch
from joeynmt.search import search

from training.benchmarks.peers.programs import settings
from training.benchmarks.peers.programs.joeynmt_model import build_model, make_batch
from training.benchmarks.peers.programs.serving import in_sorted_batches, serve_pieces


def main(run: Path) -> None:
    torch.set_num_threads(settings.THREADS)
    model = build_model(run / "pieces.txt")
    model.load_state_dict(torch.load(run / "weights.pt"))
    model.eval()

    @torch.no_grad()
    def translate_batch(sources: list[list[str]]) -> list[list[str]]:
        batch = make_batch(model, sources)
        ids, _, _ = search(model, batch, settings.MAX_OUTPUT_PIECES, settings.BEAM_SIZE, beam_alpha=1.0)
        outputs = model.trg_vocab.arrays_to_sentences(ids)
        return [[piece for piece in pieces if piece != "</s>"] for pieces in outputs]

    serve_pieces(in_sorted_batches(translate_batch), run)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
