"""`grpc_server.py VERSION_FOLDER` replays the warm-up file and serves Predict until standard input ends.

It first reads a line of REST requests, and prints its port, the signatures that were warmed up, and the
outputs of each request. One process does it all, as the first call of a signature is slow.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import tensorflow as tf
from session import Servable
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc


class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, servable):
        self.servable = servable

    def Predict(self, request, context):
        if request.model_spec.name != "translator":
            context.abort(grpc.StatusCode.NOT_FOUND, f"no model {request.model_spec.name}")
        outputs = self.servable.run_proto(request)
        return predict_pb2.PredictResponse(outputs={k: tf.make_tensor_proto(v) for k, v in outputs.items()})


def warm_up(servable, folder):
    for record in tf.data.TFRecordDataset(f"{folder}/assets.extra/tf_serving_warmup_requests"):
        log = prediction_log_pb2.PredictionLog.FromString(record.numpy())
        assert log.WhichOneof("log_type") == "predict_log"
        servable.run_proto(log.predict_log.request)
        yield log.predict_log.request.model_spec.signature_name


if __name__ == "__main__":
    requests, servable = json.loads(sys.stdin.readline()), Servable(sys.argv[1])
    warmed = list(warm_up(servable, sys.argv[1]))
    server = grpc.server(ThreadPoolExecutor(2))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(servable), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    report = {"port": port, "warmed": warmed, "outputs": list(map(servable.run_json, requests))}
    print(json.dumps(report, default=bytes.decode, allow_nan=False), flush=True)
    sys.stdin.read()
    server.stop(None).wait()
