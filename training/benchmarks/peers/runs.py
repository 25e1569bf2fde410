"""Train and serve the peers' model. Whatever is finished stays in the cache and is not done again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from training.benchmarks.peers.corpus import ensure_corpus
from training.benchmarks.peers.environments import program_command

_PIECES = 5120
# The arguments of programs/ctranslate2_serve.py, after the run.
WORKERS = {
    "ctranslate2-int8": ["int8"],
    "ctranslate2-int8-greedy": ["int8", "1"],
    "ctranslate2-float32": ["float32"],
}


def ensure_trained(data: Path, cache: Path, minutes: float) -> dict[str, float]:
    """Install Marian and train with it. Return weights, seconds, steps and target_tokens_per_second."""
    run = _run_folder(cache, minutes)
    if not (run / "training.json").exists():
        corpus = ensure_corpus(data, cache.resolve(), _PIECES)
        command = program_command("marian", "marian_train", cache, corpus, run, minutes)
        run.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(corpus / "bpe.model", run / "bpe.model")
        print(f"training with Marian for {minutes:g} minutes", file=sys.stderr)
        subprocess.run(command, check=True, stdout=sys.stderr)
    return json.loads((run / "training.json").read_text())


def worker_command(name: str, cache: Path, minutes: float) -> list[str]:
    """The command, for `Worker`, that translates raw English with the model that `ensure_trained` made."""
    run = _run_folder(cache, minutes)
    return program_command("ctranslate2", "ctranslate2_serve", cache, run, *WORKERS[name])


def _run_folder(cache: Path, minutes: float) -> Path:
    return cache.resolve() / "peers" / f"marian-{minutes:g}min"
