"""Between bytes and characters."""

import numpy as np

from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.rows import only, repeat

# Stands for a byte that is part of no character. It is a surrogate, which UTF-8 cannot spell.
BROKEN = 0xD800
# Stands for NUL, since 0 ends a row. Tokenizers drop both alike.
NUL = 1

_CONTINUATION = 0x80
# By the length of a sequence: the bits that mark its first byte, and the least character that needs it.
_LEAD = [0, 0, 0xC0, 0xE0, 0xF0]
_LEAST = [0, 0, 0x80, 0x800, 0x10000]


def unpadded(text: Tensor) -> Tensor:
    """uint8 [batch, bytes], padded with 0, as rows of bytes."""
    graph, width = text.graph, text.size(1) + 1
    wider = text.grown(1, 1)
    filled = wider.cast(bool)
    # A NUL inside a text keeps what is before it apart from what follows, so the last of each run stays.
    is_followed = graph.join(filled.part(1, axis=1), filled.part(-1, axis=1), axis=1)
    places = (filled | is_followed | graph.range(width).equals(width - 1)).reshape(-1).places()
    return wider.reshape(-1)[places].cast().at_least(NUL) * (places % width < width - 1).cast()


def decode(data: Tensor) -> Tensor:
    graph, last = data.graph, data.size() - 1
    starts = (data >= _LEAD[2]).places()
    first = data[starts]
    lengths = (first >= _LEAD[3]).cast() + (first >= _LEAD[4]).cast() + 2
    values, valid = first - graph.tensor(_LEAD)[lengths], first < 0xF8
    for offset in (1, 2, 3):
        bits, is_needed = data[(starts + offset).at_most(last)] - _CONTINUATION, lengths > offset
        valid &= ~is_needed | ((bits >= 0) & (bits < 64))
        values = is_needed.where(values * 64 + bits, values)
    valid &= (values >= graph.tensor(_LEAST)[lengths]) & (values <= 0x10FFFF)
    whole = (valid & ((values < 0xD800) | (values > 0xDFFF))).places()
    starts = starts[whole]
    sequences, offsets = repeat(lengths[whole])
    text = (data < _CONTINUATION).where(data, BROKEN).put(starts[sequences] + offsets, -1)
    text = text.put(starts, values[whole])
    return only(text, text >= 0)


def encode(text: Tensor) -> tuple[Tensor, Tensor]:
    """The bytes, and for each the place of its character."""
    graph, wide = text.graph, (text >= _LEAST[2]).places()
    characters = text[wide]
    lengths = (characters >= _LEAST[3]).cast() + (characters >= _LEAST[4]).cast() + 2
    owners = repeat(graph.filled(text.size(), 1).put(wide, lengths))[0]
    sequences, offsets = repeat(lengths)
    sizes = lengths[sequences]
    bits = characters[sequences] // graph.tensor(64 ** np.arange(4))[sizes - offsets - 1] % 64
    spread = text[owners]
    marked = bits + (offsets > 0).where(_CONTINUATION, graph.tensor(_LEAD)[sizes])
    return spread.put((spread >= _LEAST[2]).places(), marked), owners
