"""python translate.py text.onnx < lines. It needs only onnxruntime."""

import os
import sys

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime


def translate(session: onnxruntime.InferenceSession, texts: list[bytes]) -> list[str]:
    width = max(map(len, texts), default=0)
    rows = np.frombuffer(b"".join(text.ljust(width, b"\0") for text in texts), np.uint8)
    [translations] = session.run(["translation"], {"text": rows.reshape(len(texts), width)})
    return [row.tobytes().rstrip(b"\0").decode() for row in translations]


if __name__ == "__main__":
    session = onnxruntime.InferenceSession(sys.argv[1])
    for line in sys.stdin.buffer:
        print(*translate(session, [line]), flush=True)
