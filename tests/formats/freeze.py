"""Freeze a tiny run, once for each new format version: python -m tests.formats.freeze

Its two exports are frozen with it, unless their format has an example already.
"""

import json
import shutil
from pathlib import Path

from keras_s2s import Translator, export, train
from keras_s2s.artifacts import export_folder
from keras_s2s.artifacts.run_folder import FORMAT_VERSION, LOGS
from keras_s2s.trainer.checkpoints import saved_checkpoints
from tests.conftest import WITH_SPANS, toy_pairs

TEXTS = ["the cat sees a bird.", "a big red dog likes the summer.", "here.", "", "Zoë 🙂  and 12"]
# For the graphs that do all that a Translator does, as they have from format 2 on.
RUNNING_TEXTS = [*TEXTS, WITH_SPANS, "THE CAT. A dog sees 1,250.5 and %s."]
STEPS = 500


def answers(translator):
    """What a model says through each of its entry points, as plain data."""
    n_best = translator.translate_detailed(TEXTS, n_best=3, protect=False)
    scores = translator.score([("the cat.", "le chat."), ("the cat.", "un chien.")])
    return {
        "languages": [translator.info.source_lang, translator.info.target_lang],
        "ids": translator.tokenizer.encode(TEXTS),
        "plain": translator.translate(TEXTS, protect=False),
        "n_best": [[one.text for one in found.hypotheses] for found in n_best],
        "prefix": translator.translate(["the cat."], prefixes=["un"], protect=False),
        "glossary": translator.translate(["the cat sees a bird."], glossary={"cat": "chien"}, protect=False),
        "log_probs": [one.log_prob for found in n_best for one in found.hypotheses]
        + [score.log_prob for score in scores],
    }


def train_example(folder, steps, *more_settings):
    settings = ["model.width=16", "model.max_tokens=32", "data.valid_pairs=20", "training.validations=1"]
    settings += more_settings
    return train(folder / "run", train=folder / "corpus.tsv", set=settings, max_steps=steps)


def main():
    folder = Path(__file__).with_name(f"v{FORMAT_VERSION}")
    folder.mkdir()  # A version that exists is never frozen again.
    rows = "".join(f"{source}\t{target}\n" for source, target in toy_pairs(600, seed=1))
    (folder / "corpus.tsv").write_text(f"en\tfr\n{rows}", encoding="utf-8")
    run = train_example(folder, STEPS, "training.negatives=16").output
    shutil.rmtree(run / LOGS)
    min(saved_checkpoints(run), key=lambda path: int(path.stem.removeprefix("step-"))).unlink()
    write_json(folder / "expected.json", answers(Translator.load(run)))
    manifests = (json.loads(path.read_text()) for path in folder.parent.glob("v*/onnx/manifest.json"))
    if export_folder.FORMAT_VERSION not in {manifest["format_version"] for manifest in manifests}:
        for kind in ("savedmodel", "onnx"):
            export(run, format=kind, output=folder / kind)
        found = Translator.load(run).translate_detailed(RUNNING_TEXTS)
        columns = {
            "text": "source",
            "translation": "text",
            "warnings": "warnings",
            "confidence": "confidence",
        }
        direct = {name: [getattr(one, field) for one in found] for name, field in columns.items()}
        write_json(folder / "direct.json", direct)


def write_json(path, content):
    path.write_text(f"{json.dumps(content, ensure_ascii=False, indent=1)}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
