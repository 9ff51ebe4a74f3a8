"""The cases of every family but the contractions, on 16M elements. A new case is a line here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polyop
import torch
from torch.nn import functional as fn

from bench.operation import Dims, Draw, Layout, Operation, Tensors
from bench.streams import Backward, Forward, Function, OptimizerStep, Random

Cases = Iterator[tuple[str, Operation]]
Operands = Callable[[Draw], Tensors]

ROWS, COLUMNS = 16384, 1024
MATRIX = (ROWS, COLUMNS)
BATCH, CHANNELS, SIZE = 64, 64, 64
IMAGES = (BATCH, CHANNELS, SIZE, SIZE)


def normals(*shapes: Dims) -> Operands:
    return lambda draw: [draw.normal(shape) for shape in shapes]


def scores_and_labels(draw: Draw) -> Tensors:
    return draw.normal(MATRIX), draw.labels((ROWS,), COLUMNS)


def both(name: str, forward: Forward, shape: Dims, backward: Function, **how: Any) -> Cases:
    """`shape` is the output's."""
    yield f"{name} forward", forward
    yield f"{name} backward", Backward(forward, shape, backward, **how)


def by_name(
    name: str, operands: Operands, in_torch: Function, shape: Dims, /, **options: Any
) -> Cases:
    """For the functions NAME_forward and NAME_backward, which take the same options."""
    forward, backward = (
        partial(getattr(polyop, f"{name}_{direction}"), **options)
        for direction in ("forward", "backward")
    )
    return both(name, Forward(operands, in_torch, forward), shape, backward)


def activations() -> Cases:
    x = normals(MATRIX)
    plain = {
        "relu": fn.relu,
        "leaky_relu": fn.leaky_relu,
        "hard_tanh": fn.hardtanh,
        "hard_swish": fn.hardswish,
        "sigmoid": torch.sigmoid,
        "log_sigmoid": fn.logsigmoid,
        "tanh": torch.tanh,
        "elu": fn.elu,
        "gelu": fn.gelu,
        "swish": fn.silu,
        "erf": torch.erf,
    }
    for name, in_torch in plain.items():
        yield from by_name(name, x, in_torch, MATRIX)
    softplus = Forward(x, fn.softplus, polyop.softplus_forward)
    yield from both("softplus", softplus, MATRIX, lambda g, x: polyop.softplus_backward(g, input=x))
    prelu = Forward(normals(IMAGES, (CHANNELS,)), fn.prelu, polyop.prelu_forward_explicit)
    yield from both("prelu", prelu, IMAGES, polyop.prelu_backward_explicit, wanted=(1, 0))


def losses() -> Cases:
    def probabilities(draw: Draw) -> Tensors:
        return draw.uniform(MATRIX), draw.uniform(MATRIX)

    def signed(draw: Draw) -> Tensors:
        return draw.normal(MATRIX), draw.signs(MATRIX)

    def log_probabilities(draw: Draw) -> Tensors:
        return draw.uniform(MATRIX, -5, -1), draw.uniform(MATRIX)

    pair = normals(MATRIX, MATRIX)
    yield from by_name("l1_loss", pair, fn.l1_loss, ())
    yield from by_name("mse_loss", pair, fn.mse_loss, ())
    yield from by_name("smooth_l1_loss", pair, fn.smooth_l1_loss, ())
    yield from by_name("log_loss", probabilities, fn.binary_cross_entropy, (), epsilon=0)
    kl_div = partial(fn.kl_div, reduction="sum")
    yield from by_name("kldiv_loss", log_probabilities, kl_div, (), reduction="sum")
    yield from by_name("soft_margin_loss", signed, fn.soft_margin_loss, ())
    yield from by_name("softmax_cross_entropy", scores_and_labels, fn.cross_entropy, ())


