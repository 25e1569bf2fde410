"""Which parts of the package may know of which."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import keras_s2s


def parts_imported_by(part):
    sources = (path.read_text() for path in (Path(keras_s2s.__file__).parent / part).rglob("*.py"))
    return {name for source in sources for name in re.findall(r"(?:from|import) keras_s2s\.(\w+)", source)}


@pytest.mark.parametrize("part", ["model", "search"])
def test_the_model_and_the_search_know_only_the_reserved_ids(part):
    assert parts_imported_by(part) == {part, "tokens"}


def test_translating_with_onnx_imports_no_tensorflow(onnx_model):
    program = f"""
import sys
from keras_s2s.cli.main import run
run(["translate", {str(onnx_model)!r}, "--attention"])
print(sorted({{"onnxruntime", "tensorflow", "keras", "matplotlib", "pydantic"}} & set(sys.modules)))
"""
    result = subprocess.run(
        [sys.executable, "-c", program], input="the cat.", capture_output=True, text=True, check=True
    )
    assert "le chat." in result.stdout
    assert result.stdout.splitlines()[-1] == "['onnxruntime']"


def test_every_public_name_resolves():
    assert all(getattr(keras_s2s, name).__name__ == name for name in keras_s2s.__all__)
