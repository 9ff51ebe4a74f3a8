"""What exporters spell out in many nodes runs as one kernel."""

from collections import Counter

import numpy as np
import onnx
import polyop
import pytest

from .exports import EXPORTS
from .support import assert_agrees, judge_for, parsed, random_input, sentences


def operations(model):
    return Counter(step.operation for step in model.steps())


def assert_fused(model, operation, count):
    """A fused step may still fall back on its nodes, so the kernels are counted too."""
    assert [step.launches for step in model.steps() if step.operation == operation] == [1] * count


def test_minilm_is_fused(minilm):
    model = polyop.Model(minilm, "opencl", profile=True)
    for _ in range(2):  # the first run also packs the weights
        model.run(sentences([33, 2, 20]))
    assert_fused(model, "Attention", 6)
    assert_fused(model, "LayerNormalization", 13)
    assert not {"Softmax", "Erf", "Gelu"} & set(operations(model))


@pytest.mark.parametrize(
    ("export", "layers"),
    [
        ("transformer.script", 2),
        ("transformer.dynamo", 2),
        ("decoder.script", 1),
        ("decoder.dynamo", 1),
    ],
)
def test_pytorchs_attention_is_fused(export, file, layers):
    model = polyop.Model(file, "opencl", profile=True)
    model.run(random_input(EXPORTS[export].shapes[0]))
    assert_fused(model, "Attention", layers)


@pytest.mark.parametrize(
    ("export", "convolutions"), [("resnet18.script", 20), ("mobilenetv2.script", 52)]
)
def test_convolutions_absorb_what_follows_them(file, convolutions):
    nodes = Counter(node.op_type for node in onnx.load(file).graph.node)
    assert nodes["BatchNormalization"] == convolutions
    steps = operations(polyop.Model(file))
    assert sum(count for name, count in steps.items() if name.startswith("Conv")) == convolutions
    assert not {"BatchNormalization", "Relu", "Clip", "Add"} & set(steps), steps


def test_attention_is_fused_through_a_guard_against_nan():
    """PyTorch's older exporter writes the guard's zero as a vector."""
    data = parsed(
        """guarded (float[1, 4, 9, 16] x) => (float[1, 4, 9, 16] y) {
            keys = Transpose <perm = [0, 1, 3, 2]> (x)
            scores = MatMul(x, keys)
            weights = Softmax(scores)
            is_nan = IsNaN(weights)
            guarded = Where(is_nan, zero, weights)
            y = MatMul(guarded, x)
        }""",
        zero=np.zeros(1, np.float32),
    ).SerializeToString()
    model = polyop.Model(data, "opencl", profile=True)
    assert_agrees(model, judge_for(data), random_input((1, 4, 9, 16)))
    assert_fused(model, "Attention", 1)


@pytest.mark.parametrize(
    ("cube", "is_gelu"),
    [
        ("cube = Pow(x, three)", True),
        ("square = Mul(x, x) cube = Mul(x, square)", True),
        ("cube = Mul(x, x)", False),
        ("cube = Pow(x, one)", False),
    ],
)
def test_gelu_by_tanh_is_one_step(cube, is_gelu):
    constants = {"half": 0.5, "one": 1, "three": 3, "cubic": 0.044715, "root": (2 / np.pi) ** 0.5}
    data = parsed(
        f"""gelu (float[99] x) => (float[99] y) {{
            {cube} small = Mul(cubic, cube) sum = Add(x, small) scaled = Mul(sum, root)
            tangent = Tanh(scaled) gate = Add(tangent, one) halved = Mul(x, half)
            y = Mul(halved, gate)
        }}""",
        **{name: np.array(value, np.float32) for name, value in constants.items()},
    ).SerializeToString()
    model = polyop.Model(data, "vulkan")
    assert_agrees(model, judge_for(data), random_input((99,)), tolerance=1e-6)
    assert (list(operations(model)) == ["Gelu"]) == is_gelu
