"""Each function that takes pairs gives, for every form of them, what it gives for those pairs in a file."""

import json

import datasets
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from keras_s2s import RunFolder, UserError, evaluate, learn_tokenizer, make_dataset, open_corpus, train
from tests.conftest import toy_pairs

PAIRS = [*toy_pairs(150, seed=3), (" the\tsummer !", "le e\u0301te\u0301\xa0!"), ("a cat.", "")]
PAIRS += [(f"{word} !", f"{word}\xa0!") for word in ("a", "b", "c")]


def records(pairs):
    return [{"en": source, "fr": target} for source, target in pairs]


def columns(pairs):
    return pd.DataFrame(records(pairs)).to_dict("list")


def hugging_face(pairs):
    features = datasets.Features(
        {"id": datasets.Value("int64"), "translation": datasets.Translation(["en", "fr"])}
    )
    return datasets.Dataset.from_dict({"id": range(len(pairs)), "translation": records(pairs)}, features)


FORMS = {
    "tuples": list,
    "generator": lambda pairs: ([*pair] for pair in pairs),
    "array": np.array,
    "mappings": records,
    "roles": lambda pairs: [{"target": target, "source": source} for source, target in pairs],
    "frame": lambda pairs: pd.DataFrame(records(pairs)).reset_index(),
    "frame without titles": pd.DataFrame,
    "series of pairs": pd.Series,
    "hugging face": hugging_face,
    "hugging face, flat": lambda pairs: datasets.Dataset.from_list(records(pairs)),
    "hugging face, streamed": lambda pairs: hugging_face(pairs).to_iterable_dataset(),
    "tf.data of tuples": lambda pairs: tf.data.Dataset.from_tensor_slices(tuple(columns(pairs).values())),
    "tf.data of vectors": tf.data.Dataset.from_tensor_slices,
    "tf.data of mappings": lambda pairs: tf.data.Dataset.from_tensor_slices(columns(pairs)),
    "corpus": open_corpus,
}


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records(PAIRS)))
    return path


@pytest.fixture(scope="module")
def scored(onnx_translator, file):
    return evaluate(onnx_translator, file)


def test_score_and_evaluate(form, onnx_translator, file, scored):
    assert onnx_translator.score(form(PAIRS)) == onnx_translator.score(file) == scored.scores
    found = evaluate(onnx_translator, form(PAIRS))
    assert (found.translations, found.references) == (scored.translations, scored.references)
    assert len(found.references) == len(PAIRS)


@pytest.mark.parametrize("name", ["frame", "hugging face", "tf.data of tuples", "generator"])
def test_make_dataset(name, onnx_translator, file):
    def batches(pairs):
        dataset = make_dataset(pairs, onnx_translator.tokenizer, batch_tokens=200)
        return [part.tolist() for part in tf.nest.flatten(list(dataset.as_numpy_iterator()))]

    assert batches(FORMS[name](PAIRS)) == batches(file)


def test_train_starts_from_the_same_data_and_tokenizer(file, tmp_path, no_updates):
    # The updates depend on nothing else.
    given = {"source_lang": "en", "target_lang": "fr", "max_steps": 1}
    train(tmp_path / "file", train=file, valid=file, **given)
    for name, form in FORMS.items():
        train(tmp_path / name, train=form(PAIRS), valid=form(PAIRS), **given)
        assert RunFolder(tmp_path / name).manifest == RunFolder(tmp_path / "file").manifest, name
        tokenizer = RunFolder(tmp_path / name).load_tokenizer()
        assert tokenizer.decode(tokenizer.encode(["a !"])) == ["a\xa0!"], name


def test_named_columns_are_read_in_the_models_direction(onnx_translator):
    frame = pd.DataFrame({"de": ["die Katze."], "fr": ["le chat."], "en": ["the cat."]})
    assert evaluate(onnx_translator, frame).exact_match == 1
    assert onnx_translator.score(frame) == onnx_translator.score([("the cat.", "le chat.")])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (("the cat.", "le chat."), r"no file is called 'the cat.'.*\[\(source, target\)\]"),
        (datasets.DatasetDict(test=hugging_face(PAIRS)), r"one DatasetDict, with the keys \['test'\]"),
        (hugging_face(PAIRS).data.table, "cannot be read from Table"),
        (lambda: FORMS["tf.data of vectors"](PAIRS).batch(2), "pair 1 is not two texts"),
        (lambda: tf.data.Dataset.range(5), "pair 1 is not two texts"),
    ],
)
def test_what_is_not_pairs_is_refused(onnx_translator, pairs, message):
    with pytest.raises(UserError, match=message):
        onnx_translator.score(pairs() if callable(pairs) else pairs)


def test_train_names_the_argument_that_is_wrong_and_leaves_no_folder(tmp_path):
    with pytest.raises(UserError, match="`valid` cannot be read from int"):
        train(tmp_path / "run", train=PAIRS, valid=100)
    with pytest.raises(UserError, match="`train` has no pairs"):
        train(tmp_path / "run", train=pd.DataFrame({"en": [], "fr": []}))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        lambda texts: pd.Series(texts, index=[9, 4]),
        lambda texts: datasets.Dataset.from_dict({"en": texts})["en"],
    ],
)
def test_translate_takes_a_column_of_texts(onnx_translator, wrap):
    found = onnx_translator.translate_detailed(wrap(["the cat.", "a dog."]), prefixes=wrap(["le", "un"]))
    assert [(type(one.source), one.text) for one in found] == [(str, "le chat."), (str, "un chien.")]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("the cat.", "not one string"),
        ({"en": "the cat."}, "not one dict"),
        (pd.DataFrame({"en": ["the cat."]}), "not one DataFrame; give one of its columns"),
        (hugging_face(PAIRS), "not one Dataset; give one of its columns"),
        (np.array("the cat."), "not one ndarray"),
        (None, "not one NoneType"),
        (pd.Series(["the cat.", np.nan]), "text 2 is float"),
        (PAIRS, "text 1 is tuple"),
    ],
)
def test_what_is_not_a_list_of_texts_is_refused_by_name(onnx_translator, texts, message):
    for function in (onnx_translator.translate, learn_tokenizer):
        with pytest.raises(UserError, match=f"`texts`.*{message}"):
            function(texts)
