"""The ONNX export: one graph with the whole search, two that share its weights, and one that takes text."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx_ir as ir
import tensorflow as tf

from keras_s2s.artifacts import export_folder
from keras_s2s.artifacts.export_folder import CONSTRAINED_GRAPH, SCORE_GRAPH, SEARCH_GRAPH, ExportOptions
from keras_s2s.artifacts.trained import Trained
from keras_s2s.exporters.onnx.conversion import convert, run_natively
from keras_s2s.exporters.onnx.files import check_size, save_graphs
from keras_s2s.exporters.onnx.int8 import SOURCE_LENGTHS, measure_input_peaks, quantise
from keras_s2s.exporters.onnx.rewrites import offer_for_packing, simplify, spare_passes_over_logits
from keras_s2s.exporters.onnx.text import write_text_graph
from keras_s2s.exporters.parity import random_sources
from keras_s2s.inference import IDS, REAL, TERMS, WHOLE, Controls, Inference, shortlist_of
from keras_s2s.search import Hypotheses

_SETTINGS = {"beam_size": WHOLE, "n_best": WHOLE, "length_penalty": REAL}
_AXES = {
    "source_ids": ["batch", "source_length"],
    "prefix_ids": ["batch", "prefix_length"],
    "term_ids": ["batch", "terms", "term_length"],
    **{name: ["batch", "hypotheses"] for name in export_folder.SEARCH_OUTPUTS},
    **{name: ["batch", "target_length_with_end"] for name in export_folder.SCORE_OUTPUTS},
    "attention": ["batch", "target_length_with_end", "source_length"],
}


def write_onnx(run: Trained, folder: Path, options: ExportOptions, draft: bool = False) -> None:
    """A `draft` can only translate, and only through `Translator`."""
    # Without a margin, a float32 graph stays with one loop, which the most runtimes can load.
    inference = Inference.from_run(run, runner=run_natively, greedy_loop=options.int8, **options.built_in)
    check_size(4 * sum(math.prod(weight.shape) for weight in inference.model.weights))
    tables = shortlist_of(run, inference.model) if options.shortlist else {}

    def plain(n_best: tf.Tensor, **given: tf.Tensor) -> dict[str, tf.Tensor]:
        search: Callable[..., Hypotheses] = inference.shortlisted_search if tables else inference.plain_search
        return _first(search(**given), n_best)

    def constrained(n_best: tf.Tensor, **given: tf.Tensor) -> dict[str, tf.Tensor]:
        controls = Controls(given.pop("prefix_ids"), given.pop("term_ids"))
        return _first(inference.steered_search(**given, controls=controls), n_best)

    def score(**given: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(export_folder.SCORE_OUTPUTS, inference.teacher_forced(**given), strict=True))

    model, steering = inference.model, {"source_ids": IDS, "prefix_ids": IDS, "term_ids": TERMS}
    graphs = {
        SEARCH_GRAPH: convert(plain, {"source_ids": IDS} | _SETTINGS, model, tables),
        SCORE_GRAPH: convert(score, {"source_ids": IDS, "target_ids": IDS}, model, {}),
    }
    if not draft:
        graphs[CONSTRAINED_GRAPH] = convert(constrained, steering | _SETTINGS, model, {})
    for graph in graphs.values():
        simplify(graph, look_up=options.int8)
        _declare(graph.graph, {name: getattr(options, name) for name in _SETTINGS})
    if options.int8:
        peaks = measure_input_peaks(
            graphs[SEARCH_GRAPH], graphs[SCORE_GRAPH], *random_sources(run, SOURCE_LENGTHS)
        )
        for graph in graphs.values():
            quantise(graph, peaks)
    for graph in graphs.values():
        spare_passes_over_logits(graph)
        offer_for_packing(graph)
    save_graphs(folder, SEARCH_GRAPH, graphs)
    if not draft:
        write_text_graph(run, folder, options)
    export_folder.write_description(folder, run, export_folder.describe_onnx(run, options, folder))


def _first(found: Hypotheses, count: tf.Tensor) -> dict[str, tf.Tensor]:
    kept = tf.range(tf.minimum(count, tf.shape(found.scores)[1]))
    return {name: tf.gather(values, kept, axis=1) for name, values in found._asdict().items()}


def _declare(graph: ir.Graph, defaults: Mapping[str, float]) -> None:
    """Name the axes, order the outputs, and give the settings defaults, which makes them optional."""
    order = [*export_folder.SEARCH_OUTPUTS, *export_folder.SCORE_OUTPUTS]
    outputs = sorted(graph.outputs, key=lambda value: order.index(value.name or ""))
    graph.outputs.clear()
    graph.outputs.extend(outputs)
    for value in [*graph.inputs, *graph.outputs]:
        if value.name and value.name in defaults and value.dtype is not None:
            value.const_value = ir.tensor(
                np.array(defaults[value.name], value.dtype.numpy()), name=value.name
            )
            graph.register_initializer(value)
        elif value.name == "target_ids":
            value.shape = ir.Shape(
                ["batch", *(["hypotheses"] if value.is_graph_output() else []), "target_length"]
            )
        else:
            value.shape = ir.Shape(_AXES[value.name or ""])
