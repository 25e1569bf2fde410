"""The JoeyNMT model and its batches."""

from pathlib import Path
from types import SimpleNamespace

import torch
from joeynmt import model as joeynmt_model
from joeynmt.batch import Batch
from joeynmt.vocabulary import Vocabulary

from training.benchmarks.peers.programs import settings

Model = joeynmt_model.Model

_SPECIAL_SYMBOLS = SimpleNamespace(
    unk_token="<unk>",
    unk_id=0,
    pad_token="<pad>",
    pad_id=1,
    bos_token="<s>",
    bos_id=2,
    eos_token="</s>",
    eos_id=3,
    sep_token=None,
    lang_tags=[],
)


def build_model(pieces: Path) -> Model:
    vocabulary = Vocabulary(pieces.read_text(encoding="utf-8").splitlines(), _SPECIAL_SYMBOLS)
    side = {
        "type": "recurrent",
        "rnn_type": "gru",
        "hidden_size": 256,
        "num_layers": 1,
        "dropout": settings.DROPOUT,
        # Unscaled, a table that also serves as the output layer starts too small to drive the GRUs.
        "embeddings": {"embedding_dim": 256, "scale": True},
    }
    config = {
        "tied_embeddings": True,
        "tied_softmax": True,
        "encoder": {**side, "bidirectional": True},
        "decoder": {**side, "attention": "luong", "input_feeding": True, "hidden_dropout": settings.DROPOUT},
    }
    model = joeynmt_model.build_model(config, vocabulary, vocabulary)
    model.loss_function = ("crossentropy", settings.LABEL_SMOOTHING)
    return model


def make_batch(model: Model, sources: list[list[str]], targets: list[list[str]] | None = None) -> Batch:
    """The sources must come longest first, because the encoder packs them."""
    source_ids, lengths, _ = model.src_vocab.sentences_to_ids(sources, bos=False)
    return Batch(
        src=torch.tensor(source_ids),
        src_length=torch.tensor(lengths),
        src_prompt_mask=None,
        trg=None if targets is None else torch.tensor(model.trg_vocab.sentences_to_ids(targets)[0]),
        trg_prompt_mask=None,
        indices=torch.arange(len(sources)),
        device=torch.device("cpu"),
        pad_index=model.pad_index,
        eos_index=model.eos_index,
        is_train=targets is not None,
    )
