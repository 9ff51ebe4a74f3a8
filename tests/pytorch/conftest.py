import polyop.torch  # noqa: F401
import pytest
import torch


def device_of(driver):
    selectors = [
        torch.polyop.get_device_properties(it).selector for it in range(torch.polyop.device_count())
    ]
    return torch.device("polyop", selectors.index(f"{driver}:0"))


@pytest.fixture(params=["opencl", "vulkan"], scope="package")
def device(request):
    return device_of(request.param)


@pytest.fixture
def one_device():
    """For what does not depend on the driver."""
    return device_of("opencl")


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    monkeypatch.setenv("POLYOP_TORCH_FALLBACK", "error")
    torch.manual_seed(0)
