import json
import subprocess
import sys

import pytest
import sacrebleu
from matplotlib.image import imread

from keras_s2s import evaluate


def test_evaluate_scores_the_translations_that_it_writes(command, onnx_model, table, unseen_pairs, tmp_path):
    with table.open("a") as file:
        file.write("the dog sees a cat.\tle chien voit un oiseau.\n")
    lines = tmp_path / "out.txt"
    status, out, _ = command("evaluate", onnx_model, "--test", table, "--json", "--translations", lines)
    references = [target for _, target in unseen_pairs] + ["le chien voit un oiseau."]
    expected = sacrebleu.corpus_bleu(lines.read_text(encoding="utf-8").splitlines(), [references]).score
    assert (status, json.loads(out)["bleu"]) == (0, expected)
    assert f"{expected:.2f}" in command("evaluate", onnx_model, "--test", table)[1]


def test_an_onnx_model_is_evaluated_and_reported_on_without_tensorflow(onnx_model, table, tmp_path):
    program = (
        "import sys; from keras_s2s.cli.main import run;"
        "sys.exit(run(sys.argv[1:]) or bool({'tensorflow', 'keras'} & set(sys.modules)))"
    )
    arguments = ["evaluate", onnx_model, "--test", table, "--report", tmp_path / "report.html"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert "Exposure bias" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "flags", "right", "warns"),
    [
        ("fr\ten\nle chat.\tthe cat.\n", [], 1, False),
        ("de\tfr\ten\ndie Katze.\tle chat.\tthe cat.\n", [], 1, False),
        ("source\ttarget\nthe cat.\tle chat.\n", [], 1, False),
        ("en\tde\nthe cat.\tdie Katze.\n", [], 0, True),
        ("en\tfr\nthe cat.\tle chat.\n", ["--source-lang", "fr"], 0, True),
    ],
    ids=["reversed", "three languages", "roles", "other language", "asked to reverse"],
)
def test_a_table_is_read_in_the_models_direction_or_with_a_warning(
    command, onnx_model, tmp_path, text, flags, right, warns
):
    (tmp_path / "a.tsv").write_text(text)
    _, out, err = command("evaluate", onnx_model, "--test", tmp_path / "a.tsv", "--json", *flags)
    assert (json.loads(out)["pairs"], json.loads(out)["exact_match"]) == (1, right)
    assert ("the model translates en to fr" in err) == warns


def test_a_tfds_split_is_read_in_the_models_direction(command, echo, tmp_path, monkeypatch):
    from keras_s2s.corpora.tfds.builders import number_words

    monkeypatch.setattr(number_words.NumberWords, "_split_generators", _two_small_splits)
    echo.info = echo.info._replace(source_lang="fr", target_lang="en")
    monkeypatch.setattr("keras_s2s.Translator.load", lambda *_, **__: echo)
    lines = tmp_path / "out.txt"
    arguments = [
        "evaluate",
        "echo",
        "--tfds",
        "number_words",
        "--data-dir",
        tmp_path,
        "--translations",
        lines,
    ]
    for flags, sources in (([], "trois\n"), (["--split", "dev"], "deux\n")):
        assert command(*arguments, *flags)[0] == 0
        assert lines.read_text() == sources


def _two_small_splits(builder, _):
    return {"validation": builder._generate_examples([2]), "test": builder._generate_examples([3])}


def test_a_cut_is_reported_once(command, onnx_model, tmp_path):
    (tmp_path / "a.tsv").write_text("the cat " * 50 + "\tle chat.\n")
    _, out, err = command(
        "evaluate", onnx_model, "--test", tmp_path / "a.tsv", "--report", tmp_path / "a.html"
    )
    assert err.count("cut to their first") == 1
    assert "1 cut to the token limit" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate", "either --test or --tfds"),
        ("evaluate --test test.tsv --tfds multi30k", "either --test or --tfds"),
        ("evaluate --test test.tsv --split dev", "only for --tfds"),
        ("evaluate --test absent.tsv", "absent.tsv does not exist"),
        ("evaluate --test test.tsv --report absent/a.html", "cannot write absent/a.html"),
        ("evaluate --test test.tsv --report .", "cannot write ."),
        ("evaluate --test test.tsv --report test.tsv", "would be overwritten"),
        ("plot --text cat --output absent/a.png", "cannot write absent/a.png"),
        ("plot --text cat --output a.jpeg", "end it in .png"),
    ],
)
def test_a_mistake_is_refused_before_the_model_is_read(command, table, monkeypatch, arguments, message):
    monkeypatch.chdir(table.parent)
    name, *flags = arguments.split()
    status, out, err = command(name, "no-such-model", *flags)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_header_with_no_rows_is_an_error_that_leaves_no_report(command, onnx_model, tmp_path):
    (tmp_path / "a.tsv").write_text("en\tfr\n")
    status, _, err = command("evaluate", onnx_model, "--test", tmp_path / "a.tsv", "--report", tmp_path / "r")
    assert status == 2
    assert "a.tsv" in err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["a.tsv"]


def test_plot_prints_the_translation_and_writes_a_picture(command, onnx_model, tmp_path):
    picture = tmp_path / "a.png"
    assert command("plot", onnx_model, "--text", "the cat.", "--output", picture) == (0, "le chat.\n", "")
    assert imread(picture).std() > 0


def test_plotting_blank_text_is_an_error_that_keeps_the_old_picture(command, onnx_model, tmp_path):
    picture = tmp_path / "a.png"
    picture.write_text("old")
    status, _, err = command("plot", onnx_model, "--text", " \t", "--output", picture)
    assert (status, picture.read_text()) == (2, "old")
    assert "the text is blank" in err


def test_several_references_are_scored_as_sacrebleu_scores_them(command, echo, tmp_path, monkeypatch):
    monkeypatch.setattr("keras_s2s.Translator.load", lambda *_, **__: echo)
    sources, *references = columns = [
        ["the cat sees a big dog.", "a bird likes the red summer.", "the dog and the cat."],
        ["the cat sees a dog.", "a bird likes the summer here and here.", "a dog."],
        ["a cat sees a big dog.", "", "the dog and the cat."],
        ["the cat.", "the bird likes the red summer.", "the dog and a cat."],
    ]
    files = [tmp_path / f"{number}.txt" for number in range(4)]
    for file, lines in zip(files, columns, strict=True):
        file.write_text("\n".join(lines) + "\n")
    status, out, _ = command("evaluate", "echo", "--test", *files, "--json", "--report", tmp_path / "a.html")
    assert status == 0
    found = json.loads(out)
    assert found["bleu"] == sacrebleu.corpus_bleu(sources, references).score
    assert found["chrf"] == sacrebleu.corpus_chrf(sources, references).score
    assert found["bleu_signature"].startswith("nrefs:3|")
    assert (found["exact_match"], found["word_error_rate"]) == pytest.approx((1 / 3, 2 / 3))
    assert found["character_error_rate"] == pytest.approx((3 + 3 + 0) / (21 + 30 + 20))
    assert all(text in (tmp_path / "a.html").read_text() for text in ("3 references", references[2][1]))

    assert evaluate(echo, files).to_json() == found
    ragged = [(sources[0], [references[0][0], references[1][0]]), (sources[1], references[2][1])]
    expected = sacrebleu.corpus_bleu(
        sources[:2], [[references[0][0], references[2][1]], [references[1][0], None]]
    )
    assert evaluate(echo, ragged).bleu == expected.score

    files[3].write_text("one line\n")
    status, _, err = command("evaluate", "echo", "--test", *files)
    assert status == 2 and "3.txt has 1" in err
