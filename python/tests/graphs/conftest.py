import polyop
import pytest


@pytest.fixture(params=["opencl", "vulkan"], scope="package")
def driver(request):
    return polyop.Device(request.param)


@pytest.fixture(scope="package")
def traced(driver):
    """A device that writes each call to standard error."""
    return polyop.Device(driver.properties.selector, log_level="trace")
