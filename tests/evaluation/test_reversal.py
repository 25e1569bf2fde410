import random

import numpy as np

from keras_s2s import Translator, train

SETTINGS = {
    "data": {"valid_pairs": 10},
    "tokenizer": {"kind": "char"},
    "model": {"width": 32, "heads": 1, "dropout": 0},
    "training": {"learning_rate": 0.02, "batch_tokens": 384, "word_dropout": 0, "subword_sampling": 0},
}


def test_a_model_that_reverses_strings_attends_along_the_anti_diagonal(tmp_path):
    generator = random.Random(0)
    texts = {"".join(generator.choices("abcdefghijkl", k=generator.randint(4, 10))): 0 for _ in range(4000)}
    unseen, seen = list(texts)[:50], list(texts)[50:]
    corpus = tmp_path / "reversal.tsv"
    corpus.write_text("".join(f"{text}\t{text[::-1]}\n" for text in seen))
    train(tmp_path / "run", train=corpus, config=SETTINGS, max_steps=250, seed=1)

    found = Translator.load(tmp_path / "run").translate_detailed(unseen, attention=True)
    maps = [one.hypotheses[0].attention for one in found if one.text == one.source[::-1]]
    assert len(maps) >= 40
    # Both sides start with a word mark, which is no part of the string.
    peaks = [attention.weights[1:].argmax(1) for attention in maps]
    offsets = np.concatenate([peak - np.arange(len(peak), 0, -1) for peak in peaks])
    assert np.mean(offsets == 0) > 0.9
