"""Recordings: calls that are checked and planned once, and then replayed."""

from collections.abc import Callable, Sequence
from ctypes import byref

from . import _arguments as convert
from ._device import DeviceLike, device_handle
from ._errors import InvalidArgumentError
from ._library import Handle, check, library
from ._operands import adopt_all, handle_array, tensor_array
from ._tensor import Tensor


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


class RecordedFunction:
    """Records `function(*inputs)`, which gives a sequence of tensors, and does no work yet.

    A call replays it on other tensors of those types and shapes, and gives new ones.
    """

    def __init__(
        self,
        function: Callable[..., Sequence[Tensor]],
        inputs: Sequence[Tensor],
        device: DeviceLike | None = None,
    ) -> None:
        self._handle = RecordingHandle()
        label = "RecordedFunction: inputs"
        given = tensor_array(inputs, label)
        if device is None and inputs:
            device = convert.instance(inputs[0], Tensor, label).device
        target = device_handle(device, "RecordedFunction: device")
        try:
            check(library.polyop_recording_begin(target, byref(self._handle)))
            results = tensor_array(function(*inputs), "RecordedFunction: the function's result")
            self._output_count = len(results or ())
            end = library.polyop_recording_end_function
            check(end(self._handle, given, len(given), results, self._output_count))
        except BaseException:
            self._handle = RecordingHandle()  # which gives the old one up
            raise

    def __call__(self, *inputs: Tensor, seed_offset: int | None = None) -> list[Tensor]:
        """`seed_offset` is as for Recording.replay."""
        if seed_offset is not None:
            seeds = convert.int64(seed_offset, "RecordedFunction: seed_offset")
            check(library.polyop_recording_set_seed_offset(self._handle, seeds))
        given, outputs = (
            tensor_array(inputs, "RecordedFunction: inputs"),
            handle_array(self._output_count),
        )
        check(library.polyop_recording_call(self._handle, given, len(given), outputs, len(outputs)))
        return adopt_all(outputs)
