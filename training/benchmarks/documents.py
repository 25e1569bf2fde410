"""CPU time and peak memory of `keras-s2s translate` on documents of growing size, as a Markdown table.

python -m training.benchmarks.documents EXPORT SENTENCES
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.corpora.files.lines import read_lines

SIZES = {"1 kB": 1000, "100 kB": 100_000, "1 MB": 1_000_000}
# The start of a file, each sentence's part of it, and its end.
TEMPLATES = {
    "md": ("", "## Step {number}\n\n{text} See `x{number}`.\n\n```sh\nmake step-{number}\n```\n\n", ""),
    "html": (
        "<html>",
        '<div class="step" id="s{number}">\n  <p>{text} <img src="{number}.png"></p>\n</div>\n',
        "",
    ),
    "srt": ("", "{number}\n00:00:01,000 --> 00:00:02,000\n{text}\n\n", ""),
    "json": ("{", '  "screens.settings.message_{number}": {quoted},\n', '"": ""}'),
}


def write(path: Path, sentences: Iterator[str], size: int) -> None:
    start, template, end = TEMPLATES[path.suffix[1:]]
    with path.open("w", encoding="utf-8") as file:
        file.write(start)
        for number, text in enumerate(sentences, 1):
            file.write(template.format(number=number, text=text, quoted=json.dumps(text)))
            if file.tell() >= size:
                break
        file.write(end)


def measured(model: str, path: Path) -> str:
    command = [sys.executable, "-m", "keras_s2s", "translate", model, "--threads", "1", "--input", path]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{path.name} was not translated")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument(
        "sentences", help="20,000 different ones, as a text that comes twice is translated once"
    )
    arguments = parser.parse_args()
    print(f"| Format | {' | '.join(SIZES)} |\n|" + " --- |" * (1 + len(SIZES)))
    with tempfile.TemporaryDirectory() as folder:
        for suffix in TEMPLATES:
            path, cells = Path(folder, f"a.{suffix}"), []
            for size in SIZES.values():
                write(path, read_lines(arguments.sentences), size)
                cells.append(measured(arguments.model, path))
            print(f"| `.{suffix}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
