"""The commands as processes, on the ONNX export wherever that spares TensorFlow's start-up."""

import gzip
import io
import json
import math
import os
import signal
import subprocess
import sys

import pytest

from keras_s2s.cli import main
from tests.server.harness import wait_until

COMMAND = [sys.executable, "-m", "keras_s2s"]


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, stdin=b"", **environment):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, env=os.environ | environment
        )

    return run


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_run_folder_translates_with_nothing_on_standard_error(cli, run_folder):
    result = cli("translate", run_folder, stdin=b"the cat.\n\na dog.")
    assert (result.returncode, result.stdout, result.stderr) == (0, b"le chat.\n\nun chien.\n", b"")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfthe summer.\r\n\r\na dog.\r\n",
        "the summer.\n\na\u2028dog.\n".encode("utf-16"),
        b"the summer.\r\ra dog.\r",
        gzip.compress(b"the\x00 summer.\n\na\rdog."),
    ],
    ids=["windows", "utf-16", "old-mac", "gzip"],
)
def test_input_as_people_save_it_gives_one_utf_8_line_each(cli, onnx_model, tmp_path, saved):
    (tmp_path / "in.txt").write_bytes(saved)
    expected = "le été.\n\nun chien.\n".encode()
    assert cli("translate", onnx_model, stdin=saved, LC_ALL="C", PYTHONUTF8="0").stdout == expected
    assert cli("translate", onnx_model, "--input", "in.txt", "--output", "in.txt").returncode == 0
    assert (tmp_path / "in.txt").read_bytes() == expected


def test_a_line_is_answered_while_standard_input_is_open(onnx_model):
    with subprocess.Popen(
        [*COMMAND, "translate", onnx_model], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for question, answer in [
            (b"the cat.\n", b"le chat.\n"),
            (b"\n", b"\n"),
            (b"a dog.\n", b"un chien.\n"),
        ]:
            process.stdin.write(question)
            process.stdin.flush()
            assert process.stdout.readline() == answer
    assert process.returncode == 0


def test_many_windows_of_lines_keep_their_order(cli, onnx_model):
    lines = ["a dog sees the cat.", "", "the cat."] * 1500
    result = cli("translate", onnx_model, "--beam-size", 1, stdin="\n".join(lines).encode())
    assert result.stdout.decode().splitlines() == ["un chien voit le chat.", "", "le chat."] * 1500


def test_json_lines_hold_hypotheses_attention_and_alignment(cli, onnx_model):
    [record] = records(cli("translate", onnx_model, "--n-best", 2, "--attention", stdin=b"the cat."))
    best, _ = record["hypotheses"]
    assert (record["source"], record["source_truncated"], best["text"], best["truncated"]) == (
        "the cat.",
        False,
        "le chat.",
        False,
    )
    assert record["confidence"] == pytest.approx(math.exp(best["log_prob"] / 4**1.1))
    assert best["score"] == pytest.approx(best["log_prob"] / (len(best["target_pieces"]) + 1), abs=1e-5)
    assert len(best["attention"]) == len(best["target_pieces"])
    assert len(best["alignment"]) == 2


def test_prefix_and_glossary_files(cli, onnx_model, tmp_path):
    (tmp_path / "prefixes.txt").write_text("un\n\n")
    (tmp_path / "terms.csv").write_bytes("French;English\r\nmolosse;dog\r\n".encode("utf-8-sig"))
    result = cli(
        "translate",
        onnx_model,
        "--prefix-file",
        "prefixes.txt",
        "--glossary",
        "terms.csv",
        stdin=b"the cat.\na dog.",
    )
    first, second = result.stdout.decode().splitlines()
    assert first.startswith("un ") and "molosse" in second


def test_a_cut_is_reported_on_standard_error(cli, onnx_model):
    result = cli(
        "translate",
        onnx_model,
        "--max-tokens",
        3,
        "--no-split",
        "--format",
        "jsonl",
        stdin=b"the cat sees a dog.",
    )
    assert records(result)[0]["source_truncated"]
    assert result.stderr.startswith(b"warning: check 1 of 1 lines: 1 cut at the token limit")


def test_a_failure_leaves_the_old_output_alone(cli, onnx_model, tmp_path):
    (tmp_path / "out.txt").write_text("good")
    result = cli(
        "translate", onnx_model, "--output", "out.txt", "--max-line-bytes", 20, stdin=b"a dog.\n" + b"x" * 99
    )
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "good")]


