"""The README's demo, away from the checkout."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.deployment


def test_the_demo_learns_exports_agrees_and_plots(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "keras_s2s", "demo"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    exact_matches = [float(share) for share in re.findall(r"exact match ([\d.]+)%", done.stdout)]
    assert len(exact_matches) == 3 and min(exact_matches) >= 95
    assert len(re.findall(r" [1-9][\d,]* (?:tokens )?a second", done.stdout)) == 4
    assert "all three agree on 500 of 500" in done.stdout
    assert (tmp_path / "demo/attention.png").read_bytes().startswith(b"\x89PNG")
    assert {"run", "savedmodel", "onnx"} <= {path.name for path in (tmp_path / "demo").iterdir()}
