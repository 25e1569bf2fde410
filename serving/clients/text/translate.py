"""python translate.py text.onnx < lines. It needs only onnxruntime."""

import json
import os
import sys
from collections.abc import Iterator

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime


def translate(session: onnxruntime.InferenceSession, texts: list[bytes]) -> list[tuple[str, list[str]]]:
    """The translation of each text, and the codes of its warnings. A text may have many lines."""
    width = max(map(len, texts), default=0)
    rows = np.frombuffer(b"".join(text.ljust(width, b"\0") for text in texts), np.uint8)
    outputs = session.run(["translation", "warnings"], {"text": rows.reshape(len(texts), width)})
    bits = json.loads(session.get_modelmeta().custom_metadata_map["warning_bits"])
    return [
        (row.tobytes().rstrip(b"\0").decode(), [code for code, bit in bits.items() if warnings & bit])
        for row, warnings in zip(*outputs, strict=True)
    ]


def batches(size: int = 32) -> Iterator[list[bytes]]:
    """Of the lines that have arrived, so that one who types a line gets its answer."""
    unfinished = b""
    while arrived := os.read(sys.stdin.fileno(), 2**16):
        *lines, unfinished = (unfinished + arrived).replace(b"\r\n", b"\n").split(b"\n")
        yield from (lines[start : start + size] for start in range(0, len(lines), size))
    if unfinished:
        yield [unfinished]


if __name__ == "__main__":
    session = onnxruntime.InferenceSession(sys.argv[1])
    answers = (answer for batch in batches() for answer in translate(session, batch))
    for number, (text, warnings) in enumerate(answers, 1):
        print(text, flush=True)
        if warnings:
            print(f"warning: line {number}: {','.join(warnings)}", file=sys.stderr)