def test_sigterm_leaves_the_old_output_alone(onnx_model, tmp_path):
    (tmp_path / "out.txt").write_text("good")
    command = [*COMMAND, "translate", onnx_model, "--output", tmp_path / "out.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"the cat.\n")
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*.partial")))
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "good")]


def test_score_keeps_every_row_of_two_files(cli, onnx_model, tmp_path):
    (tmp_path / "a.en").write_text("the cat.\n\nthe cat.\n")
    (tmp_path / "a.fr").write_text("le chat.\nle\nun chien.\n")
    right, _, wrong = records(cli("score", "--pairs", "a.en", "a.fr", onnx_model))
    assert right["tokens"] == wrong["tokens"] == 4
    assert right["perplexity"] < 2 < wrong["perplexity"]


def test_score_reads_a_table_in_the_model_s_direction(cli, onnx_model, tmp_path):
    (tmp_path / "a.tsv").write_text("fr\ten\nle chat.\tthe cat.\n")
    assert records(cli("score", onnx_model, "--pairs", "a.tsv"))[0]["perplexity"] < 2


def test_output_to_an_open_descriptor_adds_to_it(onnx_model, tmp_path):
    (tmp_path / "log.txt").write_text("before\n")
    with (tmp_path / "log.txt").open("a") as log:
        command = [*COMMAND, "translate", onnx_model, "--output", "/dev/stdout"]
        subprocess.run(command, input=b"the cat.", stdout=log, check=True)
    assert (tmp_path / "log.txt").read_text() == "before\nle chat.\n"


def test_corpus_dumps_the_pairs_that_training_would_use(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("fr\ten\nÉté.\tSummer.\nSeul.\t\nUn chat.\tA cat.\n", encoding="utf-8")
    result = cli("corpus", "a.tsv", "--source-lang", "en", "--target-lang", "fr", "--dump")
    assert records(result) == [["Summer.", "Été."], ["A cat.", "Un chat."]]
    assert b"1 blank side" in cli("corpus", "a.tsv").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("translate nowhere", "nowhere does not exist"),
        ("translate empty", "empty holds no model"),
        ("translate MODEL --input none.txt", "none.txt does not exist"),
        ("translate MODEL --output none/out.txt", "cannot write none/out.txt"),
        ("translate MODEL --glossary one.txt --output one.txt", "would be overwritten"),
        ("score MODEL --pairs one.txt one.txt --output one.txt", "would be overwritten"),
        ("corpus two.txt two.txt --set data.max_line_bytes=2", "2 bytes"),
        ("translate MODEL --beam-size many", "--beam-size"),
        ("translate MODEL --sample", "cannot honour --sample"),
        ("translate MODEL --n-best 2 --format text", "--format jsonl"),
        ("translate MODEL --batch-size 0", "--batch-size"),
        ("score MODEL --pairs two.txt one.txt", "two.txt has 2 lines but one.txt has 1"),
        ("train --output run --train two.txt one.txt", "two.txt has 2 lines but one.txt has 1"),
        ("train --output run --train none.tsv", "none.tsv"),
        (
            "train --output run --train two.txt two.txt --set model.atention=dot",
            "did you mean model.attention?",
        ),
        ("train --output run", "--train"),
        ("export empty --format onnx --output out", "not a run folder"),
        ("transalte", "No such command"),
    ],
)
def test_a_mistake_gets_one_error_line_and_exit_2(onnx_model, tmp_path, monkeypatch, capfd, arguments, words):
    (tmp_path / "empty").mkdir()
    (tmp_path / "one.txt").write_text("One.\n")
    (tmp_path / "two.txt").write_text("One.\nTwo.\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO())))
    status = main.run([str(onnx_model) if word == "MODEL" else word for word in arguments.split()])
    output, messages = capfd.readouterr()
    [line] = messages.splitlines()
    assert (status, output) == (2, "")
    assert line.startswith("error: ") and words in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "one.txt", "two.txt"]
