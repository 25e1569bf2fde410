"""`keras-s2s translate` on ONNX: time to the first answer, and peak memory as the input grows (Linux)."""

import itertools
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from training.benchmarks.own_model import COMMAND, benchmark_parser, ensure_export, ensure_run
from training.benchmarks.peers.corpus import read_multi30k


def first_answer_seconds(model: Path, line: str) -> float:
    """From starting the process, with its standard input still open."""
    start = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "translate", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        if not process.stdout.readline():
            raise RuntimeError("translate gave no answer")
        return time.perf_counter() - start


def peak_megabytes(model: Path, lines: list[str], count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.txt"), Path(folder, "out.txt")
        with source.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in itertools.islice(itertools.cycle(lines), count))
        process = subprocess.Popen([*COMMAND, "translate", model, "--input", source, "--output", output])
        _, status, usage = os.wait4(process.pid, 0)
        if status or output.read_bytes().count(b"\n") != count:
            raise RuntimeError("translate failed")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    given = benchmark_parser(__doc__).parse_args()
    lines = read_multi30k(given.data, "train", "en")
    run = ensure_run(given.data, given.cache, given.minutes)
    print("| Export | First answer, s (median of 7) | Peak MB, by input lines |\n| --- | --- | --- |")
    for name in ("onnx", "onnx-fast"):
        model = ensure_export(run, name, given.data)
        wait = statistics.median(first_answer_seconds(model, line) for line in lines[:7])
        peaks = ", ".join(
            f"{peak_megabytes(model, lines, count):.0f} for {count:,}" for count in (1000, 10_000)
        )
        print(f"| {name} | {wait:.2f} | {peaks} |")


if __name__ == "__main__":
    main()
