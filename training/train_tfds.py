"""Train on a TFDS translation pair, score its test split, and export the model.

python training/train_tfds.py multi30k/en-de runs/en-de --max-minutes 10
"""

import argparse
import logging
from pathlib import Path

from keras_s2s import Translator, export, train
from keras_s2s.corpora.tfds import open_tfds
from keras_s2s.evaluation import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a TFDS data set with a test split")
    parser.add_argument("output", type=Path)
    parser.add_argument("--data-dir")
    parser.add_argument("--manual-dir")
    parser.add_argument("--max-minutes", type=float)
    parser.add_argument("--max-steps", type=int)
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_s2s").setLevel(logging.INFO)
    folders = {"data_dir": given.data_dir, "manual_dir": given.manual_dir}
    budget = {"max_minutes": given.max_minutes, "max_steps": given.max_steps}

    run = given.output / "run"
    if train(run, tfds=given.name, set=given.set, **folders, **budget).stopped_by:
        raise SystemExit("stopped; the same command resumes")
    onnx = export(run, format="onnx", output=given.output / "onnx")
    scores = evaluate(Translator.load(onnx), open_tfds(given.name, **folders).split("test")).to_json()
    print(f"BLEU {scores['bleu']:.1f}, chrF {scores['chrf']:.1f}, exported to {onnx}")


if __name__ == "__main__":
    main()
