"""Attention's windows, and heads that are read where one product left them."""

import numpy as np
import polyop
import pytest

from .build import assert_agree, build, check, ints, names, normal


@pytest.mark.parametrize(
    ("left", "right", "is_causal"), [(2, -1, 1), (0, 0, 0), (3, 2, 0), (-1, 1, 0), (4, -1, 0)]
)
def test_windows(driver, left, right, is_causal):
    inputs = {name: normal(2, 2, 40, 8) for name in "qkv"}
    body = f"""y = Attention<left_window_size={left}, right_window_size={right},
                             is_causal={is_causal}>(q, k, v)"""
    model = polyop.Model(build(body, inputs, opset=25).SerializeToString(), driver)
    ahead = np.arange(40) - np.arange(40)[:, None]
    seen = ((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right))
    seen &= (ahead <= 0) | (not is_causal)
    weights = np.exp(inputs["q"] @ inputs["k"].swapaxes(2, 3) / np.float32(8**0.5)) * seen
    expected = weights / weights.sum(3, keepdims=True) @ inputs["v"]
    assert_agree(model.run(inputs).values(), [expected])


HEADS = """a = Reshape(p, heads) q = Transpose<perm=[0, 2, 1, 3]>(a)
           b = Reshape(r, heads) k = Transpose<perm=[0, 2, 1, 3]>(b)
           c = Reshape(s, heads) v = Transpose<perm=[0, 2, 1, 3]>(c)
           y = Attention(q, k, v)"""


def test_slices_of_one_product_are_not_copied(driver):
    body = f"m = MatMul(x, w) p, r, s = Split<axis=2, num_outputs=3>(m) {HEADS}"
    weights = {"w": normal(6, 48) / 3, "heads": ints(0, 0, 2, 8)}
    steps = check(driver, body, {"x": normal(2, 5, 6)}, weights, opset=23)
    assert names(steps) == ["MatMul", "Attention"]
    assert steps[1][1] == 1


@pytest.mark.parametrize(("keys", "products"), [("x", 1), ("z", 2)])
def test_projections_of_one_input_are_one_product(driver, keys, products):
    body = f"""m = MatMul(x, wq) p = Add(m, bq) r = MatMul({keys}, wk)
               n = MatMul({keys}, wv) s = Add(bv, n) {HEADS}"""
    weights = {"wq": normal(6, 32), "wk": normal(6, 16), "wv": normal(6, 16)}
    weights |= {"bq": normal(32), "bv": normal(16), "heads": ints(0, 0, -1, 8)}
    steps = check(
        driver, body, {"x": normal(2, 5, 6) / 3, "z": normal(2, 7, 6) / 3}, weights, opset=23
    )
    assert names(steps) == ["MatMul+Add"] * products + ["Attention"]


def test_projections_that_others_read_keep_their_values(driver):
    body = f"p = MatMul(x, wq) r = MatMul(x, wk) s = MatMul(x, wv) z = MatMul(x, wk) {HEADS}"
    weights = {name: normal(6, 16) / 3 for name in ("wq", "wk", "wv")} | {"heads": ints(0, 0, 2, 8)}
    check(driver, body, {"x": normal(2, 5, 6)}, weights, outputs="y, s, z", opset=23)


@pytest.mark.parametrize(
    ("axis", "heads"), [(1, (1, -1, 2, 8)), (2, (2, 6, 1, -1)), (0, (2, -1, 2, 4))]
)
@pytest.mark.parametrize("outputs", ["y", "y, r, z"])
def test_slices_that_no_view_can_reshape_or_that_others_read(driver, axis, heads, outputs):
    body = f"m = Tanh(x) p, r, s = Split<axis={axis}, num_outputs=3>(m) z = Relu(s) {HEADS}"
    check(driver, body, {"x": normal(6, 6, 48)}, {"heads": ints(*heads)}, outputs=outputs, opset=23)


@pytest.mark.parametrize("tables", ["cos, sin, at", "first_cos, first_sin"])
def test_one_angle_may_serve_all_tokens(driver, tables):
    x, cos, sin = normal(2, 2, 3, 8), normal(5, 4), normal(5, 4)
    weights = {"cos": cos, "sin": sin, "at": ints(0).reshape(1, 1)}
    weights |= {"first_cos": cos[None, :1], "first_sin": sin[None, :1]}
    model = build(f"y = RotaryEmbedding(x, {tables})", {"x": x}, weights, opset=23)
    a, b = x[..., :4], x[..., 4:]
    expected = np.concatenate([a * cos[0] - b * sin[0], a * sin[0] + b * cos[0]], 3)
    assert_agree([polyop.Model(model.SerializeToString(), driver)(x)], [expected])
