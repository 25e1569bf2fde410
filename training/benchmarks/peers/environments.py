"""One virtual environment a toolkit, because their requirements contradict each other and this package's."""

import shutil
import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_REPOSITORY = _HERE.parents[2]


def ensure_environment(toolkit: str, cache: Path) -> Path:
    """Install the toolkit's pinned requirements unless they are installed already. Return the interpreter."""
    folder = cache.resolve() / "environments" / toolkit
    python = folder / "bin" / "python"
    requirements = _HERE / "requirements" / f"{toolkit}.txt"
    pins = requirements.read_bytes()
    installed = folder / "installed.txt"
    if installed.exists() and installed.read_bytes() == pins:
        return python
    print(f"installing {toolkit} in {folder}", file=sys.stderr)
    subprocess.run([_python_3_11(), "-m", "venv", "--clear", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    installed.write_bytes(pins)
    return python


def program_command(toolkit: str, program: str, cache: Path, *arguments: object) -> list[str]:
    """The command that runs programs/PROGRAM.py on the CPU in the toolkit's environment, from any folder."""
    variables = [f"PYTHONPATH={_REPOSITORY}", "CUDA_VISIBLE_DEVICES=-1"]
    python = ensure_environment(toolkit, cache)
    return ["env", *variables, str(python), "-m", f"{__package__}.programs.{program}", *map(str, arguments)]


def _python_3_11() -> str:
    python = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    if python is None:
        raise FileNotFoundError("python3.11 is not on the PATH; install it, as the peers are pinned for it")
    return python
