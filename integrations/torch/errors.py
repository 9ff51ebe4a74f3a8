"""polyop's failures, as a PyTorch program expects them."""

import re
from collections.abc import Sequence

import polyop

import torch

# Past any tensor's end. Kernels move an index so far that PyTorch refuses and polyop would take.
FAR_OUT = 2**40
NOT_A_PROBABILITY = 2**41  # as an index, so that the device reports it without a wait


class BadIndexError(IndexError, RuntimeError):
    """PyTorch raises either, by the operator and the device."""


def with_the_given_index(message: str) -> str:
    found = re.search(r"-?\d{13}\b", message)
    if found and int(found[0]) == FAR_OUT:
        return "an index is out of bounds for its dimension"
    if found and int(found[0]) == NOT_A_PROBABILITY:
        return "binary_cross_entropy: all elements of input and target should be between 0 and 1"
    if found and abs(int(found[0]) + FAR_OUT) < 2**32:
        return f"index {int(found[0]) + FAR_OUT} is out of bounds; here it must be 0 or more"
    return message


def as_pytorchs(error: polyop.Error) -> Exception:
    if isinstance(error, polyop.AllocFailedError):
        out_of_memory: Exception = torch.OutOfMemoryError(f"polyop is out of memory. {error}")
        return out_of_memory
    if isinstance(error, polyop.OutOfRangeError | polyop.InvalidArgumentError):
        return BadIndexError(with_the_given_index(str(error)))
    return RuntimeError(str(error))


def different_devices(first: object, second: object) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{first} and {second}!"
    )


def needs_floating(name: str, dtype: torch.dtype) -> RuntimeError:
    """PyTorch refuses integers too, with this class and these first words."""
    return NotImplementedError(f"{name} is not implemented for {dtype}; it needs a floating type")


def check_cast(dtype: torch.dtype, out: torch.Tensor) -> None:
    if not torch.can_cast(dtype, out.dtype):
        raise RuntimeError(
            f"result type {dtype} can't be cast to the desired output type {out.dtype}"
        )


def check_shape(shape: Sequence[int], out: torch.Tensor) -> None:
    if shape != out.shape:
        raise RuntimeError(
            f"output with shape {list(out.shape)} doesn't match the broadcast shape {list(shape)}"
        )
