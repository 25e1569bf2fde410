"""Import paths of earlier releases, served from the modules that hold their names today."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MOVED = {
    "data": "",
    "data.batching": "trainer.batching trainer.fit_dataset",
    "data.buckets": "trainer.buckets",
    "data.builders": "corpora.tfds.builders",
    "data.cleaning": "corpora.cleaning",
    "data.corpus": "corpora",
    "data.corpus.languages": "corpora.languages text.languages",
    "data.corpus_report": "corpora.report",
    "data.decoding": "corpora.decoding",
    "data.lexicon": "artifacts.lexicon",
    "data.lines": "corpora.lines",
    "data.normalisation_rules": "text.normalisation_rules",
    "data.pair_store": "trainer.pair_store",
    "data.subword_sampling": "trainer.subword_sampling",
    "data.terms": "text.terms",
    "data.text": "text.normalisation",
    "data.tf_tokenizer": "text.tf_tokenizer",
    "data.tfds_features": "corpora.tfds.features",
    "data.tfds_preparation": "corpora.tfds.preparation",
    "data.tfds_source": "corpora.tfds corpora.tfds.source corpora.tfds.preparation",
    "data.tokenizer": "text.tokenizer",
    "data.tokenizer_training": "text.tokenizer_training",
    "exporters.description": "artifacts.export_manifest",
    "exporters.publishing": "artifacts.publishing",
    "run_folder": "artifacts.run_folder artifacts.weights artifacts.files",
    "runtime.backend": "runtime.backends.base runtime.backends artifacts.export_folder text.padding limits",
    "runtime.held_out": "corpora.direction",
    "runtime.keras_backend": "runtime.backends.keras",
    "runtime.manifest": "artifacts.export_folder",
    "runtime.onnx_backend": "runtime.backends.onnx artifacts.export_folder",
    "runtime.saved_model_backend": "runtime.backends.saved_model",
    "runtime.sentences": "text.sentences",
    "runtime.tensorflow_device": "runtime.backends.tensorflow_device",
    "search.glossary": "search.terms",
}
_MOVED |= {
    f"data.corpus.{name}": f"corpora.{name}"
    for name in "aligned base columns file formats json_lines labels table tmx".split()  # noqa: SIM905
}
_MOVED |= {
    f"data.builders.{name}": f"corpora.tfds.builders.{name}"
    for name in ("multi30k", "number_words", "spelling")
}
_RENAMED = {
    "runtime.backend": {"Batch": "SearchInputs"},
    "runtime.held_out": {"from_files": "from_pairs"},
    "search.glossary": {"Glossary": "RequireTerms"},
}
_PREFIX = f"{__package__}."


class _Importer(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_moved = name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        path, names = module.__name__.removeprefix(_PREFIX), vars(module)
        for home in reversed(_MOVED[path].split()):
            held = vars(importlib.import_module(_PREFIX + home))
            names |= {name: value for name, value in held.items() if not name.startswith("_")}
        names |= {old: names[new] for old, new in _RENAMED.get(path, {}).items()}


def install() -> None:
    # First, so that a folder left behind by an upgrade in place cannot pass for one of these packages.
    sys.meta_path.insert(0, _Importer())
