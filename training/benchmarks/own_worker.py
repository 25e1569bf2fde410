"""Serve one of this package's models to a benchmark. Arguments: MODEL THREADS BEAM_SIZE.

With `alone` for the beam size, the export's own graph takes the text, as it does without this package.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from keras_s2s import Translator
from training.benchmarks.peers.programs.settings import BATCH_SENTENCES
from training.benchmarks.worker_protocol import Translate, serve


def graph_of(export: Path) -> Translate:
    if (export / "text.onnx").exists():
        import runpy

        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = not export.name.endswith("fast")  # as docs/onnx.md advises
        session = onnxruntime.InferenceSession(export / "text.onnx", options)
        client = runpy.run_path(Path(__file__).parents[2] / "serving/clients/text/translate.py")["translate"]
        return lambda texts: [text for text, _ in client(session, [text.encode() for text in texts])]
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)

    loaded = tf.saved_model.load(str(export / "1"))
    return lambda texts: [
        row.decode()
        for row in loaded.signatures["serving_default"](text=tf.constant(texts))["translation"].numpy()
    ]


def in_batches(graph: Translate, threads: int) -> Translate:
    pool = ThreadPoolExecutor(threads)

    def translate(texts: list[str]) -> list[str]:
        ordered = sorted(texts, key=len, reverse=True)
        batches = [ordered[at : at + BATCH_SENTENCES] for at in range(0, len(texts), BATCH_SENTENCES)]
        outputs = (pool.map if len(batches) > 1 else map)(graph, batches)
        found = dict(zip(ordered, (text for batch in outputs for text in batch), strict=True))
        return [found[text] for text in texts]

    return translate


if __name__ == "__main__":
    model, threads, beam_size = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    if beam_size == "alone":
        serve(in_batches(graph_of(model), threads))
    else:
        translator = Translator.load(model, device="cpu", threads=threads)
        serve(lambda texts: translator.translate(texts, beam_size=int(beam_size)))
