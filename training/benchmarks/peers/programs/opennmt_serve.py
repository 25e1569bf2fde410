"""Serve an OpenNMT-tf SavedModel. Argument: RUN."""

import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_addons as tfa

from training.benchmarks.peers.programs.serving import in_sorted_batches, serve_pieces


def main(run: Path) -> None:
    # The beam search ends in a custom operator, GatherTree.
    tfa.register_all(keras_objects=False, custom_kernels=True)
    model = tf.saved_model.load(str(run / "export"))

    def translate_batch(sources: list[list[str]]) -> list[list[str]]:
        # The attention layer refuses a length of zero.
        lengths = [max(1, len(source)) for source in sources]
        width = max(lengths)
        padded = [source + [""] * (width - len(source)) for source in sources]
        result = model.signatures["serving_default"](tokens=tf.constant(padded), length=tf.constant(lengths))
        best = zip(result["tokens"].numpy()[:, 0], result["length"].numpy()[:, 0], strict=True)
        return [[piece.decode() for piece in pieces[:length]] for pieces, length in best]

    serve_pieces(in_sorted_batches(translate_batch), run)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
