import pytest


def pytest_collection_modifyitems(items):
    """The coverage test reads what the others have called, so it runs last."""
    items.sort(key=lambda item: item.path.name == "test_coverage.py")


pytest.register_assert_rewrite(f"{__package__}.case")
