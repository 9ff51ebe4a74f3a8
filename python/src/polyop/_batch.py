"""Batches of calls."""

from collections.abc import Iterator
from contextlib import contextmanager

from ._device import Device, device_handle
from ._library import check, library


@contextmanager
def batch(device: Device | str | None = None) -> Iterator[None]:
    """Within the block, this thread's calls on the device only enqueue their work.

    Blocks nest, and the outermost waits at its end. Reading a result waits too. An error found on
    the device, such as a label out of range, is raised by whatever waits.
    """
    handle = device_handle(device, "batch: device")
    check(library.polyop_batch_begin(handle))
    try:
        yield
    finally:
        status = library.polyop_batch_end(handle)
    check(status)  # the block's own exception comes first; poisoned tensors still raise when used
