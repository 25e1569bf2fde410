"""Putting a finished folder in place by renaming it, so that nobody sees half of one."""

import contextlib
import errno
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.artifacts import export_folder
from keras_s2s.artifacts.export_folder import CHECKSUMS, MANIFEST, SAVED_MODEL, SEARCH_GRAPH, TOKENIZER
from keras_s2s.artifacts.files import CARD, RUN_MANIFEST, HeldFile, path_lock
from keras_s2s.errors import UserError, named

_SCRATCH_PREFIX = ".export-"
_STAGED, _PREVIOUS = "new", "previous"


def names_in(output: Path) -> set[str]:
    """What a folder that is to be written holds already."""
    if output.exists() and not output.is_dir():
        raise UserError(f"{named('output', output)} is a file; give a folder")
    return {child.name for child in output.glob("*")}


def check_destination(output: Path, kind: str) -> None:
    _clear_abandoned(output)
    names = names_in(output)
    if kind == "onnx":
        # The folder is replaced whole, so it may hold nothing but an earlier export.
        if others := names - _files_of_onnx_export(output):
            raise UserError(
                f"{output} holds {min(others)}, which is not from `keras-s2s export` and would be lost; "
                "give a new folder"
            )
    elif taken := names & {SEARCH_GRAPH, RUN_MANIFEST, SAVED_MODEL}:
        raise UserError(f"{output} holds {min(taken)}; a SavedModel needs a folder for its numbered versions")


def _files_of_onnx_export(folder: Path) -> set[str]:
    """Those that our manifest vouches for. The names alone are common ones, and prove nothing."""
    try:
        _, manifest = export_folder.read_manifest(folder / MANIFEST, "onnx", folder)
        names = {MANIFEST, TOKENIZER, *manifest["graphs"], *manifest[CHECKSUMS]}
        model = folder / SEARCH_GRAPH
        if model.exists() and model.stat().st_size != manifest["model_bytes"]:
            names.discard(SEARCH_GRAPH)
        if (folder / CARD).is_file() and HeldFile(folder / CARD).crc32 == manifest.get("card_crc32"):
            names.add(CARD)
    except (UserError, KeyError, TypeError):
        return set()
    return names


@contextlib.contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A new folder under `parent`, not named like a version. A failure leaves nothing behind."""
    created = [folder for folder in (parent, *parent.parents) if not folder.exists()]
    _clear_abandoned(parent)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
    except OSError as error:
        raise UserError(f"cannot write in {parent}: {error.strerror}") from error
    try:
        with path_lock(scratch):
            # The temporary folder is private; its child has the usual permissions, which a server needs.
            (scratch / _STAGED).mkdir()
            yield scratch / _STAGED
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(OSError):
            for folder in created:
                folder.rmdir()


def _clear_abandoned(parent: Path) -> None:
    """Remove what killed exports left. One that is still at work holds the lock on its folder."""
    for scratch in parent.glob(f"{_SCRATCH_PREFIX}*"):
        with contextlib.suppress(OSError), path_lock(scratch) as refusal:
            if not refusal and {child.name for child in scratch.iterdir()} <= {_STAGED, _PREVIOUS}:
                shutil.rmtree(scratch)


def publish_version(staged: Path, output: Path) -> Path:
    while True:
        latest = max((int(folder.name) for folder in export_folder.version_folders(output)), default=0)
        try:
            return staged.rename(output / str(latest + 1))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # unless another export took the number
                raise


def publish_in_place(staged: Path, output: Path) -> Path:
    previous = output.rename(staged.with_name(_PREVIOUS)) if output.exists() else None
    try:
        return staged.rename(output)
    except BaseException:
        if previous is not None:
            previous.rename(output)
        raise
