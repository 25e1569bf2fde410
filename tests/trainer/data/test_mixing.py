import json
import logging
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import RunFolder, UserError, open_corpus, train
from keras_s2s.config import DataConfig
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.trainer.data.training_data import Part, mixed_epoch, read_training_data
from tests.conftest import toy_pairs

SHORT = [(f"short {number}", f"court {number}") for number in range(400)]
LONG = [(f"long {number} and so on", f"long {number} et ainsi de suite, sans fin") for number in range(60)]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 300), st.integers(1, 5)), min_size=2, max_size=4))
def test_no_pair_comes_again_before_the_rest_of_its_corpus(corpora):
    parts = [
        Part("", share, 1000 * number + np.arange(size), length)
        for number, (share, size, length) in enumerate(corpora)
    ]
    times = Counter(mixed_epoch(parts, np.random.default_rng(1)).tolist())
    for part in parts:
        own = [times[index] for index in part.indices.tolist()]
        assert max(own) - min(own) <= 1 <= max(own)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_the_share_is_of_tokens_and_only_the_training_corpus_is_held_out(share, tmp_path):
    data = read_training_data([open_corpus(SHORT)], [], DataConfig(), tmp_path, [(share, open_corpus(LONG))])
    tokenizer = learn_tokenizer(text for pair in SHORT + LONG for text in pair)
    tokens = Counter()
    for source, target in data.store.pairs(data.in_tokens(tokenizer).epoch(np.random.default_rng(1))):
        tokens[source.split()[0]] += len(tokenizer.encode([target])[0]) + 1
    assert tokens["long"] / tokens.total() == pytest.approx(share, abs=0.02)
    assert set(data.valid) < set(SHORT)


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ([(0.5, LONG), (0.5, LONG)], r"add up to less than 1, not 0\.5 \+ 0\.5"),
        ([(0, LONG)], "above 0"),
        ([(float("nan"), LONG)], "above 0"),
        (["old.tsv"], "a list of shares and corpora"),
    ],
)
def test_shares_that_make_no_sense_are_refused(mix, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", train=SHORT, mix=mix)
    assert not (tmp_path / "run").exists()


def test_a_watched_corpus_is_reported_apart_and_a_resumed_run_needs_the_same_mix(
    run_folder, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "keras_s2s")
    (watched := tmp_path / "old.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in toy_pairs(30, 3)), "utf-8")
    given = {"train": SHORT, "init_from": run_folder, "also_valid": [watched], "max_steps": 2}
    output = train(tmp_path / "run", mix=[(0.5, toy_pairs(200, 4))], **given).output
    last = json.loads((output / "history.json").read_text())[-1]
    assert last["bleu"] < 20 < 80 < last["also_valid"][str(watched)]["parent_bleu"]
    assert f"on {watched}: loss" in caplog.text and "50% of the tokens from 200" in caplog.text
    settings = RunFolder(output).config.training
    assert (settings.rehearsal, settings.learning_rate) == (0, 0.0005)
    assert "the parent's validation: loss" in caplog.text
    with pytest.raises(UserError, match="other data"):
        train(output, mix=[(0.3, toy_pairs(200, 4))], **given)
