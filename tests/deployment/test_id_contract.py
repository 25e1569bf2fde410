"""model.onnx keeps its contract with the clients that people have copied."""

import json
import re

import numpy as np
import onnxruntime
import pytest
import sentencepiece

pytestmark = pytest.mark.deployment


def test_the_documented_steps_translate_with_only_the_manifest_and_the_tokenizer(onnx_model):
    manifest = json.loads((onnx_model / "manifest.json").read_bytes())
    pieces = sentencepiece.SentencePieceProcessor(str(onnx_model / manifest["tokenizer"]))
    session = onnxruntime.InferenceSession(onnx_model / manifest["model"])
    rows = [
        ids[: manifest["max_source_tokens"]] for ids in pieces.encode(["the cat.", "a big dog sees a bird."])
    ]
    source_ids = np.array([ids + [0] * (len(rows[1]) - len(ids)) for ids in rows], np.int32)
    [target_ids] = session.run(["target_ids"], {"source_ids": source_ids})
    decoded = [pieces.decode(best[best > 0].tolist()) for best in target_ids[:, 0]]
    drop, space = manifest["decoding"]["drop"], manifest["decoding"]["space"]
    texts = [re.sub(space, " ", re.sub(drop, "", text)).strip(" ") for text in decoded]
    assert texts == ["le chat.", "un grand chien voit un oiseau."]
