import json
import logging
import re

import pytest

from keras_s2s import Translator, UserError, export
from keras_s2s.artifacts.export_folder import ExportOptions
from keras_s2s.cli.main import run
from keras_s2s.exporters.fast import Allowed, Trial, measured, unmeasured

EXACT = ExportOptions(5, 5, 1.0)
EVERYTHING = Allowed(int8=True, shortlist=True, margin=True)


def choice(costs, asked=EXACT, allowed=EVERYTHING, slow=()):
    """Each setting costs so much BLEU, and doubles the speed unless it is `slow`."""

    def attempt(options):
        used = [name for name in ("int8", "shortlist") if getattr(options, name)]
        used += [options.beam_margin] if options.beam_margin else []
        speed = 2 ** sum(-1 if one in slow else 1 for one in used) + 0.1 / (options.beam_margin or 9)
        return Trial(options, 40 - sum(costs.get(one, 0) for one in used), speed)

    chosen = measured(asked, allowed, attempt)
    return chosen.int8, chosen.shortlist, chosen.beam_margin


@pytest.mark.parametrize(
    ("costs", "keywords", "wanted"),
    [
        ({}, {}, (True, True, 1.0)),
        ({"int8": 0.1, "shortlist": 0.1, 1.0: 0.5, 1.5: 0.2}, {}, (True, True, 2.0)),
        ({"int8": 0.2, "shortlist": 0.2}, {}, (False, True, 1.0)),
        ({"shortlist": 0.4}, {}, (True, False, 1.0)),
        (dict.fromkeys(["int8", "shortlist", 3.0, 2.0, 1.5, 1.0], 1), {}, (False, False, None)),
        ({}, {"slow": (3.0, 2.0, 1.5, 1.0)}, (True, True, None)),
        ({}, {"allowed": Allowed(False, True, False)}, (False, True, None)),
        ({"int8": 1}, {"asked": ExportOptions(5, 5, 1.0, int8=True)}, (True, False, None)),
    ],
)
def test_it_takes_the_fastest_that_loses_little_and_keeps_what_was_asked_for(costs, keywords, wanted):
    assert choice(costs, **keywords) == wanted


def test_a_score_of_nothing_proves_nothing():
    with pytest.raises(UserError, match="scores nothing"):
        measured(EXACT, EVERYTHING, lambda options: Trial(options, 0.0, 1.0))


def test_without_pairs_it_says_that_it_measured_nothing(caplog):
    with caplog.at_level(logging.INFO, "keras_s2s"):
        assert unmeasured(EXACT, EVERYTHING, 8192) == ExportOptions(5, 5, 1.0, int8=True, beam_margin=3)
        assert unmeasured(EXACT, Allowed(False, True, True), 8192) == ExportOptions(5, 5, 1.0, shortlist=True)
        assert unmeasured(EXACT, Allowed(False, True, True), 20480) == EXACT
    assert "`int8` `beam_margin=3.0`. Nothing was measured" in caplog.text


def test_the_command_prints_its_trials_and_exports_its_choice(run_folder, unseen_pairs, tmp_path, capsys):
    valid, output = tmp_path / "valid.tsv", tmp_path / "out"
    valid.write_text("".join(f"{source}\t{target}\n" for source, target in unseen_pairs))
    flags = ["--format", "savedmodel", "--beam-size", "1", "--fast", "--valid", str(valid)]
    assert run(["export", str(run_folder), "--output", str(output), *flags]) == 0
    said = capsys.readouterr().err
    scores = dict(re.findall(r"(the exact search|--shortlist): ([\d.]+) BLEU, \d+ sentences a second", said))
    assert len(scores) == 2 and float(scores["the exact search"]) > 50
    manifest = json.loads(next(output.rglob("manifest.json")).read_text())
    assert manifest["shortlist"] == ("chose --shortlist" in said) != manifest["exact"]
    assert Translator.load(output).translate(["the cat."]) == ["le chat."]


def test_pairs_that_cannot_serve_are_refused_before_any_work(run_folder, tmp_path):
    with pytest.raises(UserError, match="`valid` has no effect without `fast`"):
        export(run_folder, format="onnx", output=tmp_path / "out", valid=[("a", "b")])
    with pytest.raises(UserError, match=r"missing\.tsv"):
        export(run_folder, format="onnx", output=tmp_path / "out", fast=True, valid=tmp_path / "missing.tsv")
    assert not list(tmp_path.iterdir())
