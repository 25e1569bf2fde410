import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_s2s.corpora import Pair
from keras_s2s.tokenizer.learning import learn_tokenizer
from keras_s2s.tokens import END, START
from keras_s2s.trainer.data.batching import BatchStream, halves_of_pieces, make_dataset, split_pieces
from keras_s2s.trainer.data.buckets import choose_buckets, plan_batches
from keras_s2s.trainer.data.training_data import PairStore, TrainingData

WORDS = ["apple", "river", "stone", "cloud", "étoile", "garden"]
# Sorted by length, as many corpora are.
PAIRS = [
    Pair(f"{index} " + " ".join(words), " ".join(reversed(words)))
    for index in range(300)
    for words in [random.Random(index).choices(WORDS, k=1 + index // 30)]
]


@pytest.fixture(scope="module")
def tokenizer():
    return learn_tokenizer(itertools.chain(*PAIRS))


def stream_of(tokenizer, **options):
    sources, targets = (np.array([*map(len, tokenizer.encode(side))]) for side in zip(*PAIRS, strict=True))
    buckets = choose_buckets(sources, targets + 1, 3, batch_tokens=60, max_tokens=50)
    options = {"seed": 1, "window_pairs": 100, **options}
    data = TrainingData(PairStore(PAIRS), np.arange(len(PAIRS)), valid=[])
    return BatchStream(data, tokenizer, buckets, **options), buckets


def pairs_in(tokenizer, batch):
    pairs = zip(tokenizer.decode(batch.source_ids), tokenizer.decode(batch.target_outputs), strict=True)
    return [pair for pair in pairs if any(pair)]


@pytest.mark.parametrize("options", [{}, {"fixed_shapes": True, "subword_sampling": 0.2}])
def test_an_epoch_holds_every_pair_once(tokenizer, options):
    stream, _ = stream_of(tokenizer, **options)
    epoch = stream.dataset(stop_window=stream.windows_per_epoch).as_numpy_iterator()
    assert sorted(pair for _, _, batch in epoch for pair in pairs_in(tokenizer, batch)) == sorted(PAIRS)


def test_one_window_draws_on_the_whole_of_a_sorted_corpus_and_epochs_differ(tokenizer):
    stream, _ = stream_of(tokenizer)

    def numbers(window):
        batches = stream.dataset(window, stop_window=window + 1).as_numpy_iterator()
        return {int(source.split()[0]) for _, _, batch in batches for source, _ in pairs_in(tokenizer, batch)}

    first = numbers(0)
    assert {number // 30 for number in first} == set(range(10))
    assert len(first & numbers(stream.windows_per_epoch)) < 60


def test_fixed_shapes_are_the_buckets_and_targets_are_shifted(tokenizer):
    stream, buckets = stream_of(tokenizer, fixed_shapes=True)
    for _, _, batch in stream.dataset().take(20).as_numpy_iterator():
        assert (*batch.source_ids.shape, batch.target_inputs.shape[1], len(batch.labels)) in buckets
        for inputs, outputs in zip(batch.target_inputs, batch.target_outputs, strict=True):
            if length := np.count_nonzero(outputs):
                assert [*inputs[:length], END] == [START, *outputs[:length]]
        real = batch.labels > 0
        assert batch.positions[real].tolist() == np.flatnonzero(batch.target_outputs).tolist()
        assert batch.labels[real].tolist() == batch.target_outputs[batch.target_outputs > 0].tolist()


def test_a_stream_started_at_any_batch_goes_on_as_the_unbroken_one(tokenizer):
    unbroken = list(stream_of(tokenizer, subword_sampling=0.2)[0].dataset().take(60).as_numpy_iterator())
    stream, _ = stream_of(tokenizer, subword_sampling=0.2)
    last_of_window = max(index for index, element in enumerate(unbroken) if element[0] == 0)
    for stop in (3, last_of_window, 40):
        window, number, _ = unbroken[stop]
        resumed = stream.dataset(int(window), int(number) + 1).take(10).as_numpy_iterator()
        np.testing.assert_equal(list(resumed), unbroken[stop + 1 : stop + 11])


def test_subword_sampling_changes_the_pieces_but_not_the_text(tokenizer):
    texts = ["", *(source for source, _ in PAIRS[-20:]), "😀"]
    ids = tokenizer.encode(texts)
    split = split_pieces(ids, halves_of_pieces(tokenizer), 0.5, np.random.default_rng(1))
    assert sum(map(len, split)) > 1.5 * sum(map(len, ids))
    assert tokenizer.decode(split) == texts


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    lengths=st.lists(st.tuples(st.integers(1, 40), st.integers(2, 40)), min_size=1, max_size=60),
    count=st.integers(1, 6),
    batch_tokens=st.integers(1, 200),
)
def test_every_pair_within_the_limit_is_placed_once_where_it_fits(lengths, count, batch_tokens):
    sources, targets = np.array([(5, 5), *lengths]).T
    fits = (sources <= 30) & (targets <= 31)
    buckets = choose_buckets(sources[fits][:20], targets[fits][:20], count, batch_tokens, max_tokens=30)
    plan = plan_batches(sources, targets, buckets, np.random.default_rng(0))
    assert len(buckets) <= count + 1
    assert sorted(np.concatenate([members for _, members in plan])) == np.flatnonzero(fits).tolist()
    for number, members in plan:
        bucket = buckets[number]
        assert len(members) <= bucket.rows and targets[members].sum() <= bucket.tokens
        assert sources[members].max() <= bucket.source_length
        assert targets[members].max() <= bucket.target_length


def test_buckets_are_cut_where_they_pad_least():
    lengths = np.array([4] * 50 + [5] * 50 + [20] * 50 + [21] * 50)
    buckets = choose_buckets(lengths, lengths, 2, batch_tokens=100, max_tokens=50)
    assert [bucket.target_length for bucket in buckets] == [5, 21, 51]


def test_the_dataset_for_fit_is_one_epoch_in_a_new_order_each_pass(tokenizer):
    dataset = make_dataset([*PAIRS, ("", "blank"), ("long " * 99, "b")], tokenizer, 60, max_tokens=50)
    first, second = (
        [text for (sources, _), _ in dataset.as_numpy_iterator() for text in tokenizer.decode(sources)]
        for _ in range(2)
    )
    assert first != second
    assert sorted(first) == sorted(second) == sorted(source for source, _ in PAIRS)
