"""Models that are malformed, unsupported or in several files."""

import numpy as np
import polyop
import pytest
from onnx import helper

from .build import build, normal, with_external_weight

X = {"x": normal(3)}


def load(model):
    return polyop.Model(model.SerializeToString())


def test_all_that_is_unsupported_is_listed():
    body = """a = Det(x) b = com.example.Blur(a) c = Det(b) d = Relu<leak=1>(c) e = Cast<to=8>(d)
              y = If(x) <then_branch = t () => (p) { p = DeformConv(e) },
                         else_branch = f () => (q) { q = Neg(e) }>"""
    listed = "Det, com.example.Blur, Relu with leak, tensors of string, DeformConv$"
    with pytest.raises(polyop.NotSupportedError, match=listed):
        load(build(body, X))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Add(x, y) y = Neg(a)", "has a cycle"),
        ("y = Neg(y)", 'cycle: "y" depends on itself'),
        ("y = If(x) <then_branch = t () => (p) { p = Neg(y) }>", "has a cycle"),
        ("y = Neg(ghost)", '"ghost" is used, but nothing defines it'),
        ("z = Neg(x)", '"y" is used, but nothing defines it'),
        ("y = Neg(x) y = Abs(x)", '"y" is defined twice'),
    ],
)
def test_a_malformed_graph(body, message):
    with pytest.raises(polyop.InvalidArgumentError, match=message):
        load(build(body, X))


def test_nodes_may_be_in_any_order():
    model = load(build("y = Neg(b) b = Add(a, a) a = Abs(x)", X))
    np.testing.assert_array_equal(model(X["x"]), -2 * abs(X["x"]))


def test_a_long_chain_in_reverse_order():
    model = build("v0 = Identity(x)", X, outputs="v100000")
    links = (helper.make_node("Identity", [f"v{i - 1}"], [f"v{i}"]) for i in range(100000, 0, -1))
    model.graph.node.extend(links)
    np.testing.assert_array_equal(load(model)(X["x"]), X["x"])


def test_nesting_has_a_limit():
    body = "y0 = Neg(x)"
    for depth in range(17):
        body = f"y{depth + 1} = If(x) <then_branch = g () => (y{depth}) {{ {body} }}>"
    with pytest.raises(polyop.NotSupportedError, match="nested more than 16 deep"):
        load(build(body, X, outputs="y17"))
    endless = '<domain: "local", opset_import: ["local": 1]> F(a) => (b) { b = local.F(a) }'
    with pytest.raises(polyop.NotSupportedError, match="nested more than 16 deep"):
        load(build("y = local.F(x)", X, functions=endless))


def test_an_opset_from_the_future():
    with pytest.raises(polyop.NotSupportedError, match="opset 99"):
        load(build("y = Neg(x)", X, opset=99))


@pytest.mark.parametrize(
    ("dims", "message"),
    [([4], "has 12 bytes; its shape needs 16"), ([-3], "negative"), ([1 << 40], "too large")],
)
def test_a_weight_that_contradicts_its_shape(dims, message):
    model = build("y = Add(x, w)", X, {"w": normal(3)})
    model.graph.initializer[0].dims[:] = dims
    with pytest.raises(polyop.Error, match=f'"w".*{message}'):
        load(model)


def test_a_failing_node_is_named():
    model = load(build("y = Add(x, w)", X, {"w": normal(4)}))
    with pytest.raises(polyop.DimensionsMismatchError, match=r'Add "y": .*\[3\] and \[4\]'):
        model(X["x"])


WEIGHT = normal(100)


@pytest.fixture
def folder(tmp_path):
    """It has the weight after 8 other bytes, and a neighbour whose name begins with its own."""
    for name in ("model", "model/inner", "model2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "w.bin").write_bytes(bytes(8) + WEIGHT.tobytes())
    (tmp_path / "model/near").symlink_to("w.bin")
    (tmp_path / "model/far").symlink_to(tmp_path / "model2/w.bin")
    (tmp_path / "model/door").symlink_to(tmp_path / "model2")
    return tmp_path / "model"


def load_from(folder, location, **entries):
    (folder / "m.onnx").write_bytes(with_external_weight(location, **entries))
    return polyop.Model(folder / "m.onnx")


@pytest.mark.parametrize("location", ["w.bin", "./inner/w.bin", "inner/../w.bin", "near"])
def test_external_data(folder, location):
    np.testing.assert_array_equal(load_from(folder, location, offset=8)(0 * WEIGHT), WEIGHT)


def test_a_download_cache_links_to_both_files(folder, tmp_path):
    load_from(folder, "w.bin", offset=8, length=400)
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "w.bin"):
        (tmp_path / "snapshot" / name).symlink_to(folder / name)
    np.testing.assert_array_equal(polyop.Model(tmp_path / "snapshot/m.onnx")(0 * WEIGHT), WEIGHT)


@pytest.mark.parametrize(
    "location", ["../model2/w.bin", "inner/../../absent", "{}2/w.bin", "far", "door/w.bin"]
)
def test_external_data_stays_in_the_folder(folder, location):
    with pytest.raises(polyop.InvalidArgumentError, match="outside the model's folder"):
        load_from(folder, location.format(folder))


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("absent", {}, '"absent", which is not in'),
        ("inner", {}, "is no file"),
        ("w.bin", {"offset": 12}, "has only 408"),
        ("w.bin", {"offset": 2**64 - 1}, "has only 408"),
        ("w.bin", {"offset": -1}, "must be a number of bytes"),
        ("w.bin", {"length": 408}, "its shape needs 400"),
    ],
)
def test_external_data_that_is_not_there(folder, location, entries, message):
    with pytest.raises(polyop.InvalidArgumentError, match=message):
        load_from(folder, location, **entries)


def test_a_model_in_memory_has_no_folder():
    with pytest.raises(polyop.InvalidArgumentError, match="data_folder"):
        polyop.Model(with_external_weight("w.bin"))
