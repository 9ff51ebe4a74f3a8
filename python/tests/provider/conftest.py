import pytest


@pytest.fixture(params=["opencl", "vulkan"], scope="package")
def driver(request):
    return request.param
