"""polyop's failures, as a PyTorch program expects them."""

import polyop

import torch


class BadIndexError(IndexError, RuntimeError):
    """PyTorch raises either, by the operator and the device."""


def as_pytorchs(error: polyop.Error) -> Exception:
    if isinstance(error, polyop.AllocFailedError):
        out_of_memory: Exception = torch.OutOfMemoryError(f"polyop is out of memory. {error}")
        return out_of_memory
    if isinstance(error, polyop.OutOfRangeError | polyop.InvalidArgumentError):
        return BadIndexError(str(error))
    return RuntimeError(str(error))
