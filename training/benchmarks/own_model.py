"""This package's side of the benchmarks: a Multi30k en-de model and its exports, cached."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from keras_s2s.artifacts.run_folder import RunFolder
from keras_s2s.trainer.resuming import locked

COMMAND = [sys.executable, "-m", "keras_s2s"]
WIDTH = 192


def benchmark_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds multi30k/")
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks"))
    parser.add_argument("--minutes", type=float, default=10, help="training time of every model")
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
            for path in list(run.iterdir()):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        subprocess.run(
            [*train_command(data, run, minutes), "--set", f"model.width={WIDTH}"],
            check=True,
            stdout=sys.stderr,
        )
        finished.touch()
    return run


def weight_count(run: Path) -> int:
    return sum(values.size for values in RunFolder(run).load_weights().values())


def ensure_export(run: Path, name: str, data: Path) -> Path:
    """`name` is a format, and perhaps "-fast"."""
    export, (format, _, fast) = run.with_name(f"{run.name}-{name}"), name.partition("-")
    if not export.exists():
        valid = (data / "multi30k" / f"val.{side}.gz" for side in ("en", "de"))
        flags = ["--format", format, *(["--fast", "--valid", *valid] if fast else [])]
        subprocess.run([*COMMAND, "export", run, "--output", export, *flags], check=True, stdout=sys.stderr)
    return export