def norms() -> Cases:
    affine = normals(IMAGES, (CHANNELS,), (CHANNELS,))
    all_three = (1, 2, 0)

    def channel_norms(layout: Layout) -> Cases:
        axis = 1 if layout is Layout.CHANNELS_FIRST else 3
        batch_norm = Forward(
            affine,
            lambda x, scale, bias: fn.batch_norm(x, None, None, scale, bias, training=True),
            lambda x, scale, bias: polyop.batch_norm_forward(x, axis, scale, bias, is_train=True)[
                0
            ],
            layout,
        )
        yield from both(
            f"batch_norm {layout.value}",
            batch_norm,
            IMAGES,
            lambda g, x, scale, _: polyop.batch_norm_backward_explicit(g, x, axis, scale),
            wanted=all_three,
        )
        group_norm = Forward(
            affine,
            lambda x, scale, bias: fn.group_norm(x, 8, scale, bias),
            lambda x, w, b: polyop.group_norm_forward(x, axis, scale=w, bias=b, groups=8).output,
            layout,
        )
        yield from both(
            f"group_norm {layout.value}",
            group_norm,
            IMAGES,
            lambda g, x, w, _: polyop.group_norm_backward_explicit(g, x, 8, axis, scale=w),
            wanted=all_three,
        )

    for layout in Layout:
        yield from channel_norms(layout)
    instance_norm = Forward(
        affine,
        lambda x, scale, bias: fn.instance_norm(x, weight=scale, bias=bias),
        lambda x, scale, bias: polyop.instance_norm_forward(x, 1, scale, bias),
    )
    yield from both(
        "instance_norm",
        instance_norm,
        IMAGES,
        lambda g, x, scale, bias: polyop.instance_norm_backward(g, x, None, scale, bias, 1),
        wanted=all_three,
    )
    layer_norm = Forward(
        normals(MATRIX, (COLUMNS,), (COLUMNS,)),
        lambda x, scale, bias: fn.layer_norm(x, (COLUMNS,), scale, bias),
        lambda x, scale, bias: polyop.layer_norm_forward(x, scale, bias, begin_norm_axis=1).output,
    )
    yield from both(
        "layer_norm",
        layer_norm,
        MATRIX,
        lambda g, x, scale, bias: polyop.layer_norm_backward(g, x, None, scale, bias, 1),
        wanted=all_three,
    )
    rms_norm = Forward(
        normals(MATRIX, (COLUMNS,)),
        lambda x, scale: fn.rms_norm(x, (COLUMNS,), scale, 1e-5),
        lambda x, scale: polyop.rms_norm_forward(x, scale, 1e-5, 1),
    )
    yield "rms_norm forward", rms_norm
    yield from by_name("lp_norm", normals(MATRIX), fn.normalize, MATRIX, axis=1)
    lrn = partial(fn.local_response_norm, size=5, alpha=0.5)
    yield from by_name("lrn_norm", normals(IMAGES), lrn, IMAGES, radius=2, alpha=0.1)


def softmaxes() -> Cases:
    def along(name: str, label: str, shape: Dims) -> Cases:
        forward = partial(getattr(polyop, f"{name}_forward"), axis=1)
        return both(
            f"{name} {label}",
            Forward(normals(shape), partial(getattr(fn, name), dim=1), forward),
            shape,
            partial(getattr(polyop, f"{name}_backward"), axis=1),
            saved=lambda x: [forward(x)],
        )

    yield from along("softmax", "rows", MATRIX)
    yield from along("softmax", "channels", IMAGES)
    yield from along("log_softmax", "rows", MATRIX)


