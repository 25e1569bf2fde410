"""Translate lines of standard input with TF Serving or `keras-s2s serve`. It needs only Python."""

import argparse
import json
import sys
import urllib.error
import urllib.request
from itertools import islice


def translate(texts: list[str], url: str, name: str = "translator", timeout: float = 60) -> list[str]:
    if not texts:
        # With batching on, TF Serving may never answer a request of zero rows.
        return []
    request = urllib.request.Request(
        f"{url.rstrip('/')}/v1/models/{name}:predict",
        json.dumps({"inputs": {"text": texts}}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=timeout) as response:
        return json.load(response)["outputs"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8501")
    parser.add_argument("--name", default="translator")
    arguments = parser.parse_args()
    lines = (line.decode(errors="ignore") for line in sys.stdin.buffer)
    try:
        while texts := list(islice(lines, 1 if sys.stdin.isatty() else 32)):
            print(*translate(texts, arguments.url, arguments.name), sep="\n", flush=True)
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {error.code} {error.read().decode(errors='replace')}")
    except OSError as error:
        sys.exit(f"error: no answer from {arguments.url}: {error}")


if __name__ == "__main__":
    main()
