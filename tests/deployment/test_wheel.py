"""The wheel that prepare.sh built and installed, run with this environment's TensorFlow."""

import subprocess
import sys

import pytest

from tests.deployment.tools import ENVIRONMENT, ROOT
from tests.test_shipped_model import PARAGRAPH

pytestmark = pytest.mark.deployment


@pytest.fixture
def installed(light_python):
    [package] = light_python.parents[1].glob("lib/python*/site-packages/keras_s2s")
    return package


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_wheel_translates_the_first_example_in_any_folder_and_stays_as_it_was(installed, tmp_path):
    (tmp_path / "keras_s2s").symlink_to(installed)
    done = subprocess.run(
        [sys.executable, "-m", "keras_s2s", "translate", "en-fr"],
        input=PARAGRAPH.encode(),
        capture_output=True,
        cwd=tmp_path,  # which comes first on the path
        env=ENVIRONMENT,
        check=True,
    )
    assert f"\n{done.stdout.decode()}```" in (ROOT / "README.md").read_text(encoding="utf-8")
    model = {f"en-fr/{name}": content for name, content in files_in(ROOT / "saved_models/en-fr").items()}
    wanted, found = files_in(ROOT / "keras_s2s") | model, files_in(installed)
    assert [name for name in {*wanted, *found} if wanted.get(name) != found.get(name)] == []
