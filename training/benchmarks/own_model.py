"""This package's side of the benchmarks: a default Multi30k en-de model and its exports, cached."""

import argparse
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-m", "keras_s2s"]
EXPORTS = {
    "savedmodel": ["--format", "savedmodel"],
    "onnx": ["--format", "onnx"],
    "onnx-int8": ["--format", "onnx", "--int8"],
    "onnx-int8-shortlist": ["--format", "onnx", "--int8", "--shortlist"],
}


def benchmark_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds multi30k/")
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks"))
    parser.add_argument("--minutes", type=float, default=10, help="training time of every model")
    return parser


def ensure_run(data: Path, cache: Path, minutes: float) -> Path:
    run = cache / f"keras-s2s-{minutes:g}min" / "run"
    finished = run.with_name("finished")
    if not finished.exists():
        train, valid = (
            [data / "multi30k" / f"{split}.{side}.gz" for side in ("en", "de")] for split in ("train", "val")
        )
        languages = ["--source-lang", "en", "--target-lang", "de"]
        arguments = [
            "--output",
            run,
            "--train",
            *train,
            "--valid",
            *valid,
            *languages,
            "--max-minutes",
            str(minutes),
        ]
        subprocess.run([*COMMAND, "train", *arguments], check=True)
        finished.touch()
    return run


def ensure_export(run: Path, name: str) -> Path:
    export = run.with_name(name)
    if not export.exists():
        subprocess.run(
            [*COMMAND, "export", run, "--output", export, *EXPORTS[name]], check=True, stdout=sys.stderr
        )
    return export