def poolings() -> Cases:
    def pooling(name: str, in_torch: Function, size: int, layout: Layout, **options: Any) -> Cases:
        return both(
            f"{name} {layout.value}",
            Forward(normals(IMAGES), in_torch, partial(polyop.pool2d_forward, **options), layout),
            (BATCH, CHANNELS, size, size),
            partial(polyop.pool2d_backward, **options),
            unread=(0,) if options["mode"] == "avg" else (),
        )

    largest = partial(fn.max_pool2d, kernel_size=3, stride=2, padding=1)
    average = partial(fn.avg_pool2d, kernel_size=2)
    overall = partial(fn.adaptive_avg_pool2d, output_size=1)
    half = SIZE // 2
    for at in Layout:
        yield from pooling("max 3x3/2", largest, half, at, mode="max", ksize=3, stride=2, padding=1)
        yield from pooling("avg 2x2/2", average, half, at, mode="avg", ksize=2, stride=2)
        yield from pooling("avg global", overall, 1, at, mode="avg", ksize=1, adaptive=True)


def optimizers() -> Cases:
    optim = torch.optim
    heavy = {"momentum": 0.9}
    for step in (
        OptimizerStep(MATRIX, "sgd", optim.SGD),
        OptimizerStep(MATRIX, "momentum", partial(optim.SGD, **heavy), heavy),
        OptimizerStep(MATRIX, "adagrad", partial(optim.Adagrad, eps=1e-30)),
        OptimizerStep(MATRIX, "adadelta", optim.Adadelta),
        OptimizerStep(MATRIX, "rmsprop", partial(optim.RMSprop, **heavy), heavy),
        OptimizerStep(MATRIX, "adam", optim.Adam),
        OptimizerStep(MATRIX, "adamax", optim.Adamax),
        OptimizerStep(MATRIX, "adamw", optim.AdamW),
    ):
        yield f"{step.kind} step", step


def arithmetic() -> Cases:
    def positive(draw: Draw) -> Tensors:
        return [draw.uniform(MATRIX)]

    pair = normals(MATRIX, MATRIX)
    yield "add forward", Forward(pair, torch.add, polyop.add)
    yield "add broadcast forward", Forward(normals(MATRIX, (COLUMNS,)), torch.add, polyop.add)
    mul = Forward(pair, torch.mul, polyop.mul)
    yield from both("mul", mul, MATRIX, polyop.mul_backward, wanted=(0, 1))
    for name in ("exp", "log", "sin"):
        unary: dict[str, Any] = {"function": name}
        forward = Forward(positive, getattr(torch, name), partial(polyop.unary, **unary))
        yield from both(name, forward, MATRIX, partial(polyop.unary_backward, **unary))


def reductions() -> Cases:
    x = normals(MATRIX)
    yield "sum all forward", Forward(lambda draw: [draw.uniform(MATRIX)], torch.sum, polyop.sum)
    for label, axis in (("rows", 1), ("columns", 0)):
        total = Forward(x, partial(torch.sum, dim=axis), partial(polyop.sum, axes=axis))
        backward = partial(polyop.sum_backward, axes=axis)
        yield from both(f"sum {label}", total, (MATRIX[1 - axis],), backward, unread=(0,))
    largest = Forward(x, partial(torch.amax, dim=1), partial(polyop.max, axes=1))
    yield from both("max rows", largest, (ROWS,), partial(polyop.max_backward, axes=1))
    argmax = Forward(x, partial(torch.argmax, dim=1), partial(polyop.argmax, axis=1))
    yield "argmax rows forward", argmax
    cosine = Forward(normals(MATRIX, MATRIX), fn.cosine_similarity, polyop.cosine_similarity)
    backward_cosine = polyop.cosine_similarity_backward
    yield from both("cosine_similarity", cosine, (ROWS,), backward_cosine, wanted=(0, 1))
    accuracy = Forward(
        scores_and_labels,
        lambda scores, labels: (scores.argmax(1) == labels).float().mean().reshape(1),
        lambda scores, labels: polyop.accuracy(scores, labels).output,
    )
    yield "accuracy forward", accuracy


