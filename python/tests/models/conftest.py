import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from bench import pretrained

from .exports import exported

pytest.register_assert_rewrite(f"{__package__}.support")

exporter = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
files = {}


def pytest_collection_finish(session):
    """Exporting takes a minute of one core, so another process does it during the other tests."""
    if "POLYOP_TEST_MODELS" in os.environ:
        for item in session.items:
            name = item.callspec.params.get("export") if hasattr(item, "callspec") else None
            if name and name not in files:
                cache = Path(os.environ["POLYOP_TEST_MODELS"])
                files[name] = exporter.submit(exported, name, cache)


def pytest_unconfigure():
    exporter.shutdown(cancel_futures=True)


@pytest.fixture
def file(export):
    """The ONNX file that the test's parameter `export` names."""
    if export not in files:
        pytest.fail("POLYOP_TEST_MODELS is not set; run these tests with ./run test-python")
    return files[export].result()


@pytest.fixture(params=["opencl", "vulkan"])
def driver(request):
    return request.param


@pytest.fixture(scope="module")
def minilm():
    return pretrained.download(*pretrained.MINILM)
