"""Train the JoeyNMT model against the clock. Arguments: NAME CORPUS RUN MINUTES."""

import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from joeynmt.batch import Batch

from training.benchmarks.peers.programs import settings
from training.benchmarks.peers.programs.clock import TrainingClock
from training.benchmarks.peers.programs.joeynmt_model import Model, build_model, make_batch

_PEAK_LEARNING_RATE = 0.002
_BATCH_SENTENCES = 48


def _read_pieces(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines()]


def _endless_batches(model: Model, corpus: Path) -> Iterator[Batch]:
    pairs = list(zip(_read_pieces(corpus / "train.en"), _read_pieces(corpus / "train.de"), strict=True))
    while True:
        # JoeyNMT's own sampler ignores length, which would spend much of the budget on padding.
        random.shuffle(pairs)
        pairs.sort(key=lambda pair: len(pair[1]))
        starts = range(0, len(pairs), _BATCH_SENTENCES)
        for start in random.sample(starts, len(starts)):
            chosen = sorted(pairs[start : start + _BATCH_SENTENCES], key=lambda pair: -len(pair[0]))
            yield make_batch(model, [source for source, _ in chosen], [target for _, target in chosen])


def train(model: Model, corpus: Path, clock: TrainingClock) -> None:
    """Run the toolkit's own model and loss. Its trainer can stop only at a count of steps or epochs."""
    optimizer = torch.optim.Adam(model.parameters(), betas=settings.ADAM_BETAS, fused=True)
    model.train()
    for batch in _endless_batches(model, corpus):
        optimizer.param_groups[0]["lr"] = clock.learning_rate(_PEAK_LEARNING_RATE)
        loss = model(return_type="loss", **vars(batch))[0] / batch.ntokens
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.CLIP_NORM)
        optimizer.step()
        clock.record_step(batch.ntokens, loss.item())
        if clock.expired:
            return


def main(corpus: Path, run: Path, minutes: float) -> None:
    random.seed(settings.SEED)
    torch.manual_seed(settings.SEED)
    torch.set_num_threads(settings.THREADS)
    # Denormal numbers in a recurrent network's gradients slow a CPU down severely.
    torch.set_flush_denormal(True)
    model = build_model(corpus / "pieces.txt")

    def save_weights(folder: Path) -> None:
        shutil.copyfile(corpus / "pieces.txt", folder / "pieces.txt")
        torch.save(model.state_dict(), folder / "weights.pt")

    clock = TrainingClock(minutes, run, save_weights)
    train(model, corpus, clock)
    save_weights(run)
    clock.save(weights=sum(parameter.numel() for parameter in model.parameters()))


if __name__ == "__main__":
    main(Path(sys.argv[2]), Path(sys.argv[3]), float(sys.argv[4]))
