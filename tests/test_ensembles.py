"""An ensemble is a model like any other, whose probabilities are the mean of its members'."""

import json
import shutil

import keras
import numpy as np
import onnx_ir as ir
import pytest

from keras_s2s import RunFolder, Translator, UserError, ensemble, export, learn_tokenizer, train
from keras_s2s.cli.main import run
from keras_s2s.model import Ensemble, Seq2Seq
from tests.conftest import WITH_SPANS, assert_spans_are_kept, toy_pairs
from tests.exporters.text_graph.harness import from_text_graph
from tests.server.cases import run_signature
from tests.server.harness import in_thread

PAIRS = [("the cat sees a dog.", "le chat voit un chien."), ("a bird.", "été rouge"), ("", "")]
SOURCES = ["the cat sees a dog.", "", "a big red bird."]
TARGETS = ["le chat voit un chien.", "", "un grand rouge oiseau."]


@pytest.fixture(scope="module")
def other_run(tmp_path_factory):
    """On the corpus of `run_folder`, with another seed and model. It has learned almost nothing."""
    model = {"width": 16, "cell": "lstm", "decoder_layers": 1, "attention": "none", "copy": False}
    settings = {"model": model | {"max_tokens": 40}, "data.valid_pairs": 50, "training.validations": 1}
    path = tmp_path_factory.mktemp("other")
    train(path, train=toy_pairs(3000, seed=1), set=settings, max_steps=3, seed=2)
    return path


@pytest.fixture(scope="module")
def joined(tmp_path_factory, other_run, run_folder):
    path = tmp_path_factory.mktemp("joined")
    assert run(["ensemble", str(other_run), str(run_folder), "--output", str(path)]) == 0
    return path


@pytest.fixture(scope="module")
def in_keras(joined):
    return Translator.load(joined)


@pytest.fixture
def copy(run_folder, tmp_path):
    return RunFolder(run_folder).copy_for_sharing(tmp_path / "copy")


def test_each_token_has_the_mean_of_the_members_probabilities(in_keras, keras_translator, other_run):
    scores = (one.score(PAIRS) for one in (in_keras, keras_translator, Translator.load(other_run)))
    for both, first, second in zip(*scores, strict=True):
        mean = (np.exp(first.token_log_probs) + np.exp(second.token_log_probs)) / 2
        np.testing.assert_allclose(both.token_log_probs, np.log(mean), atol=1e-4)


def test_the_search_agrees_with_the_scorer_and_shows_the_attention_there_is(in_keras, keras_translator):
    found = in_keras.translate_detailed(SOURCES, attention=True)
    assert [one.text for one in found] == TARGETS
    best, [score] = found[0].hypotheses[0], in_keras.score(PAIRS[:1])
    assert best.log_prob == pytest.approx(sum(score.token_log_probs), abs=1e-3)
    [alone] = keras_translator.translate_detailed(SOURCES[:1], attention=True)
    np.testing.assert_allclose(best.attention.weights, alone.hypotheses[0].attention.weights, atol=1e-5)


def test_it_exports_as_a_saved_model(joined, tmp_path):
    exported = Translator.load(export(joined, format="savedmodel", output=tmp_path))
    *plain, kept = run_signature(exported, "serving_default", {"text": [*SOURCES, WITH_SPANS]})["translation"]
    assert plain == exported.translate(SOURCES) == TARGETS
    assert_spans_are_kept(kept)


def test_it_exports_with_int8_and_a_shortlist_and_is_served(joined, tmp_path):
    export(joined, format="onnx", output=tmp_path, int8=True, shortlist=True)
    names = ir.load(tmp_path / "model.onnx").graph.initializers
    # Nothing reads the merged states of the member without attention, so their kernel is not calibrated.
    assert sum(name.endswith("kernel") for name in names) <= 1
    assert sum(name.endswith("table/int8") for name in names) == 2
    assert_spans_are_kept(*from_text_graph(tmp_path, [WITH_SPANS])["translation"])
    with in_thread(Translator.load(tmp_path)) as server:
        answers = server.post({"texts": SOURCES}, "/translate").body["translations"]
    assert [answer["text"] for answer in answers] == TARGETS


def test_it_has_the_languages_that_are_known_and_the_tightest_token_limit(joined):
    folder = RunFolder(joined)
    assert (folder.source_lang, folder.target_lang, folder.max_tokens) == ("en", "fr", 40)


def test_an_ensemble_can_gain_a_member_in_place_and_needs_no_other_folder(joined, copy, tmp_path):
    larger = RunFolder(joined).copy_for_sharing(tmp_path / "larger").path
    ensemble([larger, copy], output=larger)
    expected = copy.load_weights()
    shutil.rmtree(copy.path)
    members = RunFolder(larger).load_members()
    assert [settings.cell for settings, _ in members] == ["lstm", "gru", "gru"]
    np.testing.assert_equal(members[2][1], expected)


def test_the_model_object_survives_a_keras_file(tmp_path):
    model = Ensemble([Seq2Seq(12, width=8, copy=True), Seq2Seq(12, width=4, cell="rnn")])
    inputs = np.array([[4, 5]]), np.array([[2, 6]])
    model.save(tmp_path / "both.keras")
    mean = np.mean([keras.ops.softmax(member(inputs)) for member in model.members], 0)
    np.testing.assert_allclose(
        np.exp(keras.saving.load_model(tmp_path / "both.keras")(inputs)), mean, atol=1e-6
    )


def test_runs_that_do_not_belong_together_are_refused(run_folder, copy, tmp_path):
    def refuse(runs, message):
        with pytest.raises(UserError, match=message):
            ensemble(runs, output=tmp_path / "out")
        assert list(tmp_path.iterdir()) == [copy.path]

    refuse(run_folder, "at least two runs, not 1")
    refuse([run_folder, tmp_path], "is not a run folder")
    copy.save_manifest(copy.manifest.model_copy(update={"target_lang": "de", "tokenizer_crc32": None}))
    refuse([run_folder, copy], "target language of .* is fr, but that of .*copy is de")
    copy.save_tokenizer(learn_tokenizer(["other words"]))
    refuse([run_folder, copy], "different tokenizers")


def test_no_file_is_lost_to_an_ensemble(run_folder, joined, copy, tmp_path):
    annotated = shutil.copytree(joined, tmp_path / "annotated")
    (annotated / "notes.txt").write_text("mine")
    for output, message in [
        (copy.path, "would be lost"),
        (annotated, "holds notes.txt"),
        (annotated / "notes.txt", "is a file"),
    ]:
        with pytest.raises(UserError, match=message):
            ensemble([run_folder, copy], output=output)


def test_training_an_ensemble_is_refused(joined, tmp_path):
    for output, parent in [(joined, None), (tmp_path / "tuned", joined)]:
        with pytest.raises(UserError, match="is an ensemble"):
            train(output, train=PAIRS, init_from=parent, max_steps=1)


def test_weights_of_a_member_that_the_manifest_lacks_are_noticed(joined, tmp_path):
    damaged = shutil.copytree(joined, tmp_path / "damaged")
    manifest = json.loads((damaged / "run.json").read_text())
    (damaged / "run.json").write_text(json.dumps(manifest | {"members": manifest["members"][:1]}))
    with pytest.raises(UserError, match="of no member"):
        Translator.load(damaged)
