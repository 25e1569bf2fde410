import gzip
import json
from argparse import Namespace

import pytest
from matplotlib.image import imread

from training import bottleneck

TINY = ["model.width=8", "model.max_tokens=48", "training.max_steps=2", "data.valid_pairs=2"]


def test_a_run_joins_the_earlier_results_with_every_test_pair_in_a_band(tmp_path, unseen_pairs):
    (tmp_path / "multi30k").mkdir()
    for stem in ("train", "val", "test_2016_flickr"):
        for language, side in zip(("en", "de"), zip(*unseen_pairs, strict=True), strict=True):
            lines = [*side, " ".join(side[:5])]
            (tmp_path / "multi30k" / f"{stem}.{language}.gz").write_bytes(
                gzip.compress("\n".join(lines).encode())
            )
    earlier = {"dot": {"bands": [{"lengths": "1–4", "value": 1.0, "interval": [1.0, 1.0]}]}}
    (tmp_path / "results.json").write_text(json.dumps({"reversal": earlier}))

    places = ["--data", str(tmp_path), "--output", str(tmp_path)]
    bottleneck.main([*places, "--task", "multi30k", "--attention", "none", *(f"--set={one}" for one in TINY)])

    results = json.loads((tmp_path / "results.json").read_text())
    assert results["reversal"] == earlier
    assert results["multi30k"]["none"]["steps"] == 2
    assert [band["pairs"] for band in results["multi30k"]["none"]["bands"]] == [len(unseen_pairs), 1]
    manifest = json.loads((tmp_path / "multi30k-none" / "run.json").read_text())
    assert manifest["config"]["model"]["attention"] == "none"
    assert imread(tmp_path / "bottleneck.png").std() > 0


def test_reversal_covers_every_length_and_tests_on_unseen_strings(tmp_path):
    splits = bottleneck.reversal_splits(Namespace(output=tmp_path))
    seen, tested = (
        dict(line.split("\t") for line in splits[name][0].read_text().splitlines()[1:])
        for name in ("train", "test")
    )
    assert all(target == source[::-1] for source, target in (seen | tested).items())
    assert set(map(len, tested)) == set(range(1, bottleneck.LONGEST_STRING + 1))
    # There are too few short strings to hold any back.
    assert not [source for source in tested if len(source) > 4 and source in seen]


def test_multi30k_without_its_folder_is_one_clear_error(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("KERAS_S2S_DATA", raising=False)
    with pytest.raises(SystemExit, match="2"):
        bottleneck.main(["--output", str(tmp_path)])
    assert capsys.readouterr().err.startswith("error: give --data")
