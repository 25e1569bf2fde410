"""Translate lines of standard input with TF Serving over gRPC. It needs tensorflow-serving-api."""

import argparse
import sys
from itertools import islice

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def translate(
    texts: list[str], channel: grpc.Channel, name: str = "translator", timeout: float = 60
) -> list[str]:
    if not texts:
        # With batching on, TF Serving may never answer a request of zero rows.
        return []
    request = predict_pb2.PredictRequest()
    request.model_spec.name = name
    request.model_spec.signature_name = "serving_default"
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout)
    return [text.decode() for text in response.outputs["translation"].string_val]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", default="127.0.0.1:8500")
    parser.add_argument("--name", default="translator")
    arguments = parser.parse_args()
    lines = (line.decode(errors="ignore") for line in sys.stdin.buffer)
    try:
        with grpc.insecure_channel(arguments.address) as channel:
            while texts := list(islice(lines, 1 if sys.stdin.isatty() else 32)):
                print(*translate(texts, channel, arguments.name), sep="\n", flush=True)
    except grpc.RpcError as error:
        sys.exit(f"error: {error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
