import re
from pathlib import Path

import nbclient
import nbformat

NOTEBOOK = Path(__file__).parents[2] / "training/notebook.ipynb"


def test_the_notebook_learns_plots_compares_and_exports(tmp_path):
    executed = nbclient.execute(nbformat.read(NOTEBOOK, as_version=4), cwd=str(tmp_path))
    nbformat.write(executed, tmp_path / "executed.ipynb")  # to look at after a failure
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    shown = [output["data"] for output in outputs if "data" in output]

    assert int(re.search(r"(\d+)% with attention", printed)[1]) >= 90
    assert int(re.search(r"(\d+)% with a frozen encoder", printed)[1]) >= 90
    assert re.search(r"\b1/\d+", printed) and "Unknown" not in printed  # a progress bar with a length
    assert any("image/png" in data for data in shown)
    assert any("p_value" in data["text/plain"] for data in shown)
    assert re.findall(r"(\w+): 200 of 200 outputs", printed) == ["savedmodel", "onnx"]
