"""This package's side of the benchmarks: a default Multi30k en-de model and its exports, cached."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from keras_s2s.artifacts.run_folder import HISTORY, LOGS, RunFolder
from keras_s2s.trainer.checkpoints import load_checkpoint
from keras_s2s.trainer.preparation import locked

COMMAND = [sys.executable, "-m", "keras_s2s"]
EXPORTS = {
    "savedmodel": ["--format", "savedmodel"],
    "onnx": ["--format", "onnx"],
    "onnx-int8": ["--format", "onnx", "--int8"],
    "onnx-int8-shortlist": ["--format", "onnx", "--int8", "--shortlist"],
    "onnx-margin": ["--format", "onnx", "--beam-margin", "1.5"],
    "onnx-int8-shortlist-margin": ["--format", "onnx", "--int8", "--shortlist", "--beam-margin", "1.5"],
}


def benchmark_parser(description: str | None, minutes: float = 10) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds multi30k/")
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks"))
    parser.add_argument("--minutes", type=float, default=minutes, help="training time of every model")
    return parser


def train_command(data: Path, run: Path, minutes: float) -> list[str]:
    train, valid = (
        [data / "multi30k" / f"{split}.{side}.gz" for side in ("en", "de")] for split in ("train", "val")
    )
    corpora = ["--train", *train, "--valid", *valid, "--source-lang", "en", "--target-lang", "de"]
    return [*COMMAND, "train", *map(str, ["--output", run, *corpora, "--max-minutes", minutes])]


def ensure_run(data: Path, cache: Path, minutes: float) -> Path:
    run = cache / f"keras-s2s-{minutes:g}min" / "run"
    finished = run.with_name("finished")
    if not finished.exists():
        # A resumed run would pay for its start twice.
        with locked(run):
            for path in [*run.iterdir(), *run.parent.glob("snapshot-*")]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        with subprocess.Popen(train_command(data, run, minutes), stdout=sys.stderr) as trainer:
            while trainer.poll() is None:
                keep_snapshot(run)
                time.sleep(1)
        if trainer.returncode:
            raise subprocess.CalledProcessError(trainer.returncode, trainer.args)
        finished.touch()
    return run


def keep_snapshot(run: Path) -> None:
    """Copy the run as its latest validation left it, for the learning curve."""
    if (run / HISTORY).exists():
        snapshot = run.with_name(f"snapshot-{len(_history(run))}")
        if not snapshot.exists():
            shutil.copytree(run, snapshot, ignore=shutil.ignore_patterns("checkpoints", LOGS))


def snapshots(run: Path) -> dict[Path, float]:
    """The copies made before the last validation, with the minutes that each had had."""
    final = _history(run)
    histories = {copy: _history(copy) for copy in run.parent.glob("snapshot-*")}
    minutes = {copy: round(seen[-1]["minutes"], 2) for copy, seen in histories.items() if seen != final}
    return dict(sorted(minutes.items(), key=lambda item: item[1]))


def _history(run: Path) -> list[dict[str, float]]:
    return json.loads((run / HISTORY).read_text())


def training_figures(run: Path) -> dict[str, int]:
    """Like a peer's clock, the speed leaves out validation. Unlike it, it includes every compilation."""
    state = load_checkpoint(run).state
    return {
        "weights": sum(values.size for values in RunFolder(run).load_weights().values()),
        "target_tokens_per_second": round(state.tokens / state.update_seconds),
    }


def ensure_export(run: Path, name: str) -> Path:
    export = run.with_name(f"{run.name}-{name}")
    if not export.exists():
        subprocess.run(
            [*COMMAND, "export", run, "--output", export, *EXPORTS[name]], check=True, stdout=sys.stderr
        )
    return export
