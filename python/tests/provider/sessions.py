"""Sessions of ONNX Runtime with the provider, and what it has claimed in them."""

import onnxruntime
import polyop.onnxruntime as plugin
from graphs.build import assert_agree, build, reference

WARNING = 2


def session_of(
    model, driver, options=None, *, whole=False, optimize=True, log_level=WARNING + 1, **own
):
    options = options or onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = log_level, 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plugin.session_options(options, device=driver, **own)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def islands_of(session):
    return sorted(
        sorted(node.op_type for node in part.get_nodes())
        for part in session.get_provider_graph_assignment_info()
        if part.ep_name == plugin.get_ep_name()
    )


def fixed(body, inputs, weights=None, **options):
    """As build, with the examples' own dimensions."""
    model = build(body, inputs, weights, **options)
    for port, example in zip(model.graph.input, inputs.values(), strict=True):
        for dimension, length in zip(port.type.tensor_type.shape.dim, example.shape, strict=True):
            dimension.dim_value = length
    return model


def check(model, inputs, driver, tolerance=1e-5, **options):
    """Returns the islands. ONNX Runtime lays its memory out in one block from the second run on."""
    session, expected = session_of(model, driver, **options), reference(model, inputs)
    for _ in range(3):
        assert_agree(session.run(None, inputs), expected, tolerance)
    return islands_of(session)
