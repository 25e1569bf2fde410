"""Reads {message type: text proto, or JSON object}, and prints each as TF Serving's protos parse it."""

import json
import sys

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format
from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2  # noqa: F401
from tensorflow_serving.config import model_server_config_pb2  # noqa: F401

PACKAGE = "tensorflow.serving"
# tensorflow-serving-api leaves these messages out. The fields in use are declared as in TF Serving's source.
UNPUBLISHED = {
    "BatchingParameters": {
        "max_batch_size": "google.protobuf.Int64Value",
        "batch_timeout_micros": "google.protobuf.Int64Value",
        "max_enqueued_batches": "google.protobuf.Int64Value",
        "num_batch_threads": "google.protobuf.Int64Value",
        "enable_large_batch_splitting": "google.protobuf.BoolValue",
        "max_execution_batch_size": "google.protobuf.Int64Value",
    },
    "PrometheusConfig": {"enable": "TYPE_BOOL", "path": "TYPE_STRING"},
    "MonitoringConfig": {"prometheus_config": "PrometheusConfig"},
}


def declare_unpublished():
    file = descriptor_pb2.FileDescriptorProto(
        name="unpublished.proto", package=PACKAGE, dependency=["google/protobuf/wrappers.proto"]
    )
    for message_name, fields in UNPUBLISHED.items():
        message = file.message_type.add(name=message_name)
        for number, (name, kind) in enumerate(fields.items(), 1):
            typed = {"type": kind} if kind.startswith("TYPE_") else {"type_name": kind}
            message.field.add(name=name, number=number, **typed)
    descriptor_pool.Default().Add(file)


def parsed(name, content):
    descriptor = descriptor_pool.Default().FindMessageTypeByName(f"{PACKAGE}.{name}")
    message = message_factory.GetMessageClass(descriptor)()
    (text_format.Parse if isinstance(content, str) else json_format.ParseDict)(content, message)
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


if __name__ == "__main__":
    declare_unpublished()
    json.dump({name: parsed(name, content) for name, content in json.load(sys.stdin).items()}, sys.stdout)
