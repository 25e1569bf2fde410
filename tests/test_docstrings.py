"""The examples in the package's docstrings run, and print what they show.

Each starts in a folder of its own that holds the tiny model of conftest.py, as the run folder `runs/a` and
the ONNX export `exports/a`. In what an example prints, `...` matches any text.
"""

import contextlib
import doctest
import importlib
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Found by their text, so that a module without examples is not imported.
MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "keras_s2s").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("module", MODULES)
def test_examples_print_what_they_show(module, run_folder, onnx_model, tmp_path, monkeypatch):
    models = {"runs/a": run_folder, "exports/a": onnx_model}
    # Converting that run again would give the same files. `export` still checks them against it.
    monkeypatch.setattr(
        "keras_s2s.exporters.onnx.write_onnx",
        lambda _run, folder, _options: shutil.copytree(onnx_model, folder, dirs_exist_ok=True),
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False)
    for docstring in doctest.DocTestFinder().find(importlib.import_module(module)):
        if docstring.examples:
            folder = tmp_path / docstring.name
            # Copies, as an example may write to them.
            for name, model in models.items():
                shutil.copytree(model, folder / name)
            with contextlib.chdir(folder):
                runner.run(docstring)
            shutil.rmtree(folder)
    assert runner.tries > 0
    assert runner.failures == 0
