"""One exception for each status."""

from typing import ClassVar

from ._abi import Status

__all__ = [
    "AllocFailedError",
    "DeviceLostError",
    "DimensionsMismatchError",
    "Error",
    "InternalError",
    "InvalidArgumentError",
    "NotSupportedError",
    "OutOfRangeError",
    "StoppedError",
    "TypeMismatchError",
    "UninitializedObjectError",
]


class Error(Exception):
    """A call failed. The message names the function, the value and the rule."""

    status: ClassVar[Status]

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "polyop"  # as tracebacks should name it


class TypeMismatchError(Error, TypeError):
    """Element types differ or are not allowed."""

    status = Status.TYPE_MISMATCH


class DimensionsMismatchError(Error, ValueError):
    """Shapes disagree."""

    status = Status.DIMENSIONS_MISMATCH


class InvalidArgumentError(Error, ValueError):
    """A bad scalar, label, mode or shape, or tensors on different devices."""

    status = Status.INVALID_ARGUMENT


class NotSupportedError(Error, NotImplementedError):
    """The call is valid, but this device or machine cannot do it."""

    status = Status.NOT_SUPPORTED


class AllocFailedError(Error, MemoryError):
    """Out of host or device memory, or over the device's budget."""

    status = Status.ALLOC_FAILED


class OutOfRangeError(Error, IndexError, ValueError):
    """A softmax axis or a device index does not exist."""

    status = Status.OUT_OF_RANGE


class InternalError(Error, RuntimeError):
    """A fault in polyop or the driver."""

    status = Status.INTERNAL_ERROR


class UninitializedObjectError(Error, ValueError):
    """A required tensor is None, a device is closed, or a backward call had no forward one."""

    status = Status.UNINITIALIZED_OBJECT


class DeviceLostError(Error, RuntimeError):
    """Close the device and open it again."""

    status = Status.DEVICE_LOST


class StoppedError(Error, RuntimeError):
    """A model's load or run was asked to stop."""

    status = Status.STOPPED


ERRORS: dict[int, type[Error]] = {error.status: error for error in Error.__subclasses__()}
