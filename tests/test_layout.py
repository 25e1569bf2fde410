"""What importing the package costs and offers. `make lint` checks the order of its parts."""

import subprocess
import sys

import keras_s2s


def test_translating_with_onnx_imports_no_tensorflow(onnx_model):
    program = f"""
import sys
from keras_s2s.cli.main import run
run(["translate", {str(onnx_model)!r}, "--attention"])
print(sorted({{"onnxruntime", "tensorflow", "keras", "matplotlib", "pydantic"}} & set(sys.modules)))
"""
    result = subprocess.run(
        [sys.executable, "-c", program], input="the cat.", capture_output=True, text=True, check=True
    )
    assert "le chat." in result.stdout
    assert result.stdout.splitlines()[-1] == "['onnxruntime']"


def test_only_the_keras_classes_import_tensorflow_with_their_names():
    keras_classes = {"Attention", "Decoder", "Encoder", "Seq2Seq", "TranslationLoss"}
    names = ", ".join(sorted(set(keras_s2s.__all__) - keras_classes))
    program = f"""
import sys
from keras_s2s import {names}
tokenizer = learn_tokenizer(text for pair in open_corpus([{{"en": "cat", "fr": "chat"}}]) for text in pair)
print(sorted({{"tensorflow", "keras", "matplotlib", "pandas", "datasets"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_every_public_name_resolves():
    assert all(getattr(keras_s2s, name).__name__ == name for name in keras_s2s.__all__)
