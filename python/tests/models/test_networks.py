"""Whole networks give ONNX Runtime's results, and are fused."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import polyop
import pytest

from bench import pretrained

from .exports import EXPORTS

TOLERANCE = 1e-4  # of an output's largest element


def judge_for(file):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more would spin on the cores that the drivers need
    options.log_severity_level = 3  # it warns of the shapes that exporters declare wrongly
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def assert_agrees(model, judge, feed, tolerance=TOLERANCE):
    outputs = model.run(feed)
    assert list(outputs) == [port.name for port in judge.get_outputs()]
    for output, expected in zip(outputs.values(), judge.run(None, feed), strict=True):
        assert (output.shape, output.dtype) == (expected.shape, expected.dtype)
        assert np.abs(output - expected).max() <= tolerance * np.abs(expected).max()


def random_input(shape):
    return {"x": np.random.default_rng(shape).standard_normal(shape, np.float32)}


def operations(model):
    return Counter(step.operation for step in model.steps())


@pytest.mark.parametrize("export", EXPORTS)
def test_exported_network(export, file, driver):
    model, judge = polyop.Model(file, driver), judge_for(file)
    for shape in EXPORTS[export].shapes:
        assert_agrees(model, judge, random_input(shape))


@pytest.fixture(scope="module")
def minilm():
    return pretrained.download(*pretrained.MINILM)


def sentences(lengths):
    """Random tokens, padded to the longest."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = np.random.default_rng(lengths).integers(pretrained.MINILM_VOCABULARY, size=mask.shape)
    return {"input_ids": ids * mask, "attention_mask": mask, "token_type_ids": ids % 2 * mask}


def assert_fused(model, operation, count):
    """A fused step may still fall back on its nodes, so the kernels are counted too."""
    assert [step.launches for step in model.steps() if step.operation == operation] == [1] * count


def test_minilm(minilm, driver):
    model, judge = polyop.Model(minilm, driver), judge_for(minilm)
    for lengths in [7], [33, 2, 20]:
        assert_agrees(model, judge, sentences(lengths))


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


@pytest.mark.parametrize("export", ["transformer.script"])
def test_float16_is_near_and_takes_less_memory(file):
    taken = []
    for float16, tolerance in (False, TOLERANCE), (True, 1e-2):
        model = polyop.Model(file, polyop.Device("vulkan"), float16=float16)
        assert_agrees(model, judge_for(file), random_input((1, 9, 64)), tolerance)
        taken.append(model.device.memory_stats().bytes_in_use)
    assert taken[1] < 0.6 * taken[0]
