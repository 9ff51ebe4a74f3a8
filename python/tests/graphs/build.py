"""Small graphs, written in ONNX's text form, and compared with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import polyop
from onnx import helper, numpy_helper, parser

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def build(body, inputs, weights=None, outputs="y", opset=18, functions=""):
    """The inputs' types are their examples', and any of their dimensions may vary."""
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
        f"graph () => ({outputs}) {{ {body} }} {functions}"
    )
    for name, example in inputs.items():
        kind = helper.np_dtype_to_tensor_dtype(example.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, kind, [None] * example.ndim))
    for name, value in (weights or {}).items():
        array = np.float32(value) if isinstance(value, float) else value
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def reference(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def assert_agree(results, expected, tolerance=1e-5):
    """The tolerance is relative to an output's largest finite element."""
    for got, wanted in zip(results, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * size)
        else:
            np.testing.assert_array_equal(got, wanted)


def check(driver, body, inputs, weights=None, **options):
    """Returns the operations that launched kernels, each with how many."""
    model = build(body, inputs, weights, **options)
    loaded = polyop.Model(model.SerializeToString(), driver, profile=True)
    expected = reference(model, inputs)
    for _ in range(3):  # the first run moves the weights, and the second packs them
        assert_agree(loaded.run(inputs).values(), expected)
    return [(step.operation, step.launches) for step in loaded.steps() if step.launches]


def names(steps):
    return [operation for operation, _ in steps]


def with_external_weight(location, **entries):
    """y = x + w, where w is 100 floats in another file."""
    model = build("y = Add(x, w)", {"x": normal(100)})
    weight = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[100])
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    return model.SerializeToString()
