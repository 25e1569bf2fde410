"""Any TFDS translation data set as corpora, in either direction. Opening one imports TensorFlow."""

import logging
from typing import TYPE_CHECKING, TypedDict

from keras_s2s.corpora.base import Location
from keras_s2s.errors import UserError, named

if TYPE_CHECKING:
    from keras_s2s.corpora.tfds.source import TfdsSource

logger = logging.getLogger(__name__)


class Folders(TypedDict, total=False):
    """Those of `open_tfds`'s keywords that say where the data lies."""

    data_dir: Location | None
    manual_dir: Location | None


def open_tfds(
    name: str,
    *,
    data_dir: Location | None = None,
    manual_dir: Location | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> "TfdsSource":
    """Open a data set. On first use it is prepared in `data_dir`, from `manual_dir` or else by download.

    Args:
        name: A TFDS name, such as "multi30k/en-de".
        data_dir: Where TFDS keeps prepared data; `~/tensorflow_datasets` by default.
        manual_dir: A folder with the files that TFDS would download, under their published names.
        source_lang: One of the data set's languages. By default the direction is the data set's own.
        target_lang: The other language.

    Example:
        >>> numbers = open_tfds("number_words", data_dir="data", source_lang="fr")
        >>> ("vingt", "twenty") in numbers.split("train")
        True
    """
    import tensorflow_datasets as tfds

    from keras_s2s.corpora.tfds.preparation import find_builder, prepare
    from keras_s2s.corpora.tfds.source import TfdsSource, find_pair_features

    builder = find_builder(name, data_dir)
    # Before preparing, so that a wrong language costs no download.
    features = find_pair_features(builder, name, source_lang, target_lang)
    prepare(builder, name, manual_dir)
    if builder.info.file_format not in (None, tfds.core.FileFormat.TFRECORD):
        raise UserError(f"{builder.data_dir} is not stored as TFRecord; use another {named('data_dir')}")
    logger.info("%s: %s to %s", name, features.source_lang or "source", features.target_lang or "target")
    return TfdsSource(name, builder, features)
