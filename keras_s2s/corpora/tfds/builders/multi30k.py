"""Multi30k task 1: image descriptions in English, German and French."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from keras_s2s.corpora.files.lines import read_lines

_COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
_FOLDER_URL = f"https://raw.githubusercontent.com/multi30k/dataset/{_COMMIT}/data/task1/raw"
_FILE_STEMS = {"train": "train", "validation": "val", "test": "test_2016_flickr"}
_DIRECTIONS = ("en-de", "de-en", "en-fr", "fr-en", "de-fr", "fr-de")
_DESCRIPTION = """\
Descriptions of Flickr images, with 29,000 training, 1,014 validation and 1,000 test (Flickr 2016) pairs.
By Elliott, Frank, Sima'an and Specia (2016); French by Elliott, Frank, Barrault, Bougares and Specia (2017).
For non-commercial research and education only."""


class Multi30k(tfds.core.GeneratorBasedBuilder):
    """TFDS finds the files' names, sizes and hashes in checksums.tsv, beside this module."""

    name = "multi30k"
    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS: ClassVar = [tfds.core.BuilderConfig(name=direction) for direction in _DIRECTIONS]

    @property
    def _languages(self) -> tuple[str, ...]:
        return tuple(self.builder_config.name.split("-"))

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=_DESCRIPTION,
            features=tfds.features.Translation(languages=self._languages),
            supervised_keys=self._languages,
            homepage="https://github.com/multi30k/dataset",
            # In the files' order, so that translations line up with published references.
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        paths = dl_manager.download(
            {
                split: [f"{_FOLDER_URL}/{stem}.{language}.gz" for language in self._languages]
                for split, stem in _FILE_STEMS.items()
            }
        )
        return {split: self._generate_examples(paths[split]) for split in _FILE_STEMS}

    def _generate_examples(self, paths: list[Path]) -> Iterator[tuple[int, dict[str, str]]]:
        sides = [read_lines(Path(path)) for path in paths]
        for index, texts in enumerate(zip(*sides, strict=True)):
            yield index, dict(zip(self._languages, texts, strict=True))
