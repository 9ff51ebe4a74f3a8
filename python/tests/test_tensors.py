"""Arrays on their way to a device and back."""

import copy
import inspect
import typing

import numpy as np
import polyop
import pytest
import torch

TYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64", "bool"]
FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: a[::-1, :, ::2],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "broadcast, read-only": lambda a: np.broadcast_to(a[0], (3, 3, 4)),
    "unaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1),
    "nothing masked": np.ma.array,
    "empty": lambda a: a[:, :0],
    "0-d": lambda a: a[1, 1, 1, ...],
    "scalar": lambda a: a[1, 1, 1],
}


@pytest.mark.parametrize("driver", ["opencl", "vulkan"])
@pytest.mark.parametrize("form", FORMS)
def test_round_trip(driver, form):
    for name in TYPES:
        array = FORMS[form](np.arange(24).reshape(2, 3, 4).astype(name))
        tensor = polyop.tensor(array, driver)
        assert (tensor.shape, tensor.dtype, tensor.nbytes) == (array.shape, name, array.nbytes)
        assert tensor.dtype == np.dtype(name).type
        np.testing.assert_array_equal(tensor.numpy(), array.astype(name), strict=True)


def test_python_numbers():
    assert [polyop.tensor(x).dtype for x in (1.5, [1], [True])] == ["float32", "int64", "bool"]
    assert polyop.tensor(0.1, dtype="float64").item() == 0.1
    assert polyop.tensor([1, 2**64 - 1]).numpy().tolist() == [1, 2**64 - 1]


def test_as_python_numbers():
    zero, three, pair = polyop.tensor([0.0]), polyop.tensor(3), polyop.tensor([[1], [2]])
    assert (bool(zero), bool(three), int(three), float(three), len(pair)) == (False, True, 3, 3, 2)
    with pytest.raises(ValueError, match="one element"):
        bool(pair)
    with pytest.raises(TypeError, match="no dimensions"):
        len(three)
    assert polyop.tensor([three, three]).numpy().tolist() == [3, 3]


def test_reshape_takes_a_shape_as_numpy_does():
    tensor = polyop.tensor(np.arange(6))
    assert tensor.reshape(2, -1).shape == tensor.reshape((2, 3)).shape == (2, 3)
    assert tensor.reshape(1, 2, 3, layout="channels_last").layout == "channels_last"
    with pytest.raises(TypeError, match="reshape: shape"):
        tensor.reshape((2,), 3)


def test_annotations_can_be_evaluated():
    functions = [*vars(polyop).values(), *vars(polyop.Tensor).values(), polyop.Device.__init__]
    for function in filter(inspect.isfunction, functions):
        assert "return" in typing.get_type_hints(function)


@pytest.mark.parametrize(
    ("data", "dtype", "error"),
    [
        (np.ones(2, complex), None, polyop.TypeMismatchError),
        (np.ones(2, complex), "float32", polyop.TypeMismatchError),
        (np.ones(2), "float8", polyop.TypeMismatchError),
        (["a"], None, TypeError),
        (None, None, TypeError),
        ([300], "int8", OverflowError),
        ([-1, 2**63], None, OverflowError),
        (np.array([np.nan]), "int32", OverflowError),
        (np.ma.array([1, 2], mask=[0, 1]), None, polyop.InvalidArgumentError),
        (np.ones((1,) * 9), None, polyop.InvalidArgumentError),
        (np.broadcast_to(1, 2**40), None, polyop.InvalidArgumentError),
    ],
)
def test_refused(data, dtype, error):
    with pytest.raises(error, match=r"^tensor: "):
        polyop.tensor(data, dtype=dtype)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int64, torch.bool])
def test_dlpack_both_ways(dtype):
    source = torch.arange(24).reshape(4, 6).to(dtype).T[1:, ::2]
    back = torch.from_dlpack(polyop.tensor(source))
    assert back.dtype == dtype
    assert torch.equal(back, source)


def test_bfloat16_is_rounded_once():
    values = np.random.default_rng(0).integers(0, 2**32, 10_000, np.uint32).view(np.float32)
    expected = torch.from_numpy(values).bfloat16().float().numpy()
    np.testing.assert_array_equal(np.asarray(polyop.tensor(values, dtype="bfloat16")), expected)
    tie = 1 + 2**-8
    near = polyop.tensor([tie - 2**-40, tie, tie + 2**-40], dtype="bfloat16")
    assert near.numpy().tolist() == [1, 1, 1 + 2**-7]


def test_a_weight_may_be_packed():
    x, weight = np.ones((8, 64), np.float32), np.full((256, 64), 2, np.float32)
    with polyop.Device("opencl") as device:
        x, weight = polyop.tensor(x, device), polyop.tensor(weight, device)
        weight.allow_packing()
        before = device.memory_stats().bytes_in_use
        for _ in range(3):
            assert (polyop.linear_forward(x, weight).numpy() == 128).all()
        assert device.memory_stats().bytes_in_use >= before + weight.nbytes


def test_views_share_and_copies_do_not():
    tensor = polyop.tensor(np.zeros((1, 2, 2), np.float32), "vulkan", layout="channels_last")
    view, copied, moved = tensor.reshape(-1), copy.deepcopy(tensor), tensor.to_device("opencl")
    view.write([1, 2, 3, 4])
    assert tensor.numpy().tolist() == [[[1, 2], [3, 4]]]
    assert not copied.numpy().any()
    moved.write(tensor)
    assert (moved.numpy().sum(), moved.layout) == (10, "channels_last")
    with pytest.raises(polyop.DimensionsMismatchError):
        tensor.write([1, 2, 3, 4])
