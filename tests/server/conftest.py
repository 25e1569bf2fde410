import pytest

from tests.server.harness import in_thread


@pytest.fixture(scope="session")
def server(onnx_translator):
    with in_thread(onnx_translator) as client:
        yield client
