"""Find a TFDS builder and prepare its data, going online only for a download that is really needed."""

import difflib
import io
import logging
import os
import sys
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

import tensorflow_datasets as tfds
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError

import keras_s2s.corpora.tfds.builders  # noqa: F401 (registers the builders)
from keras_s2s.corpora.base import Location
from keras_s2s.errors import RunError, UserError, named

logger = logging.getLogger(__name__)

# TensorFlow's file system otherwise probes for a cloud metadata host as soon as it meets a gs:// path.
os.environ.setdefault("NO_GCE_CHECK", "true")


def find_builder(name: str, data_dir: Location | None) -> tfds.core.DatasetBuilder:
    try:
        dataset, _ = tfds.core.naming.parse_builder_name_kwargs(name)
    except ValueError:
        raise UserError(f"{name!r} is not a TFDS name, such as multi30k/en-de") from None
    if dataset.namespace:
        raise UserError(f"{name} is a community data set, which would fetch and run code; use a file")
    try:
        return tfds.builder(name, data_dir=os.fspath(data_dir) if data_dir else None, try_gcs=False)
    except (tfds.core.DatasetNotFoundError, ValueError, TypeError, AssertionError) as error:
        raise UserError(_why_not_found(name, dataset.name, error)) from None


def _why_not_found(name: str, dataset: str, error: Exception) -> str:
    known = tfds.list_builders(with_community_datasets=False)
    if dataset not in known:
        close = difflib.get_close_matches(dataset, known, n=1)
        return f"unknown TFDS data set {dataset}" + (f"; did you mean {close[0]}?" if close else "")
    configs = list(tfds.builder_cls(dataset).builder_configs)
    config = name.partition("/")[2].partition(":")[0]
    if config and config not in configs:
        advice = f"{named('source_lang')} and {named('target_lang')} reverse a direction"
        return f"{dataset} has no config {config}; it has {', '.join(configs) or 'none'} ({advice})"
    return f"cannot open {name}: {_first_line(error)}"


def prepare(builder: tfds.core.DatasetBuilder, name: str, manual_dir: Location | None) -> None:
    # Asked about a folder that is not there, TFDS logs a puzzling warning.
    if builder.data_path.exists() and builder.is_prepared():
        return
    manual_dir = None if manual_dir is None else Path(manual_dir).expanduser()
    if manual_dir and not manual_dir.is_dir():
        raise UserError(f"{named('manual_dir', manual_dir)} is not a folder")
    logger.info("%s: preparing in %s", name, builder.data_dir)
    config = tfds.download.DownloadConfig(manual_dir=manual_dir, try_download_gcs=False)
    # TFDS prints to standard output, which is for results, and would draw its bars into log files.
    bars = sys.stderr if sys.stderr.isatty() else io.StringIO()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(bars), _downloads(builder, name, manual_dir):
            builder.download_and_prepare(download_config=config)
    except NonMatchingChecksumError as error:
        cause = _first_line(error).removesuffix(":")
        raise UserError(f"{name}: {cause}; the file is damaged, or not the published one") from None
    except AssertionError as error:  # How TFDS says that a manual download is missing.
        raise UserError(f"cannot prepare {name}: {' '.join(str(error).split())}") from None
    except (tfds.download.DownloadError, OSError) as error:
        advice = f"; if a download failed, fetch the file and give its folder with {named('manual_dir')}"
        # TFDS finds a manual file by the name on record. mtnt has none, and all of opus's are the same.
        names = [info.filename for info in (builder.url_infos or {}).values()]
        has_names = names and all(names) and len(set(names)) == len(names)
        raise RunError(f"cannot prepare {name}: {_first_line(error)}{advice if has_names else ''}") from error


def _downloads(builder: tfds.core.DatasetBuilder, name: str, manual_dir: Path | None) -> Any:
    """A context in which a file that `manual_dir` lacks is an error.

    TFDS goes online without a word when a manual file is misnamed, and has no public way to stop that. This
    is the one use of its private methods, and `patch` raises if a later version has renamed it.
    """
    # Builders with instructions take a few files by hand and rightly download the rest.
    if manual_dir is None or builder.MANUAL_DOWNLOAD_INSTRUCTIONS:
        return nullcontext()

    def refuse(_manager: Any, resource: Any) -> NoReturn:
        expected = (builder.url_infos or {}).get(resource.url)
        if expected is None or not expected.filename:
            raise UserError(f"{name} has no file name for {resource.url}; leave out {named('manual_dir')}")
        alike = [
            file for file in manual_dir.iterdir() if file.is_file() and file.stat().st_size == expected.size
        ]
        advice = f"{alike[0].name} has its size, so rename that" if alike else f"get it from {resource.url}"
        raise UserError(f"{name} needs {expected.filename} in {manual_dir}, under that very name; {advice}")

    return mock.patch.object(tfds.download.DownloadManager, "_download", refuse)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
