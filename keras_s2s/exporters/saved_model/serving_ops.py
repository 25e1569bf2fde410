"""Checks that a SavedModel uses only operations that stock TF Serving links."""

from pathlib import Path

from tensorflow.core.protobuf import saved_model_pb2

from keras_s2s.errors import RunError

# Core TensorFlow operations with CPU kernels, and the SentencePiece ones of tensorflow-text. The first
# group is what the built-in model uses, and the second is common in layers that users write. A test checks
# that TensorFlow 2.20 has a kernel for each.
SERVING_OPS = frozenset(
    """
    AddV2 Any ArgMax AssignVariableOp BatchMatMulV2 BiasAdd BroadcastTo Cast ConcatV2 Const Cumsum
    DenseBincount DisableCopyOnRead Equal ExpandDims Fill FloorDiv FloorMod GatherV2 Greater GreaterEqual
    Identity Less LessEqual LogSoftmax LogicalAnd LogicalNot LogicalOr MatMul Max Maximum Mean
    MergeV2Checkpoints Min Minimum Mul Neg NoOp NotEqual OnesLike Pack Pad PadV2 PartitionedCall Placeholder
    Pow Prod RaggedRange RaggedTensorToTensor Range ReadVariableOp RealDiv Reshape RestoreV2 ReverseSequence
    SaveV2 Select SelectV2 SentencepieceDetokenizeOp SentencepieceOp SentencepieceTokenizeOp Shape
    ShardedFilename Sigmoid Size Softmax Split Sqrt Square Squeeze StatefulPartitionedCall StatelessWhile
    StaticRegexFullMatch StaticRegexReplace StridedSlice StringJoin StringSplitV2 StringStrip Sub Sum Tanh
    TensorListReserve TensorListSetItem TensorListStack Tile TopKV2 Transpose UnicodeTranscode Unpack
    Softplus SplitV StatelessIf StringUpper TensorScatterAdd TensorScatterMax TensorScatterMin
    TensorScatterUpdate UnicodeDecode UnicodeEncode UnsortedSegmentSum VarHandleOp Where While ZerosLike

    Abs Add AddN All ArgMin Assert BatchMatMul BatchMatMulV3 Ceil Conv2D Cos DepthwiseConv2dNative DivNoNan
    Einsum Elu Erf Erfc Exp Expm1 Floor GatherNd IdentityN If IsFinite LeakyRelu Log Log1p MatrixBandPart
    OneHot Rank Reciprocal Relu Relu6 ReverseV2 Round Rsqrt Selu Sign Sin Slice Softsign SquaredDifference
    LowerBound StopGradient StringLength StringLower StringToHashBucketFast TensorListFromTensor
    TensorListGetItem UnsortedSegmentJoin
    """.split()  # noqa: SIM905
)
_XLA_ATTRIBUTE = "_XlaMustCompile"


def check_ops(folder: Path) -> None:
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    graph = saved.meta_graphs[0].graph_def
    functions = graph.library.function
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    foreign = {node.op for node in nodes} - SERVING_OPS
    if any(_XLA_ATTRIBUTE in part.attr and part.attr[_XLA_ATTRIBUTE].b for part in [*nodes, *functions]):
        foreign.add("XLA compilation")
    if foreign:
        raise RunError(f"the SavedModel needs what stock TF Serving may lack: {', '.join(sorted(foreign))}")
