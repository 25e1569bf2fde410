"""Train an OpenNMT-tf model against the clock and export it.

Arguments: NAME CORPUS RUN MINUTES.
"""

import sys
from pathlib import Path

import opennmt
import tensorflow as tf
from opennmt.utils.exporters import make_exporter

from training.benchmarks.peers.programs import settings
from training.benchmarks.peers.programs.clock import TrainingClock
from training.benchmarks.peers.programs.opennmt_models import Model, build_model

_PEAK_LEARNING_RATE = 0.002
_BATCH_TOKENS = 750
_EXPORT_FORMATS = {"opennmt-transformer": "ctranslate2", "opennmt-gru": "saved_model"}


def train(model: Model, corpus: Path, clock: TrainingClock) -> None:
    """Run the toolkit's own batching, loss and gradients. Its trainer can stop only at a step count."""
    dataset = model.examples_inputter.make_training_dataset(
        str(corpus / "train.en"),
        str(corpus / "train.de"),
        _BATCH_TOKENS,
        batch_type="tokens",
        shuffle_buffer_size=-1,
        length_bucket_width=2,
    )
    learning_rate = tf.Variable(0.0, trainable=False)
    beta_1, beta_2 = settings.ADAM_BETAS
    optimizer = tf.keras.optimizers.legacy.Adam(
        learning_rate, beta_1, beta_2, global_clipnorm=settings.CLIP_NORM
    )

    @tf.function(input_signature=[*dataset.element_spec, tf.TensorSpec([])])
    def step(source: dict, target: dict, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        learning_rate.assign(rate)
        loss, gradients = model.compute_gradients(source, target, optimizer)
        # The toolkit's trainer also makes them dense, which is the faster path through Adam.
        gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))  # noqa: B905 (AutoGraph)
        return tf.reduce_sum(target["length"]), loss

    for source, target in dataset:
        tokens, loss = step(source, target, clock.learning_rate(_PEAK_LEARNING_RATE))
        clock.record_step(int(tokens), float(loss))
        if clock.expired:
            return


def export(name: str, vocabulary: Path, run: Path) -> None:
    # A fresh model, because the attention layer keeps tensors of the training graph.
    model = build_model(name, vocabulary)
    model.create_variables()
    tf.train.Checkpoint(model=model).read(str(run / "checkpoint")).assert_existing_objects_matched()
    model.export(str(run / "export"), exporter=make_exporter(_EXPORT_FORMATS[name]))


def main(name: str, corpus: Path, run: Path, minutes: float) -> None:
    tf.keras.utils.set_random_seed(settings.SEED)
    vocabulary = opennmt.data.Vocab(special_tokens=["<blank>", "<s>", "</s>"])
    for piece in (corpus / "pieces.txt").read_text(encoding="utf-8").splitlines():
        vocabulary.add(piece)
    vocabulary.serialize(str(run / "vocabulary.txt"))

    model = build_model(name, run / "vocabulary.txt")

    def save_weights(folder: Path) -> None:
        tf.train.Checkpoint(model=model).write(str(folder / "checkpoint"))

    clock = TrainingClock(minutes, run, save_weights)
    train(model, corpus, clock)
    save_weights(run)
    for folder in (*clock.snapshots, run):
        export(name, run / "vocabulary.txt", folder)
    clock.save(weights=model.count_params())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), float(sys.argv[4]))
