"""The two OpenNMT-tf models."""

from pathlib import Path

import opennmt
import tensorflow as tf
import tensorflow_addons as tfa

from training.benchmarks.peers.programs import settings

Model = opennmt.models.SequenceToSequence


def _transformer() -> Model:
    return opennmt.models.Transformer(
        num_layers=(3, 2),
        num_units=192,
        num_heads=4,
        ffn_inner_dim=768,
        dropout=settings.DROPOUT,
        attention_dropout=settings.DROPOUT,
        ffn_dropout=settings.DROPOUT,
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    )


def _gru() -> Model:
    layer = {"num_layers": 1, "num_units": 256, "cell_class": tf.keras.layers.GRUCell}
    return Model(
        source_inputter=opennmt.inputters.WordEmbedder(256),
        target_inputter=opennmt.inputters.WordEmbedder(256),
        encoder=opennmt.encoders.RNNEncoder(
            **layer, dropout=settings.DROPOUT, bidirectional=True, reducer=opennmt.layers.ConcatReducer()
        ),
        decoder=opennmt.decoders.AttentionalRNNDecoder(
            **layer,
            dropout=settings.DROPOUT,
            bridge_class=opennmt.layers.DenseBridge,
            attention_mechanism_class=tfa.seq2seq.BahdanauAttention,
        ),
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.SOURCE_TARGET_INPUT,
    )


def build_model(name: str, vocabulary: Path) -> Model:
    model = {"opennmt-transformer": _transformer, "opennmt-gru": _gru}[name]()
    model.initialize(
        {"source_vocabulary": str(vocabulary), "target_vocabulary": str(vocabulary)},
        params={
            "label_smoothing": settings.LABEL_SMOOTHING,
            "average_loss_in_time": True,
            "beam_width": settings.BEAM_SIZE,
            "num_hypotheses": 1,
            "length_penalty": 1.0,
            "maximum_decoding_length": settings.MAX_OUTPUT_PIECES,
        },
    )
    return model
