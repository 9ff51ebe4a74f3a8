"""polyop aligns corners, and its grids are [N,H,W,2] in either layout."""

import pytest
from torch.nn import functional as fn

from .case import judged, sum_size


@judged
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_grid_sample(case, mode):
    case.either_layout()
    x = case.normal([case.batch(), case.length(), *case.integers(1, 9, 2)])
    # Multiples of 1/64 become pixel positions without rounding, so that both take the same pixels
    # on a border between two. Some lie outside the image.
    grid = case.operand(case.labels([len(x), *case.integers(1, 9, 2), 2], 97, -96) / 64)
    stored_grid = case.upload(grid, as_is=True)
    y = fn.grid_sample(x, grid, mode, padding_mode="zeros", align_corners=True)
    case.expect(case.ops.grid_sample(x, stored_grid, mode), y, None if mode == "nearest" else 1)
    grad_x, grad_grid = case.ops.grid_sample_backward(case.backward(y), x, stored_grid, mode)
    case.expect(grad_x, x.grad, 1 + sum_size(y.shape[2:].numel() / x.shape[2:].numel()))
    case.expect(grad_grid, grid.grad, sum_size(x.shape[1]) * max(x.shape[2:]), as_is=True)


@judged
@pytest.mark.filterwarnings("ignore:.*unit-size grids")
def test_affine_grid(case):
    theta = case.normal([case.integer(1, 4), 2, 3])
    shape = [len(theta), 3, case.length(), case.length()]
    y = fn.affine_grid(theta, shape, align_corners=True)
    case.either_layout()
    output = case.ops.affine_grid(
        case.upload(theta, as_is=True), case.stored(shape), layout=case.layout
    )
    case.expect(output, y, as_is=True)
    grad_theta = case.ops.affine_grid_backward(case.upload(case.backward(y), as_is=True))
    case.expect(grad_theta, theta.grad, sum_size(*shape[2:]), as_is=True)


@judged
def test_pixel_shuffle(case):
    case.either_layout()
    factor = case.integer(1, 4)
    x = case.normal([case.integer(1, 3), factor**2 * case.integer(1, 5), *case.integers(1, 9, 2)])
    y = fn.pixel_shuffle(x, factor)
    case.expect(case.ops.pixel_shuffle(x, factor), y, size=None)
    case.expect(case.ops.pixel_shuffle_backward(case.backward(y), factor), x.grad, size=None)


@judged
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(case, mode):
    case.either_layout()
    rank = 2 if mode == "cubic" else case.integer(1, 3)
    sides, sizes = ([*case.integers(1, 6, rank - 1), case.length()] for _ in range(2))
    x = case.normal([case.integer(1, 2), case.choice(1, 3, 19), *sides])
    if mode == "nearest":
        # PyTorch places its samples in float32, so these are scales that it cannot round.
        sizes = [side * case.choice(1, 2, 4) for side in sides]
        want = fn.interpolate(x, sizes)
        options = {"coordinates": "asymmetric", "rounding": "down"}
    else:
        name = "bicubic" if mode == "cubic" else ("linear", "bilinear", "trilinear")[rank - 1]
        aligned = case.flag()
        # PyTorch's antialiasing is Pillow's. It leaves a width of 1 unfiltered down its rows.
        smooth = rank == 2 and not aligned and sizes[-1] > 1 and case.flag()
        want = fn.interpolate(x, sizes, mode=name, align_corners=aligned, antialias=smooth)
        options = {"coordinates": "align_corners" if aligned else "half_pixel"}
        if smooth:
            options |= {"antialias": True, "exclude_outside": True, "cubic_coefficient": -0.5}
    got = case.ops.resize(x, case.stored(want.shape), mode=mode, **options)
    case.expect(got, want, size=None if mode == "nearest" else 1)
