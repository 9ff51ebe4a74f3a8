"""One entry of PyTorch's op_db, on a device beside the CPU."""

import copy
import functools
import itertools
import re
import warnings

import torch
from polyop.torch.cpu import FallbackError
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

# Their values are drawn or undefined, so only their shapes and types can be compared.
UNCOMPARABLE = re.compile(
    r"(new_)?empty.*|rand.*|bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal.*"
    r"|uniform|..._lowrank|resize.*|nn\.functional\.(.*dropout.*|rrelu|fractional_max_pool.d)"
)


def name_of(entry):
    return f"{entry.name}.{entry.variant_test_name}".rstrip(".")


ENTRIES = {name_of(entry): entry for entry in op_db}


def moved(value, device):
    """A view stays that view of its whole storage."""
    if isinstance(value, str | torch.device) and str(value) == "cpu":
        return device
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided:
        raise FallbackError("it is sparse")
    storage = value.untyped_storage().to(device=torch.device(device))
    own = torch.empty(0, dtype=value.dtype, device=device)
    own.set_(storage.clone(), value.storage_offset(), value.shape, value.stride())
    return own.requires_grad_(value.requires_grad)


def results_of(entry, sample, device):
    """Its outputs, and then the gradients of a weighted sum of them."""
    operands = sample.input, sample.args, sample.kwargs
    first, others, keywords = pytree.tree_map(lambda it: moved(it, device), operands)
    if entry.name == "tensor_split":  # whose indices must be on the CPU
        others = sample.args
    outputs = entry(first, *others, **keywords)
    inputs = [it for it in pytree.tree_leaves((first, others, keywords)) if needs_gradient(it)]
    learnt = [
        it
        for it in pytree.tree_leaves(sample.output_process_fn_grad(outputs))
        if needs_gradient(it)
    ]
    gradients = ()
    if inputs and learnt:
        draw = torch.Generator().manual_seed(0)
        weights = [weight_for(it, draw) for it in learnt]
        gradients = torch.autograd.grad(learnt, inputs, weights, allow_unused=True)
    return pytree.tree_leaves((outputs, gradients))


def weight_for(output, draw):
    dtype = torch.complex64 if output.is_complex() else torch.float32
    return torch.randn(output.shape, generator=draw, dtype=dtype).to(output.device, output.dtype)


def needs_gradient(value):
    return isinstance(value, torch.Tensor) and value.requires_grad


def drops_out(sample):
    positional = sample.args[9:10] if len(sample.args) > 11 else ()
    return any((sample.kwargs.get("dropout_p"), *positional))


def largest_error(values, exact):
    return (values.double() - exact).nan_to_num(0, 0, 0).abs().max()


def pairs(values):
    return torch.view_as_real(values.resolve_conj())


def assert_close(ours, theirs, exact, tolerance):
    """Within the tolerance of the CPU's, or no more than 4 times as far from float64's as that is.
    `exact` gives float64's."""
    if theirs.is_complex() and ours.dtype == theirs.dtype:
        assert_close(pairs(ours), pairs(theirs), lambda: pairs(exact()), tolerance)
        return
    if not theirs.is_floating_point():
        torch.testing.assert_close(ours, theirs, equal_nan=True)
        return
    size = max(float(theirs.detach().nan_to_num(0, 0, 0).abs().max()) if theirs.numel() else 0, 1)
    try:
        limits = {"rtol": 10 * tolerance, "atol": tolerance * min(size, 100)}
        torch.testing.assert_close(ours, theirs, equal_nan=True, **limits)
    except AssertionError:
        is_alike = ours.shape == theirs.shape and ours.dtype == theirs.dtype
        if not is_alike or not torch.equal(ours.isfinite(), theirs.isfinite()):
            raise
        if largest_error(ours, exact()) > 4 * largest_error(theirs, exact()):
            raise


def assert_same(entry, sample, got, expected, tolerance):
    has_values = not (UNCOMPARABLE.fullmatch(name_of(entry)) or drops_out(sample))
    for place, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs or (ours != ours and theirs != theirs), f"{ours} is not {theirs}"
        elif has_values:
            exact = functools.partial(in_float64, entry, sample, place)
            assert_close(ours.cpu(), theirs, exact, tolerance)
        else:
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)


def in_float64(entry, sample, place):
    def widen(value):
        if not isinstance(value, torch.Tensor) or not (
            value.is_floating_point() or value.is_complex()
        ):
            return value
        wide = value.detach().to(torch.promote_types(value.dtype, torch.float64))
        return wide.requires_grad_(value.requires_grad)

    wide = copy.copy(sample)
    wide.input, wide.args, wide.kwargs = pytree.tree_map(
        widen, (sample.input, sample.args, sample.kwargs)
    )
    return results_of(entry, wide, "cpu")[place]


def judge(name, device, dtype=torch.float32, most=None, tolerance=1e-5):
    """Raises FallbackError if a sample needs the CPU, after all the others have agreed. Returns how
    many there were: none if PyTorch itself does not run it in that type on the CPU."""
    entry = ENTRIES[name]
    if dtype not in entry.supported_dtypes("cpu") or name.startswith("jiterator"):
        return 0
    learns = entry.supports_autograd and dtype in entry.supported_backward_dtypes("cpu")
    samples = list(entry.sample_inputs("cpu", dtype, requires_grad=learns))
    step = 1 if most is None else -(-len(samples) // most) or 1
    fallback, count = None, 0
    for sample in itertools.islice(samples, 0, None, step):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = results_of(entry, sample, "cpu")
            try:
                got = results_of(entry, sample, device)
            except FallbackError as error:
                fallback = error
                continue
        try:
            assert_same(entry, sample, got, expected, tolerance)
        except AssertionError as error:
            raise AssertionError(f"{name}, {sample.summary()}: {error}") from None
        count += 1
    if fallback:
        raise fallback
    return count
