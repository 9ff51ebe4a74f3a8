"""A NaN, an infinity or a huge value reaches only the results whose windows hold it."""

import numpy as np
import polyop
import pytest
import torch
from torch.nn import functional, grad

rng = np.random.default_rng(0)


@pytest.fixture(scope="module", params=[("opencl", "cpu"), ("vulkan", "gpu")], ids=lambda p: p[0])
def devices(request):
    driver, kernels = request.param
    return {
        name: polyop.Device(driver, kernels=kernels, force=f"conv={name}")
        for name in ("direct", "winograd")
    }


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def check(ours, theirs, operands, spoiled):
    """Which results the value reaches is found from operands that are all 0 or 1."""
    for junk in (np.inf, np.nan, 1e20):
        given = [x.copy() for x in operands]
        marks = [np.ones_like(x) for x in operands]
        marks[spoiled][...] = 0
        for place in (0, *rng.integers(operands[spoiled].size, size=2)):
            given[spoiled].flat[place], marks[spoiled].flat[place] = junk, 1
        is_reached = theirs(*(torch.from_numpy(x).double() for x in marks)).numpy() != 0
        clean = theirs(*(torch.from_numpy(x).double() for x in operands)).numpy()
        got = ours(*given)
        assert not is_reached.all()
        tolerance = 2e-4 * np.abs(clean).max()
        np.testing.assert_allclose(got[~is_reached], clean[~is_reached], 0, tolerance)
        if np.isnan(junk):
            assert np.isnan(got[is_reached]).all()


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize(
    ("algorithm", "stride", "groups", "inputs", "outputs"),
    [
        ("winograd", 1, 1, 32, 32),
        ("winograd", 1, 1, 299, 333),  # which a CPU takes in slabs
        ("direct", 1, 1, 32, 32),
        ("direct", 2, 1, 32, 32),
        ("direct", 1, 32, 32, 32),
        ("direct", 2, 32, 32, 32),
    ],
)
def test_convolution(devices, algorithm, stride, groups, inputs, outputs, layout):
    height, width = (13, 14) if inputs == 32 else (4, 7)
    x, w = normal(2, inputs, height, width), normal(outputs, inputs // groups, 3, 3)
    g = normal(2, outputs, -(-height // stride), -(-width // stride))
    options = {"stride": stride, "padding": 1, "groups": groups}
    geometry = {"stride": stride, "padding_begin": 1, "padding_end": 1, "groups": groups}
    order = (0, 2, 3, 1) if layout == "channels_last" else (0, 1, 2, 3)

    def ours(function, *like):
        def call(*arrays):
            tensors = [
                polyop.tensor(a.transpose(order), devices[algorithm], None, layout) for a in arrays
            ]
            y = function(*tensors, *(a.transpose(order).shape for a in like), **geometry)
            return y.numpy().transpose(np.argsort(order))

        return call

    check(ours(polyop.conv_forward), lambda x, w: functional.conv2d(x, w, **options), [x, w], 0)
    check(
        ours(polyop.conv_backward_data, x),
        lambda g, w: grad.conv2d_input(x.shape, w, g, **options),
        [g, w],
        0,
    )
    check(
        ours(polyop.conv_backward_filter, w),
        lambda g, x: grad.conv2d_weight(x, w.shape, g, **options),
        [g, x],
        1,
    )


@pytest.mark.parametrize("direction", ["forward", "backward_data", "backward_filter"])
def test_a_large_filter_is_never_transformed_whole(direction):
    device = polyop.Device("opencl", kernels="cpu", force="conv=winograd")
    x, w = polyop.tensor(normal(1, 512, 6, 6), device), normal(512, 512, 3, 3)
    others = {
        "forward": lambda: [polyop.tensor(w, device)],
        "backward_data": lambda: [polyop.tensor(w, device), x.shape],
        "backward_filter": lambda: [x, w.shape],
    }[direction]()
    getattr(polyop, f"conv_{direction}")(x, *others, padding_begin=1, padding_end=1)
    assert w.nbytes < device.memory_stats().peak_bytes_in_use < 2 * w.nbytes


def test_winograd_is_really_forced(devices):
    x, w = normal(2, 32, 13, 14), normal(32, 32, 3, 3)
    direct, winograd = (
        polyop.conv_forward(polyop.tensor(x, device), polyop.tensor(w, device)).numpy()
        for device in devices.values()
    )
    assert (direct != winograd).mean() > 0.5


def test_large_channels_hide_nothing_beside_them(devices):
    x, w = normal(2, 32, 13, 14), normal(32, 32, 3, 3)
    w[::4] *= 1e6
    w[::4, 5] = 0
    filters, spoiled = polyop.tensor(w, devices["winograd"]), x.copy()
    spoiled[0, 5, 7, 7] = 1e9
    clean, got = (
        polyop.conv_forward(polyop.tensor(a, filters.device), filters).numpy()[:, 1::4]
        for a in (x, spoiled)
    )
    got[0, :, 5:8, 5:8] = clean[0, :, 5:8, 5:8]
    np.testing.assert_allclose(got, clean, 0, 1e-2)


def test_pooling(devices):
    def ours(x):
        return polyop.pool2d_forward(
            polyop.tensor(x, devices["direct"]), "avg", 3, stride=2
        ).numpy()

    check(ours, lambda x: functional.avg_pool2d(x, 3, 2), [normal(2, 3, 21, 40)], 0)
