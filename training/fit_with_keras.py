"""Build a model of your own from the layers, and train it with `model.fit` on a TFDS pair.

python training/fit_with_keras.py number_words own.keras --epochs 3
"""

import argparse
from itertools import islice
from pathlib import Path

import keras

from keras_s2s import Decoder, Encoder
from keras_s2s.corpora.tfds import open_tfds
from keras_s2s.text.tokenizer_training import learn_tokenizer
from keras_s2s.trainer.fit_dataset import make_dataset
from keras_s2s.trainer.loss import TranslationLoss


def build_model(vocab_size: int, width: int) -> keras.Model:
    """Unlike `Seq2Seq`, it has separate embeddings, additive attention and its own output layer."""
    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    states, context = Encoder(width)(keras.layers.Embedding(vocab_size, width, mask_zero=True)(source))
    embedded = keras.layers.Embedding(vocab_size, width)(target)
    features, _attention = Decoder(width, attention="additive")(embedded, states, context)
    return keras.Model([source, target], keras.layers.Dense(vocab_size)(features))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a TFDS translation data set")
    parser.add_argument("output", help="a .keras file; its tokenizer is saved beside it")
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=100_000, help="the most to train on")
    parser.add_argument("--width", type=int, default=64)
    given = parser.parse_args()

    pairs = list(islice(open_tfds(given.name, data_dir=given.data_dir).split("train"), given.pairs))
    tokenizer = learn_tokenizer(text for pair in pairs for text in pair)
    model = build_model(tokenizer.size, given.width)
    # Batches vary in shape, and XLA would compile each anew.
    model.compile(keras.optimizers.Adam(3e-3, global_clipnorm=1.0), TranslationLoss(), jit_compile=False)
    losses = model.fit(make_dataset(pairs, tokenizer), epochs=given.epochs, shuffle=False, verbose=2).history[
        "loss"
    ]
    model.save(given.output)
    Path(f"{given.output}.tokenizer").write_bytes(tokenizer.model_bytes)
    print(f"loss fell from {losses[0]:.3f} to {losses[-1]:.3f}")


if __name__ == "__main__":
    main()