def movement() -> Cases:
    images, last = normals(IMAGES), (0, 2, 3, 1)
    permute = Forward(
        images, lambda x: x.permute(last).contiguous(), lambda x: polyop.permute(x, last)
    )
    yield "permute forward", permute
    halves = normals((ROWS, COLUMNS // 2), (ROWS, COLUMNS // 2))
    concat = Forward(halves, lambda *x: torch.cat(x, 1), lambda *x: polyop.concat(x, 1))
    yield "concat forward", concat
    pad = Forward(images, lambda x: fn.pad(x, [1] * 4), lambda x: polyop.pad(x, [0] * 4 + [1] * 4))
    yield "pad forward", pad
    yield "cast forward", Forward(images, torch.Tensor.half, lambda x: polyop.cast(x, "float16"))
    shuffle = Forward(
        images, lambda x: fn.pixel_shuffle(x, 2), lambda x: polyop.pixel_shuffle(x, 2)
    )
    shuffled = (BATCH, CHANNELS // 4, 2 * SIZE, 2 * SIZE)
    yield from both(
        "pixel_shuffle",
        shuffle,
        shuffled,
        lambda g, _: polyop.pixel_shuffle_backward(g, 2),
        unread=(0,),
    )
    embedding = Forward(
        lambda draw: (draw.labels((ROWS,), ROWS), draw.normal(MATRIX)),
        fn.embedding,
        polyop.embedding_forward,
    )
    backward = polyop.embedding_backward_explicit
    yield from both("embedding", embedding, MATRIX, backward, wanted=(1,), unread=(1,))


def dropouts() -> Cases:
    forward = partial(polyop.dropout_forward, rate=0.5, is_train=True)
    for name, case in both(
        "dropout",
        Forward(normals(MATRIX), fn.dropout, lambda x: forward(x).output),
        MATRIX,
        lambda g, mask: polyop.dropout_backward(g, 0.5, mask=mask),
        saved=lambda x: [forward(x).mask],
        unread=(0,),
    ):
        yield name, Random(case)


def sampling() -> Cases:
    def images_and_grid(draw: Draw) -> Tensors:
        """Each image is turned and scaled a little, as by a spatial transformer."""
        theta = torch.eye(2, 3) + 0.1 * draw.normal((BATCH, 2, 3))
        grid = fn.affine_grid(theta, list(IMAGES), align_corners=True)
        return draw.normal(IMAGES), grid

    sample = Forward(
        images_and_grid,
        partial(fn.grid_sample, align_corners=True),
        partial(polyop.grid_sample, mode="bilinear"),
    )
    backward = partial(polyop.grid_sample_backward, mode="bilinear", skip=("grad_grid",))
    yield from both("grid_sample", sample, IMAGES, lambda *x: backward(*x).grad_x, unread=(0,))


def ctc() -> Cases:
    frames, batch, classes, longest = 256, 64, 1024, 32

    def operands(draw: Draw) -> Tensors:
        lengths = torch.full((batch,), frames), torch.full((batch,), longest)
        labels = 1 + draw.labels((batch, longest), classes - 1)
        return draw.normal((frames, batch, classes)), labels, *lengths

    forward = Forward(
        operands,
        lambda logits, *rest: fn.ctc_loss(logits.log_softmax(2), *rest),
        lambda *x: polyop.softmax_ctc_loss_forward(*x).loss,
    )
    backward = Backward(
        forward,
        (),
        polyop.softmax_ctc_loss_backward,
        saved=lambda *x: [*x, 0, "mean", polyop.softmax_ctc_loss_forward(*x).log_alphas],
    )
    backward.tolerance = 0.01  # both sides round logarithms of about 1700: see ctc.h
    yield "softmax_ctc_loss forward", forward
    yield "softmax_ctc_loss backward", backward


FAMILIES: dict[str, Callable[[], Cases]] = {
    "activation": activations,
    "loss": losses,
    "norm": norms,
    "softmax": softmaxes,
    "pooling": poolings,
    "optimizer": optimizers,
    "arithmetic": arithmetic,
    "reduction": reductions,
    "movement": movement,
    "dropout": dropouts,
    "sampling": sampling,
    "ctc": ctc,
}
