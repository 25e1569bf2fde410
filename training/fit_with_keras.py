"""Build a model of your own from the layers, train it with `model.fit`, translate with it and export it.

python training/fit_with_keras.py number_words own.keras --epochs 3 --export exports/own
"""

import argparse
from itertools import islice
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_s2s import (
    Decoder,
    Encoder,
    TranslationLoss,
    Translator,
    export,
    learn_tokenizer,
    make_dataset,
    open_tfds,
)


@keras.saving.register_keras_serializable("example")
class OwnModel(keras.Model):
    """Unlike `Seq2Seq`, it has separate embeddings and its own output layer.

    `fit` uses `call`. The search and the exports use `encode` and `step`, and need nothing else.
    B is the batch size, S and T are the source and target lengths, and K counts a sentence's hypotheses.
    """

    def __init__(self, vocab_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source_embedding = keras.layers.Embedding(vocab_size, width)
        # Its mask reaches the logits, so metrics skip the padding.
        self.target_embedding = keras.layers.Embedding(vocab_size, width, mask_zero=True)
        self.encoder = Encoder(width)
        self.decoder = Decoder(width, attention="additive")
        self.to_logits = keras.layers.Dense(vocab_size)

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        """Source ids [B,S] and the target so far [B,T], to logits [B,T,vocab_size]."""
        source_ids, target_inputs = inputs
        states, context = self.encoder(self.source_embedding(source_ids), mask=source_ids > 0)
        targets = self.target_embedding(target_inputs)
        features, _ = self.decoder(targets, states, context, states_mask=source_ids > 0)
        return self.to_logits(features)

    def encode(self, source_ids: tf.Tensor) -> tuple[Any, Any]:
        """The memory [B,...] that every step reads, and the state [B,1,...] of the first hypothesis."""
        states, context = self.encoder(self.source_embedding(source_ids), mask=source_ids > 0)
        memory, state = self.decoder.start(states, context, source_ids > 0)
        return memory, tuple(layer[:, None] for layer in state)

    def step(self, tokens: tf.Tensor, state: Any, memory: Any) -> tuple[tf.Tensor, Any, tf.Tensor]:
        """The last tokens [B,K], to logits [B,K,vocab_size], the next state and attention [B,K,S]."""
        features, state, attention = self.decoder.step(self.target_embedding(tokens), state, memory)
        return self.to_logits(features), state, attention

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocab_size": self.to_logits.units, "width": self.encoder.width}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a TFDS translation data set")
    parser.add_argument("output", help="a .keras file; its tokenizer is saved beside it")
    parser.add_argument("--export", type=Path, help="a folder for the SavedModel and the ONNX export")
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=100_000, help="the most to train on")
    parser.add_argument("--width", type=int, default=64)
    given = parser.parse_args()

    pairs = list(islice(open_tfds(given.name, data_dir=given.data_dir).split("train"), given.pairs))
    tokenizer = learn_tokenizer(text for pair in pairs for text in pair)
    model = OwnModel(tokenizer.size, given.width)
    # Batches vary in shape, and XLA would compile each anew.
    optimizer = keras.optimizers.Adam(3e-3, global_clipnorm=1.0)
    model.compile(optimizer, TranslationLoss(), metrics=["accuracy"], jit_compile=False)
    fitted = model.fit(make_dataset(pairs, tokenizer), epochs=given.epochs, shuffle=False, verbose=2)
    model.save(given.output)
    Path(f"{given.output}.tokenizer").write_bytes(tokenizer.model_bytes)
    print(f"loss fell from {fitted.history['loss'][0]:.3f} to {fitted.history['loss'][-1]:.3f}")

    source = pairs[-1][0]
    print(f"source: {source}\nkeras: {Translator.from_model(model, tokenizer).translate([source])[0]}")
    for kind in ("savedmodel", "onnx") if given.export else ():
        folder = export(model, tokenizer=tokenizer, format=kind, output=given.export / kind)
        print(f"{kind}: {Translator.load(folder).translate([source])[0]}")


if __name__ == "__main__":
    main()
