"""text.onnx: the search of model.onnx inside the whole translator."""

import json
import logging
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from keras_s2s.artifacts.export_folder import SEARCH_GRAPH, TEXT_GRAPH, ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.text_graph import utf8
from keras_s2s.exporters.text_graph.directions import GraphDirections
from keras_s2s.exporters.text_graph.graph import Tensor
from keras_s2s.exporters.text_graph.in_onnx import OnnxGraph
from keras_s2s.exporters.text_graph.rows import Rows, only
from keras_s2s.exporters.text_graph.tokenizer import GraphTokenizer, is_supported
from keras_s2s.exporters.text_graph.translator import Search
from keras_s2s.limits import MAX_LINE_BYTES
from keras_s2s.text.directions import Directions
from keras_s2s.text.warnings import WARNING_BITS
from keras_s2s.tokenizer.pieces import Tokenizer

logger = logging.getLogger(__name__)

_OUTPUTS = {
    "translation": (TensorProto.UINT8, ["batch", "output_bytes"]),
    "translations": (TensorProto.UINT8, ["batch", "hypotheses", "output_bytes"]),
    "scores": (TensorProto.FLOAT, ["batch", "hypotheses"]),
    "truncated": (TensorProto.BOOL, ["batch", "hypotheses"]),
    "source_truncated": (TensorProto.BOOL, ["batch"]),
    "warnings": (TensorProto.INT32, ["batch"]),
    "confidence": (TensorProto.FLOAT, ["batch"]),
}


def write_text_graph(run: Trained, folder: Path, options: ExportOptions) -> None:
    """Adds text.onnx to a folder that holds model.onnx."""
    tokenizer = run.load_tokenizer()
    if not is_supported(tokenizer):
        logger.warning("the export has no %s, which needs a tokenizer from `learn_tokenizer`", TEXT_GRAPH)
        return
    model, graph = onnx.load(folder / SEARCH_GRAPH), OnnxGraph()
    directions = Directions(run, tokenizer.all_pieces, tokenizer.stand_ins, run.max_tokens)
    translate(graph, directions, tokenizer, options, _search(graph, model.graph, options.beam_size))
    declare(model, graph)
    facts = {
        "source_lang": run.source_lang,
        "target_lang": run.target_lang,
        "language_tags": " ".join(one.conventions.tag for one in directions.rules)
        * (len(directions.rules) > 1),
        "warning_bits": json.dumps(WARNING_BITS),
        "credits": run.card.decode(errors="replace"),
    }
    helper.set_model_props(model, {name: value for name, value in facts.items() if value})
    (folder / TEXT_GRAPH).write_bytes(model.SerializeToString())


def translate(
    graph: OnnxGraph, directions: Directions, tokenizer: Tokenizer, options: ExportOptions, search: Search
) -> None:
    """Add all the nodes from the input `text` to the outputs."""
    given = Rows(utf8.unpadded(Tensor(graph, "text")))
    too_long = given.lengths > MAX_LINE_BYTES
    text = utf8.decode(only(given.values, given.is_end | ~too_long[given.numbers()]))
    translator = GraphDirections(graph, directions, tokenizer, GraphTokenizer(graph, tokenizer), options)
    answer = translator(text, too_long.part(0, -1), search)
    shape = answer.warnings.size(), options.n_best
    padded = Rows(utf8.encode(answer.translations)[0]).padded().cast(np.uint8)
    texts = padded.reshape(*shape, padded.size(1))
    graph.output("translation", texts.take(0, axis=1))
    graph.output("translations", texts)
    graph.output("scores", answer.scores.reshape(*shape))
    graph.output("truncated", answer.truncated.reshape(*shape))
    graph.output("source_truncated", answer.source_truncated)
    graph.output("warnings", answer.warnings.cast(np.int32))
    graph.output("confidence", answer.confidence)


def _search(graph: OnnxGraph, search: onnx.GraphProto, beam_size: int) -> Search:
    """The nodes of model.onnx, with its settings fixed. The whole beam comes back to be judged."""

    def searched(source_ids: Tensor) -> list[Tensor]:
        for tensor in search.initializer:
            if tensor.name == "n_best":
                tensor.CopyFrom(numpy_helper.from_array(np.array(beam_size, np.int32), "n_best"))
        renamed = {value.name: f"search/{value.name}" for value in search.output}
        for node in search.node:
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        graph.output("source_ids", source_ids)
        graph.nodes += search.node
        return [Tensor(graph, name) for name in renamed.values()]

    return searched


def declare(model: onnx.ModelProto, graph: OnnxGraph) -> None:
    outputs = [helper.make_tensor_value_info(name, *kind) for name, kind in _OUTPUTS.items()]
    inputs = [helper.make_tensor_value_info("text", TensorProto.UINT8, ["batch", "bytes"])]
    # The padding that aligns the weights of model.onnx serves nothing here.
    for owner in (model, *model.graph.initializer):
        owner.ClearField("doc_string")
    constants = [*model.graph.initializer, *graph.constants.values()]
    model.graph.CopyFrom(helper.make_graph([*graph.tables, *graph.nodes], "text", inputs, outputs, constants))
