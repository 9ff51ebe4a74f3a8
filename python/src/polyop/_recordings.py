"""Recordings: calls that are checked and planned once, and then replayed."""

from ctypes import byref

from . import _arguments as convert
from ._device import DeviceLike, device_handle
from ._errors import InvalidArgumentError
from ._library import Handle, check, library


class RecordingHandle(Handle):
    pass


library.release_with(RecordingHandle, "polyop_recording_release")


class Recording:
    """Within `with Recording(device) as step:`, this thread's calls are recorded and do no work.

    A replay reads the tensors that they read, as they are then, and writes those that they wrote
    or gave. So new inputs go in with Tensor.write, and state is updated in place.
    """

    def __init__(self, device: DeviceLike | None = None) -> None:
        self._device = device
        self._handle = RecordingHandle()

    def __enter__(self) -> "Recording":
        if self._handle:
            raise InvalidArgumentError("Recording: it has been recorded; make a new one")
        target = device_handle(self._device, "Recording: device")
        check(library.polyop_recording_begin(target, byref(self._handle)))
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind is None:
            check(library.polyop_recording_end(self._handle))
        else:
            self._handle = RecordingHandle()  # which gives the old one up

    def replay(
        self,
        *,
        step_offset: int | None = None,
        seed_offset: int | None = None,
        rate_scale: float | None = None,
    ) -> None:
        """Does what the calls would have done. Each option also holds for the replays that follow.

        Optimizers count on from their recorded steps plus `step_offset`, and multiply their
        learning rates by `rate_scale`. `seed_offset` is added to every seed other than 0.
        """
        handle = self._handle
        if not handle:
            raise InvalidArgumentError("replay: nothing has been recorded; use it in a with block")
        if step_offset is not None:
            steps = convert.int64(step_offset, "replay: step_offset")
            check(library.polyop_recording_set_step_offset(handle, steps))
        if seed_offset is not None:
            seeds = convert.int64(seed_offset, "replay: seed_offset")
            check(library.polyop_recording_set_seed_offset(handle, seeds))
        if rate_scale is not None:
            scale = convert.float64(rate_scale, "replay: rate_scale")
            check(library.polyop_recording_set_rate_scale(handle, scale))
        check(library.polyop_recording_replay(handle))
