"""Finding and opening devices."""

from __future__ import annotations

import ctypes
import os
import threading
import weakref
from collections.abc import Collection
from ctypes import byref
from typing import NoReturn, TypeAlias

from . import _abi as abi
from . import _arguments as convert
from ._errors import UninitializedObjectError
from ._library import Handle, TensorHandle, check, library
from ._records import DeviceProperties, KernelStats, MemoryStats


class DeviceHandle(Handle):
    pass


library.release_with(DeviceHandle, "polyop_device_close")


class BorrowedDeviceHandle(ctypes.c_void_p):
    """C has no call that retains a device, but an empty tensor keeps it alive."""

    def __init__(self, address: int) -> None:
        super().__init__(address)
        self.anchor = TensorHandle()
        empty = abi.PolyopShape(1)
        check(library.polyop_tensor_create(self, 0, empty, None, byref(self.anchor)))


class Device:
    """An open device, with its own memory pool and queue.

    `selector` is "vulkan", "opencl", "vulkan:1" or part of a device's name. `Device()` is the
    default device, the one that None stands for; every other call opens a device of its own, whose
    tensors do not mix with another's. The options are those of PolyopDeviceOptions.
    """

    __slots__ = ("__weakref__", "_address", "_handle", "_properties")
    _address: int | None
    _handle: ctypes.c_void_p | None
    _properties: DeviceProperties

    def __init__(
        self,
        selector: str | None = None,
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        memory_budget: int = 0,
        log_level: abi.LogLevel = "default",
        kernels: abi.KernelShape = "auto",
        gemm: abi.GemmProvider = "auto",
        restrictions: abi.Restriction | Collection[abi.Restriction] = (),
        validation: bool = False,
        guards: bool = False,
        timers: bool = False,
        tuning: str | os.PathLike[str] | None = None,
        force: str | None = None,
    ) -> None:
        options = convert.sized(abi.PolyopDeviceOptions)
        options.cache_dir = convert.path(cache_dir, "Device: cache_dir")
        options.memory_budget = convert.uint64(memory_budget, "Device: memory_budget")
        options.log_level = convert.choice(log_level, abi.PolyopLogLevel, "Device: log_level")
        options.kernels = convert.choice(kernels, abi.PolyopKernelShape, "Device: kernels")
        options.gemm = convert.choice(gemm, abi.PolyopGemmProvider, "Device: gemm")
        for name in convert.names(restrictions, "Device: restrictions"):
            bit = convert.choice(name, abi.PolyopRestriction, "Device: restrictions")
            options.restrictions |= bit
        options.validation = convert.boolean(validation, "Device: validation")
        options.guards = convert.boolean(guards, "Device: guards")
        options.timers = convert.boolean(timers, "Device: timers")
        options.tuning = convert.path(tuning, "Device: tuning")
        options.force = convert.string(force, "Device: force")
        has_options = bytes(options) != bytes(convert.sized(abi.PolyopDeviceOptions))
        options.selector = convert.string(selector, "Device: selector")

        handle = DeviceHandle()
        if has_options:
            check(library.polyop_device_open_with(byref(options), byref(handle)))
        else:
            check(library.polyop_device_open(options.selector, byref(handle)))
        self._attach(handle)

    def _attach(self, handle: ctypes.c_void_p) -> None:
        properties = convert.sized(abi.PolyopDeviceProperties)
        check(library.polyop_device_properties(handle, byref(properties)))
        self._properties = DeviceProperties._from_c(properties)
        self._handle, self._address = handle, handle.value
        for address, reference in list(open_devices.items()):
            if reference() is None:
                open_devices.pop(address, None)
        open_devices[handle.value] = weakref.ref(self)

    @staticmethod
    def shared(selector: str) -> Device:
        """The device that this string stands for wherever a device is taken."""
        device = shared_devices.get(selector)
        if device is not None and not device.closed:
            return device
        with sharing:
            device = shared_devices.get(selector)
            if device is None or device.closed:
                device = Device(selector)
                if selector:
                    # "vulkan" and "vulkan:0" may well be the same one.
                    known = shared_devices.get(device.properties.selector)
                    if known is not None and not known.closed:
                        device = known
                    shared_devices[device.properties.selector] = device
                shared_devices[selector] = device
            return device

    @property
    def properties(self) -> DeviceProperties:
        return self._properties

    @property
    def closed(self) -> bool:
        return self._handle is None

    def close(self) -> None:
        """Lets go of the device, which lives on until its last tensor is freed."""
        self._handle = None

    def memory_stats(self) -> MemoryStats:
        stats = convert.sized(abi.PolyopMemoryStats)
        check(
            library.polyop_memory_stats(device_handle(self, "memory_stats: device"), byref(stats))
        )
        return MemoryStats._from_c(stats)

    def kernel_stats(self) -> KernelStats:
        stats = convert.sized(abi.PolyopKernelStats)
        check(
            library.polyop_kernel_stats(device_handle(self, "kernel_stats: device"), byref(stats))
        )
        return KernelStats._from_c(stats)

    def memory_reset_peak(self) -> None:
        """Has peak_bytes_in_use start again from bytes_in_use."""
        check(library.polyop_memory_reset_peak(device_handle(self, "memory_reset_peak: device")))

    def memory_trim(self) -> None:
        """Gives the pool's unused memory back to the driver."""
        check(library.polyop_memory_trim(device_handle(self, "memory_trim: device")))

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        """Open devices are equal if their tensors mix."""
        if not isinstance(other, Device):
            return NotImplemented
        is_open = not self.closed and not other.closed
        return self is other or (is_open and self._address == other._address)

    def __hash__(self) -> int:
        return hash(self._address)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Device cannot be copied or pickled; pass its selector instead")

    def __repr__(self) -> str:
        state = ", closed" if self.closed else ""
        return f"<polyop.Device {self._properties.selector}, {self._properties.name}{state}>"


DeviceLike: TypeAlias = Device | DeviceProperties | str

# A WeakValueDictionary runs Python as a device goes, which would swallow a KeyboardInterrupt.
open_devices: dict[int | None, weakref.ref[Device]] = {}
shared_devices: dict[str, Device] = {}
sharing = threading.RLock()


def device_of(tensor: TensorHandle) -> Device:
    address = library.polyop_tensor_device(tensor)
    reference = open_devices.get(address)
    device = reference() if reference else None
    if device is None or device.closed:
        device = object.__new__(Device)
        device._attach(BorrowedDeviceHandle(address))
    return device


def device_handle(device: object, label: str) -> ctypes.c_void_p | None:
    if device is None:
        return None
    if isinstance(device, DeviceProperties):
        device = device.selector
    if isinstance(device, str):
        device = Device.shared(device)
    if not isinstance(device, Device):
        raise convert.wrong_type(device, "a polyop.Device, a selector or None", label)
    handle = device._handle
    if handle is None:
        raise UninitializedObjectError(f"{label} is closed")
    return handle


def devices() -> list[DeviceProperties]:
    """The devices of both APIs, best first. Raises NotSupportedError, which says what to install,
    if there is none."""
    count = ctypes.c_int()
    check(library.polyop_device_count(byref(count)))
    found = []
    for index in range(count.value):
        properties = convert.sized(abi.PolyopDeviceProperties)
        check(library.polyop_device_describe(index, byref(properties)))
        found.append(DeviceProperties._from_c(properties))
    return found
