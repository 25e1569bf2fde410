"""Train with and without attention for equal steps, and plot quality against length.

    python -m training.bottleneck --data DIR

DIR holds multi30k/, with the data set's raw .gz files. Stop it at any time; the same command carries on.
"""

import argparse
import json
import logging
import os
import random
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt

from keras_s2s import Translator, UserError, train
from keras_s2s.corpora import open_corpus
from keras_s2s.evaluation import evaluate, quality_by_length

ATTENTIONS = {"none": "none", "dot": "dot", "scaled": "scaled, 4 heads (default)"}
COLORS = {"none": "#d9730d", "dot": "#3d9a50", "scaled": "#1f63b0"}
LONGEST_STRING = 40

Splits = dict[str, list[Path]]


class Task(NamedTuple):
    title: str
    splits: Callable[[argparse.Namespace], Splits]
    settings: dict[str, Any]
    length: Callable[[str], int]
    band_limits: Sequence[int]
    length_title: str
    metric: str
    metric_title: str
    tokenize: str


def multi30k_splits(arguments: argparse.Namespace) -> Splits:
    if not arguments.data:
        raise UserError("give --data, a folder that holds multi30k/, or choose --task reversal")
    stems = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
    return {
        split: [Path(arguments.data, "multi30k", f"{stem}.{language}.gz") for language in ("en", "de")]
        for split, stem in stems.items()
    }


def reversal_splits(arguments: argparse.Namespace) -> Splits:
    """Random letters, so that nothing about a string can be guessed from the rest of it."""
    generator, splits = random.Random(0), {}
    for split, per_length in {"train": 1000, "valid": 2, "test": 25}.items():
        lengths = list(range(1, LONGEST_STRING + 1)) * per_length
        texts = ("".join(generator.choices(string.ascii_lowercase, k=length)) for length in lengths)
        path = arguments.output / f"reversal.{split}.tsv"
        path.write_text("source\ttarget\n" + "".join(f"{text}\t{text[::-1]}\n" for text in texts))
        splits[split] = [path]
    return splits


TASKS = {
    "multi30k": Task(
        title="Multi30k, English to German",
        splits=multi30k_splits,
        settings={"model.width": 128, "tokenizer.vocab_size": 3072, "training.max_steps": 500},
        length=lambda source: len(source.split()),
        band_limits=[8, 10, 12, 14, 17],
        length_title="source length in words",
        metric="bleu",
        metric_title="BLEU",
        tokenize="13a",
    ),
    "reversal": Task(
        title="Reversing random letters",
        splits=reversal_splits,
        settings={"model.width": 64, "tokenizer.kind": "char", "training.max_steps": 800},
        length=len,
        band_limits=range(4, LONGEST_STRING, 4),
        length_title="source length in letters",
        metric="exact_match",
        metric_title="share reversed exactly",
        tokenize="char",
    ),
}


def measure(name: str, attention: str, arguments: argparse.Namespace) -> dict[str, Any]:
    task = TASKS[name]
    splits, run = task.splits(arguments), arguments.output / f"{name}-{attention}"
    settings = {**task.settings, "model.attention": attention, "training.validations": 1}
    trained = train(
        run, train=splits["train"], valid=splits["valid"], config=settings, set=arguments.set, seed=1
    )
    if trained.stopped_by:
        raise KeyboardInterrupt
    result = evaluate(Translator.load(run), open_corpus(splits["test"]), tokenize=task.tokenize)
    bands = quality_by_length(result, list(map(task.length, result.sources)), task.band_limits)
    return {
        "steps": trained.steps,
        "minutes": trained.minutes,
        "overall": result.to_json(),
        "bands": [
            {
                "lengths": band.label,
                "pairs": band.pairs,
                "value": band.measures[task.metric].value,
                "interval": band.measures[task.metric].interval,
            }
            for band in bands
        ],
    }


def plot(results: dict[str, dict[str, Any]], path: Path) -> None:
    figure, [panels] = plt.subplots(
        1, len(results), figsize=(5.6 * len(results), 3.9), layout="constrained", squeeze=False
    )
    lines = {}
    for axes, (name, by_attention) in zip(panels, results.items(), strict=True):
        for attention, result in by_attention.items():
            lengths, values, intervals = (
                [band[key] for band in result["bands"]] for key in ("lengths", "value", "interval")
            )
            color = COLORS[attention]
            [lines[ATTENTIONS[attention]]] = axes.plot(lengths, values, "o-", color=color, clip_on=False)
            axes.fill_between(lengths, *zip(*intervals, strict=True), color=color, alpha=0.15, linewidth=0)
        task = TASKS[name]
        axes.set(title=task.title, xlabel=task.length_title, ylabel=task.metric_title, ylim=(0, None))
        axes.tick_params(labelsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
    figure.legend(
        lines.values(), lines, title="attention", loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=130)
    plt.close(figure)


def run(arguments: argparse.Namespace) -> None:
    arguments.output.mkdir(parents=True, exist_ok=True)
    record = arguments.output / "results.json"
    # Earlier results stay in the plot, so that the models can be trained one at a time.
    results = json.loads(record.read_text()) if record.exists() else {}
    for name in arguments.task:
        for attention in arguments.attention:
            result = results.setdefault(name, {})[attention] = measure(name, attention, arguments)
            record.write_text(json.dumps(results, indent=1))
            task = TASKS[name]
            print(f"{name}, attention={attention}: {task.metric_title} {result['overall'][task.metric]:.2f}")
    plot(results, arguments.output / "bottleneck.png")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default=os.environ.get("KERAS_S2S_DATA"), help="default: $KERAS_S2S_DATA")
    parser.add_argument("--output", type=Path, default="runs/bottleneck", help="default: %(default)s")
    parser.add_argument("--task", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--attention", nargs="+", choices=ATTENTIONS, default=list(ATTENTIONS))
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for every model"
    )
    try:
        run(parser.parse_args(argv))
    except UserError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("keras_s2s").setLevel(logging.INFO)
    main()
