import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_s2s.inference import Inference
from keras_s2s.model import Seq2Seq
from keras_s2s.search import search
from keras_s2s.search.shortlist import shortlist
from keras_s2s.tokens import END, PAD, START, UNK


def test_each_sentence_gets_its_own_shortlist():
    lexicon = np.zeros((20, 2), np.int16)
    lexicon[[4, 5, 6]] = [[10, 11], [12, 0], [11, 19]]
    ids, allowed = shortlist(tf.constant([[4, 5], [6, 0]]), tf.constant(lexicon), tf.range(4), 20)
    assert ids[:4].numpy().tolist() == [0, 1, 2, 3]
    assert [set(ids[row].numpy()) - {0, 1, 2, 3} for row in allowed] == [{4, 5, 10, 11, 12}, {6, 11, 19}]


def test_the_search_scores_as_if_tokens_off_the_list_did_not_exist():
    keras.utils.set_random_seed(0)
    model = Seq2Seq(100, width=16)
    # Each sentence's list has tokens that the other would much prefer to its own.
    model.embedding.bias.assign(20.0 * np.isin(np.arange(100), [50, 60]))
    lexicon = np.zeros((100, 3), np.int16)
    lexicon[[10, 11, 12]] = [[50, 51, 52], [60, 61, 62], [70, 71, 72]]
    sources = [10, 11, 12]
    found = Inference(model, [PAD, UNK, START], max_tokens=4).shortlisted_search(
        tf.constant(sources)[:, None], 3, 1.0, tf.constant(lexicon), tf.range(6)
    )
    for source, rows, log_probs in zip(sources, found.target_ids.numpy(), found.log_probs, strict=True):
        listed = [END, 4, 5, source, *lexicon[source]]
        for row, log_prob in zip(rows, log_probs, strict=True):
            target = row[row > 0].tolist()
            logits = model((tf.constant([[source]]), tf.constant([[START, *target]])))[0].numpy()
            steps = tf.nn.log_softmax(logits[:, listed]).numpy()
            expected = sum(steps[step, listed.index(token)] for step, token in enumerate([*target, END]))
            assert float(log_prob) == pytest.approx(expected, abs=1e-4)


def test_no_token_off_a_list_underflows_in_the_softmax(monkeypatch):
    seen = []

    def watched_search(problem, *arguments, **keywords):
        seen.append(problem.step(tf.fill([2, 1], START), problem.state, problem.memory)[0].numpy())
        return search(problem, *arguments, **keywords)

    monkeypatch.setattr("keras_s2s.inference.search", watched_search)
    keras.utils.set_random_seed(0)
    Inference(Seq2Seq(100, width=16), [], max_tokens=2).shortlisted_search(
        tf.constant([[10], [11]]), 2, 1.0, tf.zeros([100, 1], tf.int16), tf.range(6)
    )
    assert np.finfo(np.float32).smallest_normal < np.exp(seen[0].min()) < 1e-12
