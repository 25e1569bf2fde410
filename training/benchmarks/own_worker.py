"""Serve one of this package's models to a benchmark. Arguments: MODEL THREADS BEAM_SIZE."""

import sys

from keras_s2s import Translator
from training.benchmarks.worker_protocol import serve

if __name__ == "__main__":
    translator = Translator.load(sys.argv[1], device="cpu", threads=int(sys.argv[2]))
    serve(lambda texts: translator.translate(texts, split=False, beam_size=int(sys.argv[3])))
