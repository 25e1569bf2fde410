"""text.onnx: the search of model.onnx, between the tokenizer and the handling of case in ONNX operators.

It gives what the SavedModel's `n_best` signature gives.
"""

import logging
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from keras_s2s.artifacts.export_folder import EMPTY_SLOT_BELOW, SEARCH_GRAPH, TEXT_GRAPH, ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.casing import GraphCasing, upper_case_rules
from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.in_onnx import OnnxGraph
from keras_s2s.exporters.text_graph.rows import Rows, only
from keras_s2s.exporters.text_graph.tables import Rewriter
from keras_s2s.exporters.text_graph.tokenizer import GraphTokenizer, is_supported
from keras_s2s.search.parts import IMPOSSIBLE
from keras_s2s.text.casing import Casing
from keras_s2s.tokenizer.pieces import Tokenizer

logger = logging.getLogger(__name__)

_OUTPUTS = {
    "translation": (TensorProto.UINT8, ["batch", "output_bytes"]),
    "translations": (TensorProto.UINT8, ["batch", "hypotheses", "output_bytes"]),
    "scores": (TensorProto.FLOAT, ["batch", "hypotheses"]),
    "truncated": (TensorProto.BOOL, ["batch", "hypotheses"]),
    "source_truncated": (TensorProto.BOOL, ["batch"]),
}


def write_text_graph(run: Trained, folder: Path, options: ExportOptions) -> None:
    """Adds text.onnx to a folder that holds model.onnx."""
    tokenizer = run.load_tokenizer()
    if not is_supported(tokenizer):
        logger.warning("the export has no %s, which needs a tokenizer from `learn_tokenizer`", TEXT_GRAPH)
        return
    model = onnx.load(folder / SEARCH_GRAPH)
    wrap(model, tokenizer, run.conventions.spellings if run.conventions else "", run.max_tokens, options)
    (folder / TEXT_GRAPH).write_bytes(model.SerializeToString())


def wrap(
    model: onnx.ModelProto, tokenizer: Tokenizer, spellings: str, max_tokens: int, options: ExportOptions
) -> None:
    """Turn a search over ids into one over text, whose settings are fixed."""
    graph = OnnxGraph()
    pieces = GraphTokenizer(graph, tokenizer)
    given = utf8.decode(utf8.unpadded(Tensor(graph, "text")))
    text, capitals = pieces.normalise(only(given, ~given.equals(utf8.BROKEN))), None
    if spellings:
        text, capitals = _in_ordinary_case(text, pieces, GraphCasing(graph, Casing(spellings)))
    sources = Rows(pieces.encode(text, max_tokens))
    lengths = sources.lengths.part(0, -1)
    graph.output("source_ids", sources.padded(max_tokens).cast(np.int32))

    # Some of the beam may turn out to be the same text, so all of it is needed to fill the slots.
    slots = options.beam_size if options.n_best > 1 else 1
    ids, scores, truncated = _search(graph, model.graph, slots)
    text = pieces.decode(ids.cast().reshape(lengths.size() * slots, ids.size(2)))
    if capitals is not None:
        text = _in_capitals(text, capitals, slots)
    padded = Rows(utf8.encode(text)[0]).padded()
    texts = padded.reshape(lengths.size(), slots, padded.size(1))
    scores, best = _best_distinct(graph, texts, scores, slots, options.n_best)
    texts = graph("GatherND", texts, best.with_axis(2), batch_dims=1)
    truncated = graph("GatherElements", truncated, best, axis=1)

    real = scores > EMPTY_SLOT_BELOW
    texts = (texts * real.cast().with_axis(2)).cast(np.uint8)
    graph.output("translation", texts.take(0, axis=1))
    graph.output("translations", texts)
    # Nothing translates to nothing, with certainty.
    graph.output("scores", (real & (lengths < 1).with_axis(1)).where(0.0, scores))
    graph.output("truncated", real & truncated)
    graph.output("source_truncated", lengths > max_tokens)
    _declare(model, graph)


def _in_ordinary_case(text: Tensor, pieces: GraphTokenizer, casing: GraphCasing) -> tuple[Tensor, Tensor]:
    ordinary, capitals = casing.ordinary(text)
    rows = Rows(text)
    is_changed = rows.count(~ordinary.equals(text)) > 0

    def normalised() -> Tensor:
        # In its other case, a letter may compose with the accent after it.
        return pieces.normalise(ordinary, is_changed[rows.numbers()])

    return text.graph.branch(is_changed.places().is_not_empty(), normalised, text), capitals


def _in_capitals(text: Tensor, capitals: Tensor, slots: int) -> Tensor:
    upper = Rewriter(text.graph, upper_case_rules())
    return text.graph.branch(
        capitals.places().is_not_empty(), lambda: upper(text, capitals[Rows(text).numbers() // slots]), text
    )


def _search(graph: OnnxGraph, search: onnx.GraphProto, slots: int) -> list[Tensor]:
    """Append the search's nodes. Gives its ids [B,slots,T], and its scores and `truncated` [B,slots]."""
    for tensor in search.initializer:
        if tensor.name == "n_best":
            tensor.CopyFrom(numpy_helper.from_array(np.array(slots, np.int32), "n_best"))
    renamed = {value.name: f"search/{value.name}" for value in search.output}
    for node in search.node:
        for names in (node.input, node.output):
            names[:] = [renamed.get(name, name) for name in names]
    graph.nodes += search.node
    return [Tensor(graph, renamed[name]) for name in ("target_ids", "scores", "truncated")]


def _best_distinct(graph: OnnxGraph, texts: Tensor, scores: Tensor, slots: int, count: int) -> list[Tensor]:
    """`texts` is [B,slots,bytes]. Gives the scores and the slots of the best `count` that differ.

    Two spellings in pieces can give one text; the later one goes.
    """
    narrow = texts.cast(np.int32)
    same = narrow.with_axis(2).equals(narrow.with_axis(1)).cast(np.int32)
    earlier = graph("ReduceMin", same, [3], keepdims=0) * np.tri(slots, k=-1, dtype=np.int32)
    is_repeated = graph("ReduceMax", earlier, [2], keepdims=0) > np.int32(0)
    return graph.node("TopK", [is_repeated.where(IMPOSSIBLE, scores), [count]], 2, {})


def _declare(model: onnx.ModelProto, graph: OnnxGraph) -> None:
    outputs = [helper.make_tensor_value_info(name, *kind) for name, kind in _OUTPUTS.items()]
    inputs = [helper.make_tensor_value_info("text", TensorProto.UINT8, ["batch", "bytes"])]
    # The padding that aligns the weights of model.onnx serves nothing here.
    for owner in (model, *model.graph.initializer):
        owner.ClearField("doc_string")
    constants = [*model.graph.initializer, *graph.constants.values()]
    model.graph.CopyFrom(helper.make_graph(graph.nodes, "text", inputs, outputs, constants))
