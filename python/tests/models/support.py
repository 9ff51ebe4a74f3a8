"""Models, inputs, and the comparison with ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import numpy_helper, parser

from bench import pretrained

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


def sentences(lengths):
    """Random tokens, padded to the longest."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = np.random.default_rng(lengths).integers(pretrained.MINILM_VOCABULARY, size=mask.shape)
    return {"input_ids": ids * mask, "attention_mask": mask, "token_type_ids": ids % 2 * mask}


def parsed(graph, **weights):
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model
