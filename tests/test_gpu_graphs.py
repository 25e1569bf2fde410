"""The graphs that a GPU would run, held against TensorFlow's registry of kernels. No GPU is needed."""

from collections import Counter
from functools import cache

import pytest
import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import kernels

from keras_s2s import Seq2Seq, TranslationLoss
from keras_s2s.config import TrainingConfig
from keras_s2s.trainer.cluster import Cluster
from keras_s2s.trainer.step import GradientStep

pytestmark = pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this build has no GPU kernels")


@cache
def kernels_of(operation):
    return kernels.get_registered_kernels_for_op(operation).kernel


def has_gpu_kernel(node):
    """For the node's own types. A DEFAULT kernel serves every device but the CPU."""

    def allows(constraint):
        given = node.attr[constraint.name]
        return {*given.list.type, given.type} - {0} <= set(constraint.allowed_values.list.type)

    return any(
        kernel.device_type in ("GPU", "DEFAULT") and all(map(allows, kernel.constraint))
        for kernel in kernels_of(node.op)
    )


def placed(nodes, library, device=""):
    """Each node, and those of the functions that it calls, with the device that it asks for or inherits."""
    for node in nodes:
        yield node, node.device or device
        for name in {value.func.name for value in node.attr.values()} - {""}:
            yield from placed(library[name].node_def, library, node.device or device)


def functions_of(graph):
    return {function.signature.name: function for function in graph.library.function}


def without_a_kernel(nodes):
    return {node.op for node, device in nodes if "CPU" not in device and not has_gpu_kernel(node)}


def fake_a_gpu(monkeypatch):
    gpu = tf.config.LogicalDevice("/device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: [gpu])
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: [gpu])


@pytest.mark.parametrize(("cell", "dtype"), [("gru", "mixed_bfloat16"), ("lstm", "float32")])
def test_the_training_step_runs_each_recurrent_layer_in_cudnn(cell, dtype, monkeypatch):
    model = Seq2Seq(20, 8, cell=cell, copy=True, lexical=True, feed_forward=True, dtype=dtype)
    cluster = Cluster()
    cluster.join()
    fake_a_gpu(monkeypatch)
    step = GradientStep(model, TrainingConfig(jit="off", negatives=4, word_dropout=0.1), cluster, lanes=1)
    graph = step._of_update.graph.as_graph_def()
    nodes = list(placed(graph.node, functions_of(graph)))
    counts = Counter(node.op for node, _ in nodes)
    assert (counts["CudnnRNNV3"], counts["CudnnRNNBackpropV3"]) == (4, 4)
    # A mask would bring an Assert, which waits for the GPU, and a layer outside cuDNN a loop.
    assert not {"Assert", "While", "StatelessWhile"} & set(counts)
    assert not without_a_kernel(nodes)


def test_fit_would_use_cudnn_and_a_search_would_not(monkeypatch):
    def operations(training):
        ids = tf.TensorSpec([None, None], tf.int32)
        traced = tf.function(lambda given: model(given, training=training), autograph=False)
        return {node.type for node in traced.get_concrete_function((ids, ids)).graph.get_operations()}

    model = Seq2Seq(20, 8)
    fake_a_gpu(monkeypatch)
    model.compile("adam", TranslationLoss())
    assert not model.jit_compile
    assert "CudnnRNNV3" in operations(training=True) - operations(training=False)


def test_a_saved_model_keeps_its_text_on_the_cpu_and_can_search_on_a_gpu(saved_model):
    [meta] = saved_model_pb2.SavedModel.FromString(
        (saved_model / "1/saved_model.pb").read_bytes()
    ).meta_graphs
    graph = meta.graph_def
    for name in ("serving_default", "detailed", "n_best", "constrained", "score"):
        calls = {output.name.partition(":")[0] for output in meta.signature_def[name].outputs.values()}
        nodes = list(placed([node for node in graph.node if node.name in calls], functions_of(graph)))
        assert not without_a_kernel(nodes)
        assert {device for node, device in nodes if node.op == "MatMul"} == {""}
        assert {device for node, device in nodes if node.op.startswith("Unicode")} == {"/device:CPU:0"}
