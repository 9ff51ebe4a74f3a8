"""Tensors act as NumPy's arrays do: views, operators and given outputs."""

import operator

import numpy as np
import polyop
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="module", params=[("opencl", "cpu"), ("vulkan", "gpu")], ids=lambda p: p[0])
def device(request):
    driver, kernels = request.param
    return polyop.Device(driver, kernels=kernels, guards=True)


def embedded(rng, device, shape, dtype):
    """An array and a tensor that are equal, and the same random view of each."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 1, 2, -1], len(shape)).tolist()
    margins = rng.integers(0, 3, len(shape)).tolist()
    sizes = [
        shape[axis] * abs(step) + margin
        for axis, step, margin in zip(order, steps, margins, strict=True)
    ]
    array = rng.integers(1, 5, sizes).astype(dtype)
    tensor = polyop.tensor(array, device)
    inner = tuple(slice(margin, None) for margin in margins)
    every, back = tuple(slice(None, None, step) for step in steps), np.argsort(order).tolist()
    return array, tensor, array[inner][every].transpose(back), tensor[inner][every].permute(back)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
def test_random_views_compute_and_write_as_arrays_do(device, dtype):
    rng = np.random.default_rng(1)
    for _ in range(60):
        shape = rng.choice([1, 2, 3, 5, 17, 40], rng.integers(1, 4)).tolist()
        whole, tensor, a, x = embedded(rng, device, shape, dtype)
        *_, b, y = embedded(rng, device, shape[rng.integers(len(shape)) :], dtype)
        assert_array_equal((x - y).numpy(), a - b, strict=True)
        assert_array_equal(polyop.where(x < y, x, y).numpy(), np.minimum(a, b))
        assert_array_equal(x.reshape(-1, shape[-1]).numpy(), a.reshape(-1, shape[-1]))
        a *= b
        x *= y
        a += a[::-1]
        x += x[::-1]
        a[..., 1:] = a[..., :-1].copy()
        x[..., 1:] = x[..., :-1]
        a[0] = x[0] = 3
        assert_array_equal(tensor.numpy(), whole)


def test_random_views_multiply(device):
    rng = np.random.default_rng(2)
    for _ in range(80):
        m, n, k = rng.choice([1, 2, 7, 16, 33], 3).tolist()
        batch = rng.choice([1, 2, 3], rng.integers(3)).tolist()
        left = [k] if rng.random() < 0.15 else [*batch, m, k]
        right = [k] if rng.random() < 0.15 and left != [k] else [*batch[rng.integers(3) :], k, n]
        (*_, a, x), (*_, b, y) = (embedded(rng, device, it, "float32") for it in (left, right))
        whole, tensor, c, z = embedded(rng, device, (a @ b).shape, "float32")
        c[...] = a @ b
        assert polyop.matmul(x, y, out=z) is z
        assert_array_equal(tensor.numpy(), whole)


def test_overlap_and_reshaping_are_decided_exactly():
    rng = np.random.default_rng(3)
    array = np.zeros((6, 8), np.float32)
    tensor = polyop.tensor(array)
    for _ in range(200):
        keys = [
            tuple(
                slice(start, start + step + 1, step)
                for start, step in rng.integers((0, 1), (3, 4), (2, 2))
            )
            for _ in range(2)
        ]
        a, b, one = tensor[keys[0]], tensor[keys[1]].T, tensor[:2, :2].to_device(None)
        try:
            polyop.add_backward(one, one, one, out={"grad_a": a, "grad_b": b})
            is_refused = False
        except polyop.InvalidArgumentError as error:
            is_refused = "overlaps" in str(error)
        assert is_refused == np.shares_memory(array[keys[0]], array[keys[1]])
    for key in (np.s_[:, ::2], np.s_[::-1, ::-1], np.s_[:, :4], np.s_[::2], np.s_[1:4]):
        for shape in ((-1,), (3, -1), (3, 2, -1), (-1, 1, 2)):
            array[...] = tensor[...] = 0
            array[key].reshape(shape)[...] = tensor[key].reshape(shape)[...] = 1
            assert_array_equal(tensor.numpy(), array)


def test_indexing():
    array = np.arange(24).reshape(2, 3, 4)
    x = polyop.tensor(array)
    for key in (
        1,
        -1,
        (0, 1, 2),
        np.s_[..., None, ::-3],
        np.s_[:, 5:],
        np.s_[None, :, np.int8(1)],
        (),
    ):
        assert_array_equal(x[key].numpy(), array[key], strict=True)
    assert [row.shape for row in x] == [(3, 4)] * 2 and 23 in x and 24 not in x
    assert (x.T.strides, x.mT.shape, x[1].offset, x.T.is_dense) == (
        (1, 4, 12),
        (2, 4, 3),
        12,
        False,
    )
    assert [part.numpy().tolist() for part in x[0, 0].split(3)] == [[0, 1, 2], [3]]
    assert_array_equal(
        x[:, :1].expand(5, 2, 3, 4).numpy(), np.broadcast_to(array[:, :1], (5, 2, 3, 4))
    )
    for key, error in (
        (2, IndexError),
        ((0,) * 4, IndexError),
        ((..., ...), IndexError),
        ([0], TypeError),
        (True, TypeError),
        (x > 1, TypeError),
    ):
        with pytest.raises(error):
            x[key]
    with pytest.raises(ValueError, match="repeats"):
        x[:1].expand(2, 3, 4)[...] = 0
    with pytest.raises(ValueError, match="must broadcast"):
        x[0] = [1, 2]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "mod", "pow", "lt", "ge", "ne"])
def test_types_are_promoted_as_in_pytorch(name):
    function = getattr(operator, name)
    ours = [
        polyop.tensor([1, 2, 5], dtype=it)
        for it in ("uint8", "int8", "float16", "bfloat16", "float32")
    ]
    for x in ours:
        for y in (*ours, 3, 2.5, polyop.tensor(2), polyop.tensor(2.5)):
            for pair in ((x, y), (y, x)):
                theirs = function(
                    *(torch.from_dlpack(it) if isinstance(it, polyop.Tensor) else it for it in pair)
                )
                torch.testing.assert_close(torch.from_dlpack(function(*pair)), theirs)


def test_numbers_at_the_edges():
    small, byte = polyop.tensor([2.0**-10], dtype="float16"), polyop.tensor([200], dtype="uint8")
    assert ((small * 2**20).item(), (byte / 400).item()) == (1024, 0.5)
    assert (
        (byte > -1).item()
        and (byte < 200.5).item()
        and not (polyop.tensor(2**53 + 1) <= 2**53).item()
    )
    assert np.signbit((-polyop.tensor(0.0)).item()) and abs(polyop.tensor(-3)).item() == 3
    assert ((~byte).item(), (~(byte > 0)).item(), (byte & 15 | 1).item()) == (55, False, 9)
    with pytest.raises(OverflowError):
        byte + 300
    with pytest.raises(TypeError, match="in place"):
        byte += 0.5
    with pytest.raises(TypeError, match="unsupported operand"):
        byte + "1"


@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_reductions(dtype):
    array = np.random.default_rng(4).integers(0, 100, (3, 5, 7)).astype(dtype)
    x = polyop.tensor(array)
    for axis in (None, 1, (0, -1), ()):
        for name in ("sum", "mean", "max"):
            for keepdims in (False, True):
                got, expected = (
                    getattr(it, name)(axis, keepdims=keepdims) for it in (x.T, array.T)
                )
                assert got.shape == expected.shape
                assert_allclose(got.numpy().astype(float), expected.astype(float), 1e-6)
    assert_array_equal(x.numpy(), array)
    assert polyop.tensor([2**62, 1, 1]).sum().item() == 2**62 + 2 and x[:0].sum().item() == 0


def test_a_loop_with_given_outputs_allocates_nothing():
    device = polyop.Device("vulkan")
    x, cache = (
        polyop.tensor(np.ones((2, 4), np.float32), device),
        polyop.fill(device, shape=(2, 3, 4)),
    )
    y = x.to_device(device)
    before = device.memory_stats()
    for step in range(3):
        y += x
        polyop.relu_forward(y, out=x)
        polyop.add(x, y, out=cache[:, step])
    assert device.memory_stats().peak_bytes_in_use == before.bytes_in_use
    assert cache[0, :, 0].numpy().tolist() == [4, 8, 16]
    with pytest.raises(TypeError, match="add: out"):
        polyop.add(x, y, out=np.zeros((2, 4)))
    with pytest.raises(ValueError, match="'grad_b'"):
        polyop.add_backward(x, x, x, skip="grad_b", out={"grad_b": y})


def test_numpy_functions_give_arrays():
    x = polyop.tensor([1.0, -2.0])
    assert (np.sum(x, where=[True, False]), np.max(x, initial=5), f"{np.mean(x):.1f}") == (
        1,
        5,
        "-0.5",
    )
    assert np.concatenate([x, x]).tolist() == [1, -2, 1, -2]


def test_assignment_cures_a_spoilt_output():
    x = polyop.tensor([1.0, 2.0])
    with pytest.raises(ValueError, match="is 2"):
        polyop.gather(x, polyop.tensor([0, 2]), out=x)
    x[...] = [[3, 4]]
    assert x.numpy().tolist() == [3, 4]


def test_a_norm_on_part_of_a_buffer_follows_writes_to_that_part():
    buffer, ones = polyop.fill_normal(shape=(2, 4, 3), seed=1), polyop.fill(shape=3, value=1)
    x, given = buffer[0], {"axis": 1, "scale": ones, "mean": ones, "variance": ones}
    for part in (0, 1):
        polyop.batch_norm_forward(x, is_train=False, **given)
        buffer[part] *= 2
        polyop.batch_norm_forward(x, is_train=True, **given)
        if part == 0:
            assert (
                abs(polyop.batch_norm_backward(ones.expand(4, 3), x, **given).grad_in).max() < 1e-5
            )
    with pytest.raises(ValueError, match="two different"):
        polyop.batch_norm_backward(x, x, **given)
