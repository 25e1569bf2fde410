"""The Keras layers. Shapes in comments: B batch, S source length, T target length, K beam, W width."""

# ruff: noqa: E402
from keras_s2s.keras_backend import require_tensorflow_backend

require_tensorflow_backend()

from keras_s2s.model.attention import Attention, Memory
from keras_s2s.model.decoder import Decoder
from keras_s2s.model.embedding import TiedEmbedding
from keras_s2s.model.encoder import Encoder
from keras_s2s.model.ensemble import Ensemble
from keras_s2s.model.recurrence import Recurrent
from keras_s2s.model.searchable import Searchable
from keras_s2s.model.seq2seq import Seq2Seq

__all__ = [
    "Attention",
    "Decoder",
    "Encoder",
    "Ensemble",
    "Memory",
    "Recurrent",
    "Searchable",
    "Seq2Seq",
    "TiedEmbedding",
]
