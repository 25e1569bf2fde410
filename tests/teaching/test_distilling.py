"""A student learns its teacher's translations, and is searched greedily."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_s2s import RunError, RunFolder, Translator, UserError, distill, export
from keras_s2s.cli.main import run
from keras_s2s.config import load_config
from keras_s2s.teaching.distilling import _read_lessons, _student_of, crossed
from tests.conftest import toy_pairs

# With wrong targets, so that whatever the student gets right has come from the teacher.
TRAIN = [(source, " ".join(reversed(target[:-1].split())) + ".") for source, target in toy_pairs(300, 5)]
VALID = toy_pairs(20, 6)
SETTINGS = {"training.validations": 1}
WIDE = load_config({"model.width": 192, "model.feed_forward": True, "model.decoder_layers": 2})


@pytest.fixture(scope="module")
def student(tmp_path_factory, run_folder):
    folder = tmp_path_factory.mktemp("distilled")
    arguments = ["--output", folder / "run", "--max-steps", 400, "--set", "training.validations=1"]
    for name, pairs in {"train": TRAIN, "valid": VALID}.items():
        (folder / f"{name}.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
        arguments += [f"--{name}", folder / f"{name}.tsv"]
    assert run(["distill", str(run_folder), *map(str, arguments)]) == 0
    return folder / "run"


def test_the_student_is_narrower_and_its_export_translates_greedily_as_the_teacher_does(
    student, tmp_path, unseen_pairs
):
    assert RunFolder(student).config.model.width == 24
    assert b"Keep this credit." in RunFolder(student).card
    exported = Translator.load(export(student, format="onnx", output=tmp_path / "onnx"))
    assert (exported.info.beam_size, exported.info.target_lang) == (1, "fr")
    sources, targets = zip(*unseen_pairs, strict=True)
    outputs = exported.translate(sources)
    assert sum(map(str.__eq__, outputs, targets)) >= 0.8 * len(targets)
    assert outputs == Translator.load(student).translate(sources)


def test_a_narrow_student_keeps_its_teachers_cheap_layers_unless_told_otherwise():
    model = _student_of(
        SimpleNamespace(config=WIDE, is_ensemble=False), load_config({"model.lexical": False})
    ).model
    assert (model.width, model.encoder_units, model.feed_forward, model.lexical) == (144, 72, True, False)


def test_the_student_of_an_ensemble_has_the_width_and_depth_of_one_member():
    model = _student_of(SimpleNamespace(config=WIDE, is_ensemble=True), load_config({})).model
    assert (model.width, model.decoder_layers, model.beam_size) == (192, 2, 1)


def test_a_long_job_is_taught_by_an_export_which_says_what_the_run_does(
    student, run_folder, tmp_path, monkeypatch, caplog, no_updates
):
    monkeypatch.setattr("keras_s2s.teaching.lessons._LINES_TO_EXPORT", len(TRAIN) // 2)
    with caplog.at_level("INFO", "keras_s2s"):
        distill(run_folder, output=tmp_path, train=TRAIN, valid=VALID, max_steps=1, device="cpu")
    assert "comparing the export" in caplog.text
    by_export, by_run = (
        set(next(folder.glob("taught-*.jsonl")).read_text(encoding="utf-8").splitlines())
        for folder in (tmp_path, student)
    )
    assert len(by_export & by_run) >= 0.9 * len(by_run)


def test_a_teacher_whose_export_is_refused_teaches_from_its_run_folder_with_the_gpus_hidden(
    run_folder, tmp_path, monkeypatch, caplog, no_updates
):
    def refuse(*_, **__):
        raise RunError("the export differs")

    taught = []
    monkeypatch.setattr("keras_s2s.teaching.lessons._LINES_TO_EXPORT", 1)
    monkeypatch.setattr("keras_s2s.exporters.export", refuse)
    monkeypatch.setattr(
        "tensorflow.config.set_visible_devices", lambda *_: taught.append(any(tmp_path.glob("taught-*")))
    )
    distill(run_folder, output=tmp_path, train=TRAIN[:20], valid=VALID, max_steps=1, device="cpu")
    assert "without an export" in caplog.text
    assert next(tmp_path.glob("taught-*")).read_text(encoding="utf-8").count("\n") >= 20
    # That must come before the teacher starts TensorFlow.
    assert taught[0] is False


def test_the_teacher_is_given_new_sources_once_each_and_none_that_is_validated_on(student):
    [lessons] = student.glob("taught-*.jsonl")
    sources = [json.loads(line)["en"] for line in lessons.read_text(encoding="utf-8").splitlines()]
    assert len(sources) == len(set(sources)) > 3 * len(TRAIN)
    assert not set(sources) & {source for source, _ in VALID}


def test_it_resumes_from_the_same_translations_and_refuses_another_corpus(student, run_folder):
    [lessons] = student.glob("taught-*.jsonl")
    written = lessons.stat().st_mtime_ns
    given = {"output": student, "valid": VALID, "set": SETTINGS, "max_steps": 402}
    assert distill(run_folder, train=TRAIN, **given).steps == 402
    assert lessons.stat().st_mtime_ns == written
    with pytest.raises(UserError, match="not distilled from"):
        distill(run_folder, train=TRAIN[:100], **given)


def test_the_teacher_cannot_be_its_own_student(run_folder):
    with pytest.raises(UserError, match="choose another"):
        distill(run_folder, output=run_folder, train=TRAIN, max_steps=1)


@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=6).map(" ".join), max_size=5))
def test_a_new_source_has_only_neighbours_that_the_corpus_has(texts):
    for text in crossed(texts, "sentences", 10):
        assert all(any(text[at : at + 3] in known for known in texts) for at in range(0, len(text), 2))
        assert len(text) <= max(map(len, texts))


def test_lessons_that_look_like_ids_are_read_as_they_were_written(tmp_path):
    pairs = [(f"{day}", f"202601{day:02}") for day in range(1, 29)]
    (tmp_path / "taught.jsonl").write_text("".join(f"{json.dumps(pair)}\n" for pair in pairs))
    assert list(_read_lessons(tmp_path / "taught.jsonl", 100)) == pairs
