"""Train a Marian Transformer of our size, for CTranslate2. Arguments: CORPUS RUN MINUTES."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from ctranslate2.converters import MarianConverter

from training.benchmarks.peers.programs import settings
from training.benchmarks.peers.programs.clock import TrainingClock

_OPTIONS = f"""
    --type transformer --enc-depth 3 --dec-depth 1 --dim-emb 192 --tied-embeddings-all
    --transformer-heads 4 --transformer-dim-ffn 384 --transformer-ffn-activation relu
    --transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n
    --transformer-dropout 0.05 --label-smoothing 0.1 --exponential-smoothing 0.01
    --learn-rate 0.003 --lr-warmup 200 --lr-decay-inv-sqrt 200 --optimizer-params 0.9 0.98 1e-9 --clip-norm 0
    --cpu-threads {min(settings.THREADS, len(os.sched_getaffinity(0)))}
    --sync-sgd --mini-batch 64 --maxi-batch 100 --seed 1
    --cost-type ce-sum --disp-freq 1u --disp-label-counts --no-reload --overwrite
"""
_UPDATE = re.compile(r"Cost (\S+) \* ([\d,]+)")
_CONFIG = "special:model.yml"


def train(corpus: Path, vocabulary: Path, model: Path, clock: TrainingClock) -> None:
    """Marian has no budget in time, but it saves and stops on SIGTERM."""
    command = [Path(sys.executable).with_name("pymarian"), "train", *_OPTIONS.split(), "--model", model]
    command += ["--train-sets", corpus / "train.en", corpus / "train.de", "--vocabs", vocabulary, vocabulary]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as marian:
        for line in marian.stderr:
            if "Error" in line:
                sys.stderr.write(line)
            elif (update := _UPDATE.search(line)) and not clock.expired:
                clock.record_step(int(update[2].replace(",", "")), float(update[1]))
                if clock.expired:
                    marian.terminate()
    if not clock.expired:
        raise subprocess.CalledProcessError(marian.returncode, command)


def main(corpus: Path, run: Path, minutes: float) -> None:
    vocabulary, model = run / "vocabulary.yml", run / "model.npz"
    pieces = ["</s>", "<unk>", *(corpus / "pieces.txt").read_text(encoding="utf-8").splitlines()]
    lines = (f"{json.dumps(piece, ensure_ascii=False)}: {number}\n" for number, piece in enumerate(pieces))
    vocabulary.write_text("".join(lines), encoding="utf-8")
    clock = TrainingClock(minutes, run)
    train(corpus, vocabulary, model, clock)

    arrays = dict(np.load(model))
    # Marian pads its settings with NULs, and the converter expects exactly one.
    arrays[_CONFIG] = np.append(np.trim_zeros(arrays[_CONFIG], "b"), np.int8(0))
    np.savez(model, **arrays)
    MarianConverter(str(model), [str(vocabulary)] * 2).convert(str(run / "export"), force=True)
    clock.save(weights=sum(values.size for name, values in arrays.items() if name != _CONFIG))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
