"""Translate lines of standard input with TF Serving or `keras-s2s serve`. It needs only Python."""

import argparse
import json
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from itertools import islice


def translate(texts: list[str], url: str, name: str = "translator", timeout: float = 60) -> list[str]:
    return [text for text, _, _ in detailed(texts, url, name, timeout)]


def detailed(
    texts: list[str], url: str, name: str = "translator", timeout: float = 60
) -> list[tuple[str, str, float]]:
    """For each text: its translation, the codes of its warnings joined by commas, and its confidence."""
    if not texts:
        # With batching on, TF Serving may never answer a request of zero rows.
        return []
    request = urllib.request.Request(
        f"{url.rstrip('/')}/v1/models/{name}:predict",
        json.dumps({"signature_name": "detailed", "instances": texts}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=timeout) as response:
        rows = json.load(response)["predictions"]
    return [(row["translation"], row["warnings"], row["confidence"]) for row in rows]


def batches() -> Iterator[list[str]]:
    lines = (line.decode(errors="ignore").rstrip("\r\n") for line in sys.stdin.buffer)
    while texts := list(islice(lines, 1 if sys.stdin.isatty() else 32)):
        yield texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8501")
    parser.add_argument("--name", default="translator")
    arguments = parser.parse_args()
    answers = (answer for texts in batches() for answer in detailed(texts, arguments.url, arguments.name))
    try:
        for number, (text, warnings, _) in enumerate(answers, 1):
            print(text, flush=True)
            if warnings:
                print(f"warning: line {number}: {warnings}", file=sys.stderr)
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {error.code} {error.read().decode(errors='replace')}")
    except OSError as error:
        sys.exit(f"error: no answer from {arguments.url}: {error}")


if __name__ == "__main__":
    main()
