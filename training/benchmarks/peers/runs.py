"""Train, score and serve the peers. Whatever is finished stays in the cache and is not done again."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from training.benchmarks.peers.corpus import ensure_corpus, read_multi30k
from training.benchmarks.peers.environments import program_command
from training.benchmarks.worker_protocol import Worker


class Peer(NamedTuple):
    toolkit: str
    scoring_worker: str
    pieces: int = 6000


class PeerWorker(NamedTuple):
    toolkit: str
    peer: str
    arguments: tuple[str, ...] = ()


PEERS = {
    "marian": Peer("marian", scoring_worker="ctranslate2-float32", pieces=5120),
    "opennmt-transformer": Peer("opennmt", scoring_worker="ctranslate2-float32"),
    "opennmt-gru": Peer("opennmt", scoring_worker="opennmt-gru"),
    "joeynmt-gru": Peer("joeynmt", scoring_worker="joeynmt-gru"),
}
WORKERS = {
    "ctranslate2-int8": PeerWorker("ctranslate2", "marian", ("int8",)),
    "ctranslate2-int8-greedy": PeerWorker("ctranslate2", "marian", ("int8", "1")),
    "ctranslate2-float32": PeerWorker("ctranslate2", "marian", ("float32",)),
    "opennmt-gru": PeerWorker("opennmt", "opennmt-gru"),
    "joeynmt-gru": PeerWorker("joeynmt", "joeynmt-gru"),
}


def ensure_trained(name: str, data: Path | str, cache: Path | str, minutes: float) -> dict[str, Any]:
    """Install, train and score a peer, and return its result.json.

    The keys are name, minutes, weights, seconds, steps, target_tokens_per_second, bleu, bleu_signature,
    and curve, a list of [minutes, bleu] from the same run.
    """
    if name not in PEERS:
        raise ValueError(f"unknown peer {name}; choose from {', '.join(PEERS)}")
    if not 0 < minutes < math.inf:
        raise ValueError(f"minutes is {minutes}; it must be a positive number")
    data, cache = Path(data), Path(cache).resolve()
    run = _run_folder(name, cache, minutes)
    if not (run / "result.json").exists():
        if not (run / "training.json").exists():
            _train(name, ensure_corpus(data, cache, PEERS[name].pieces), cache, run, minutes)
        figures = json.loads((run / "training.json").read_text())
        worker, curve = PEERS[name].scoring_worker, []
        for folder, spent in figures.pop("snapshots", {}).items():
            shutil.copyfile(run / "bpe.model", run / folder / "bpe.model")
            curve.append([spent, _score(_serving_command(worker, cache, run / folder), data)["bleu"]])
        scores = _score(_serving_command(worker, cache, run), data)
        curve.append([minutes, scores["bleu"]])
        result = {"name": name, "minutes": minutes, **figures, **scores, "curve": curve}
        (run / "result.json").write_text(json.dumps(result, indent=2) + "\n")
    result = json.loads((run / "result.json").read_text())
    return {"curve": [[minutes, result["bleu"]]], **result}


def worker_command(name: str, cache: Path | str, minutes: float) -> list[str]:
    """The command, for `Worker`, that translates raw English with a peer trained for `minutes`."""
    if name not in WORKERS:
        raise ValueError(f"unknown worker {name}; choose from {', '.join(WORKERS)}")
    peer = WORKERS[name].peer
    cache = Path(cache).resolve()
    run = _run_folder(peer, cache, minutes)
    if not (run / "training.json").exists():
        raise FileNotFoundError(
            f"{run} holds no trained model; run "
            f"python -m {__package__} --data DIR --minutes {minutes:g} --cache {cache} {peer}"
        )
    return _serving_command(name, cache, run)


def _serving_command(worker: str, cache: Path, run: Path) -> list[str]:
    toolkit, _, arguments = WORKERS[worker]
    return program_command(toolkit, f"{toolkit}_serve", cache, run, *arguments)


def _run_folder(name: str, cache: Path, minutes: float) -> Path:
    return cache / "peers" / f"{name}-{minutes:g}min"


def _train(name: str, corpus: Path, cache: Path, run: Path, minutes: float) -> None:
    toolkit = PEERS[name].toolkit
    command = program_command(toolkit, f"{toolkit}_train", cache, name, corpus, run, minutes)
    run.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(corpus / "bpe.model", run / "bpe.model")
    print(f"training {name} for {minutes:g} minutes", file=sys.stderr)
    subprocess.run(command, check=True, stdout=sys.stderr)


def _score(command: list[str], data: Path) -> dict[str, Any]:
    # The peers' programs import this package too, and must not depend on what only the driver needs.
    import sacrebleu

    with Worker(command) as worker:
        translations, _ = worker.translate(read_multi30k(data, "test_2016_flickr", "en"))
    metric = sacrebleu.BLEU()
    bleu = metric.corpus_score(translations, [read_multi30k(data, "test_2016_flickr", "de")])
    return {"bleu": round(bleu.score, 2), "bleu_signature": str(metric.get_signature())}
