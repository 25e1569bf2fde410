"""Translate lines of standard input with TF Serving over gRPC. It needs tensorflow-serving-api."""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def translate(
    texts: list[str], channel: grpc.Channel, name: str = "translator", timeout: float = 60
) -> list[str]:
    return [text for text, _, _ in detailed(texts, channel, name, timeout)]


def detailed(
    texts: list[str], channel: grpc.Channel, name: str = "translator", timeout: float = 60
) -> list[tuple[str, str, float]]:
    """For each text: its translation, the codes of its warnings joined by commas, and its confidence."""
    if not texts:
        # With batching on, TF Serving may never answer a request of zero rows.
        return []
    request = predict_pb2.PredictRequest()
    request.model_spec.name = name
    request.model_spec.signature_name = "detailed"
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
    outputs = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout).outputs
    columns = (tf.make_ndarray(outputs[key]).tolist() for key in ("translation", "warnings", "confidence"))
    return [(text.decode(), codes.decode(), sure) for text, codes, sure in zip(*columns, strict=True)]


def batches() -> Iterator[list[str]]:
    lines = (line.decode(errors="ignore").rstrip("\r\n") for line in sys.stdin.buffer)
    while texts := list(islice(lines, 1 if sys.stdin.isatty() else 32)):
        yield texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", default="127.0.0.1:8500")
    parser.add_argument("--name", default="translator")
    arguments = parser.parse_args()
    try:
        with grpc.insecure_channel(arguments.address) as channel:
            answers = (answer for texts in batches() for answer in detailed(texts, channel, arguments.name))
            for number, (text, warnings, _) in enumerate(answers, 1):
                print(text, flush=True)
                if warnings:
                    print(f"warning: line {number}: {warnings}", file=sys.stderr)
    except grpc.RpcError as error:
        sys.exit(f"error: {error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
