"""python onnx_client.py FOLDER < lines. It needs only onnxruntime, numpy and sentencepiece."""

import json
import os
import re
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import sentencepiece

onnxruntime.set_default_logger_severity(3)  # Each optional input brings a warning.


class Translator:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.pieces = sentencepiece.SentencePieceProcessor(str(folder / self.manifest["tokenizer"]))
        self.session = onnxruntime.InferenceSession(folder / self.manifest["model"])

    def translate(self, texts: list[str]) -> list[str]:
        rows = [self.pieces.encode(text)[: self.manifest["max_source_tokens"]] for text in texts]
        source_ids = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
        for index, row in enumerate(rows):
            source_ids[index, : len(row)] = row
        [target_ids] = self.session.run(["target_ids"], {"source_ids": source_ids})
        decoded = (self.pieces.decode(best[best > 0].tolist()) or "" for best in target_ids[:, 0])
        drop, space = self.manifest["decoding"]["drop"], self.manifest["decoding"]["space"]
        return [re.sub(space, " ", re.sub(drop, "", text)).strip(" ") for text in decoded]


if __name__ == "__main__":
    translator = Translator(Path(sys.argv[1]))
    for line in sys.stdin.buffer:
        print(*translator.translate([line.decode(errors="ignore")]), flush=True)
