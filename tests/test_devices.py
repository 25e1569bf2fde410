"""The way to a GPU, with faked devices, and the Keras backend."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest
import tensorflow as tf
from onnxruntime.capi.onnxruntime_pybind11_state import EPFail

from keras_s2s import RunError, Translator, UserError, train
from keras_s2s.cli.main import run
from keras_s2s.runtime.backends.tensorflow_device import claim
from keras_s2s.trainer.cluster import Cluster

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


@pytest.fixture
def gpus(monkeypatch):
    """TensorFlow finds two GPUs. Those in this list are visible."""
    present = [tf.config.PhysicalDevice(f"/physical_device:GPU:{index}", "GPU") for index in range(2)]
    visible = list(present)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: present)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: visible)
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda devices, kind: visible.clear())
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {"device_name": "Fake 9"})
    return visible


@pytest.fixture
def cuda(monkeypatch):
    """onnxruntime offers CUDA. Its sessions are real, but work on the CPU."""
    fake = SimpleNamespace(events=[], starts=True, error=None)

    class Session(onnxruntime.InferenceSession):
        def _create_inference_session(self, providers, *rest):
            fake.events.append(providers[0])
            if fake.error and providers != [CPU]:
                raise fake.error
            super()._create_inference_session([CPU], *rest)

        def get_providers(self):
            return [CUDA, CPU] if fake.starts else [CPU]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: fake.events.append("preload") or print("note"))
    return fake


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "a.en").write_text("".join(f"cat {number}\n" for number in range(40)))
    (tmp_path / "a.fr").write_text("".join(f"chat {number}\n" for number in range(40)))
    return [str(tmp_path / "a.en"), str(tmp_path / "a.fr")]


def test_device_cpu_hides_the_gpus_and_the_first_line_says_so(gpus, corpus, tmp_path, capsys):
    small = ["--set", "model.width=8", "--set", "model.decoder_layers=1", "--max-steps", "1"]
    assert (
        run(["train", "--output", str(tmp_path / "run"), "--train", *corpus, "--device", "cpu", *small]) == 0
    )
    assert capsys.readouterr().err.startswith("training on the CPU (")
    assert not gpus


def test_the_gpus_are_used_by_default_and_their_absence_is_named(gpus):
    cluster = Cluster()
    cluster.join()
    assert cluster.describe() == "2 GPUs (Fake 9)"
    gpus.clear()
    assert cluster.describe().endswith("as TensorFlow sees no GPU")


def test_a_gpu_that_is_there_but_hidden_is_an_error_in_training_and_inference(gpus, corpus, tmp_path):
    assert [claim(device, None)[0] for device in ("gpu", None, "cpu")] == ["/GPU:0", "/GPU:0", "/CPU:0"]
    gpus.clear()
    with pytest.raises(UserError, match="sees no GPU"):
        claim("gpu", None)
    with pytest.raises(UserError, match="`device=gpu`: TensorFlow sees no GPU"):
        train(tmp_path / "run", train=corpus, device="gpu")
    with pytest.raises(UserError, match="must be cpu or gpu"):
        train(tmp_path / "run", train=corpus, device="cuda")
    assert not (tmp_path / "run").exists()


def test_the_demo_does_not_pass_for_a_check_of_a_gpu_without_one(gpus, tmp_path, capsys):
    gpus.clear()
    assert run(["demo", "--device", "gpu", "--output", str(tmp_path)]) == 2
    assert "--device gpu: TensorFlow sees no GPU" in capsys.readouterr().err


def test_device_cpu_is_refused_once_tensorflow_holds_a_gpu(gpus, monkeypatch):
    def too_late(*_):
        raise RuntimeError("Visible devices cannot be modified after being initialized")

    monkeypatch.setattr(tf.config, "set_visible_devices", too_late)
    with pytest.raises(UserError, match="train in a new process"):
        Cluster("cpu").join()


@pytest.mark.parametrize("kind", ["run", "savedmodel"])
def test_tensorflow_translates_without_tf32(kind):
    path = Path(__file__).parent / "formats/v1" / kind  # It loads fastest.
    tf.config.experimental.enable_tensor_float_32_execution(True)
    Translator.load(path)
    assert not tf.config.experimental.tensor_float_32_execution_enabled()


@pytest.mark.parametrize(
    ("given", "expected"), [({}, "true"), ({"TF_FORCE_GPU_ALLOW_GROWTH": "false"}, "false")]
)
def test_gpu_memory_is_taken_as_needed_unless_the_user_says_otherwise(given, expected):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")} | given
    program = "import os, keras_s2s; print(os.environ['TF_FORCE_GPU_ALLOW_GROWTH'])"
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip()
        == expected
    )


def test_each_onnx_graph_gets_cuda_s_libraries_and_no_tf32(cuda, onnx_model, capsys, caplog):
    Translator.load(onnx_model, device="gpu").score([("the cat.", "le chat.")])
    assert cuda.events == ["preload", (CUDA, {"use_tf32": "0"})] * 2
    assert not capsys.readouterr().out and not caplog.messages


def test_onnx_does_not_start_on_the_cpu_instead(cuda, onnx_model):
    cuda.starts = False
    with pytest.raises(UserError, match="no GPU to use"):
        Translator.load(onnx_model, device="gpu")
    cuda.starts, cuda.error = True, RuntimeError("CUDA driver is too old")
    with pytest.raises(UserError, match="`device=gpu`: CUDA driver is too old"):
        Translator.load(onnx_model, device="gpu")


def test_onnx_does_not_move_to_the_cpu_when_the_gpu_fails(cuda, onnx_model, monkeypatch):
    def fail(*_):
        raise EPFail("the GPU has gone")

    translator = Translator.load(onnx_model, device="gpu")
    monkeypatch.setattr(onnxruntime.capi.onnxruntime_pybind11_state.InferenceSession, "run", fail)
    with pytest.raises(RunError, match="the GPU has gone"):
        translator.translate(["the cat."])
    assert CPU not in cuda.events


def test_an_int8_export_on_a_gpu_gets_a_warning(cuda, onnx_model, tmp_path, caplog):
    manifest = shutil.copytree(onnx_model, tmp_path / "copy") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"int8": True}))
    Translator.load(manifest.parent)
    assert not caplog.records
    Translator.load(manifest.parent, device="gpu")
    [record] = caplog.records
    assert record.levelno == logging.WARNING and "run on the CPU" in record.message


def test_another_keras_backend_is_refused_wherever_the_layers_are_needed(
    run_folder, onnx_model, corpus, tmp_path
):
    program = f"""
import pytest, keras_s2s
from keras_s2s import Translator, UserError, export, train
for attempt in [
    lambda: keras_s2s.Seq2Seq,
    lambda: Translator.load({str(run_folder)!r}),
    lambda: export({str(run_folder)!r}, format="onnx", output={str(tmp_path / "out")!r}),
    lambda: train({str(tmp_path / "out")!r}, train={corpus!r}),
]:
    with pytest.raises(UserError, match="jax backend.*KERAS_BACKEND=tensorflow"):
        attempt()
assert Translator.load({str(onnx_model)!r}).translate(["the cat."]) == ["le chat."]
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)
    assert not (tmp_path / "out").exists()
