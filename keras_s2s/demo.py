"""The whole path in one go: train on generated number words, export twice, compare, time and plot."""

import time
from collections.abc import Iterator
from pathlib import Path

from keras_s2s.corpora.tfds import open_tfds
from keras_s2s.errors import RunError
from keras_s2s.evaluation import plot_attention
from keras_s2s.exporters import export
from keras_s2s.runtime import Translator
from keras_s2s.trainer import train

DATA_SET = "number_words"
# A step budget, so that a slow machine takes longer rather than learning less.
STEPS = 500
# An earlier validation would tie in BLEU, and win by its loss before the rarest numbers are learned.
SETTINGS = {"model.width": 96, "training.validations": 1}
_LEAST_RIGHT = 0.9


def run_demo(output: Path, device: str | None = None) -> Iterator[str]:
    """Yields its findings line by line."""
    run, data_dir, picture = output / "run", output / "data", output / "attention.png"
    trained = train(run, tfds=DATA_SET, data_dir=data_dir, set=SETTINGS, max_steps=STEPS, device=device)
    if trained.stopped_by:
        raise KeyboardInterrupt
    yield f"{'training':<10}  {trained.tokens_per_second:,.0f} tokens a second"
    models = {
        "Keras": run,
        "SavedModel": export(run, format="savedmodel", output=output / "savedmodel"),
        "ONNX": export(run, format="onnx", output=output / "onnx"),
    }
    sources, references = zip(*open_tfds(DATA_SET, data_dir=data_dir).split("test"), strict=True)
    translators = {name: Translator.load(path, device=device) for name, path in models.items()}
    outputs = {name: translator.translate(sources) for name, translator in translators.items()}
    for name, found in outputs.items():
        right = sum(map(str.__eq__, found, references)) / len(sources)
        began = time.perf_counter()  # A second pass is timed, as the first also prepares the graph.
        translators[name].translate_detailed(sources)
        speed = f"{len(sources) / (time.perf_counter() - began):,.0f} a second"
        yield f"{name:<10}  exact match {right:.1%} on {len(sources)} unseen items, {speed}  {models[name]}"
        if right < _LEAST_RIGHT:
            raise RunError(f"with {name}, the model gets too few items right")
    agreeing = sum(len(set(row)) == 1 for row in zip(*outputs.values(), strict=True))
    yield f"all three agree on {agreeing} of {len(sources)}"
    if agreeing < 0.99 * len(sources):
        raise RunError("the three runtimes disagree")

    [example] = translators["ONNX"].translate_detailed([max(sources[:20], key=len)], attention=True)
    attention = example.hypotheses[0].attention
    assert attention is not None
    plot_attention(attention, picture)
    yield f"{example.source} -> {example.text}"
    yield f"attention plot: {picture}"
