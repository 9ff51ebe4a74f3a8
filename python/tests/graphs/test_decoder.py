"""Language models and their caches, beside ONNX Runtime."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polyop
import pytest

from bench.language_model import EXACT, LanguageModel, SessionDecoder

from .build import assert_agree, build, check, normal, reference, rng

SMALL = LanguageModel(
    0,
    EXACT,
    layers=2,
    heads=4,
    key_heads=2,
    head_width=16,
    inner_width=128,
    vocabulary=300,
    positions=600,
)
PROMPT = [5, 17, 250, 3, 99, 42, 7]


def session_of(sizes):
    return onnxruntime.InferenceSession(sizes.onnx())


def follow(decoder, prompt, count):
    tokens = [decoder.step(prompt)]
    while len(tokens) < count:
        tokens.append(decoder.step(tokens[-1:]))
    return tokens


@pytest.mark.parametrize("bits", [0, 4])
def test_tokens_are_onnx_runtimes_as_the_cache_grows(driver, bits):
    sizes = replace(SMALL, bits=bits)
    ours, theirs = (
        polyop.Decoder(polyop.Model(sizes.onnx(), driver)),
        SessionDecoder(session_of(sizes), sizes),
    )
    for prompt in (PROMPT, rng.integers(0, 300, 235).tolist(), rng.integers(0, 300, 300).tolist()):
        assert follow(ours, prompt, 12) == follow(theirs, prompt, 12)


@pytest.mark.parametrize(
    ("dtype", "bits", "tolerance"), [("float32", 4, 1e-5), ("float16", 0, 2e-2)]
)
def test_a_run_gives_logits_and_the_cache(driver, dtype, bits, tolerance):
    sizes = replace(SMALL, dtype=dtype, bits=bits)
    model, session, cache = (
        polyop.Model(sizes.onnx(), driver),
        session_of(sizes),
        sizes.empty_cache(),
    )
    for tokens, length in ((PROMPT, 7), ([9], 8), ([1, 2], 10)):
        feed = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, length), np.int64),
            **cache,
        }
        expected = session.run(None, feed)
        assert_agree(model.run(None, feed), expected, tolerance)
        cache = dict(zip(cache, expected[1:], strict=True))


def test_a_layer_is_at_most_seven_launches_for_a_token(driver):
    launches = []
    for layers in (2, 3):
        decoder = polyop.Decoder(polyop.Model(replace(SMALL, bits=4, layers=layers).onnx(), driver))
        follow(decoder, PROMPT, 4)
        before = driver.kernel_stats().launches
        decoder.step([1])
        launches.append(driver.kernel_stats().launches - before)
    assert launches[1] - launches[0] <= 7


def test_half_precision_follows_float32(driver):
    exact, half = (
        polyop.Decoder(polyop.Model(SMALL.onnx(), driver, float16=it)) for it in (False, True)
    )
    assert follow(half, PROMPT, 5) == follow(exact, PROMPT, 5)


def test_a_seed_repeats_its_text_and_a_rewind_forgets(driver):
    model = polyop.Model(SMALL.onnx(), driver)
    decoders = [
        polyop.Decoder(model, temperature=2, top_k=40, top_p=0.95, seed=it) for it in (1, 1, 2)
    ]
    del model
    texts = [list(decoder.generate(PROMPT, 20)) for decoder in decoders]
    assert texts[0] == texts[1] != texts[2]
    assert len(decoders[0]) == len(PROMPT) + 20
    decoders[0].rewind(len(PROMPT) + 9)
    assert list(decoders[0].generate(texts[0][9:10], 10)) == texts[0][10:]


def test_a_failed_step_leaves_the_text_as_it_was(driver):
    model = polyop.Model(SMALL.onnx(), driver)
    decoder, other = polyop.Decoder(model), polyop.Decoder(model)
    assert follow(decoder, PROMPT, 3) == follow(other, PROMPT, 3)
    for tokens, message in (
        ([300], "below 300"),
        ([], "tokens_len is 0"),
        ([1] * 600, "length of cosines"),
    ):
        with pytest.raises(polyop.InvalidArgumentError, match=message):
            decoder.step(tokens)
        assert follow(decoder, [4], 3) == follow(other, [4], 3)
    with pytest.raises(polyop.InvalidArgumentError, match="top_p"):
        polyop.Decoder(model, top_p=2)
    with pytest.raises(polyop.NotSupportedError, match='"x"'):
        polyop.Decoder(
            polyop.Model(build("y = Relu(x)", {"x": normal(1)}).SerializeToString(), driver)
        )


def test_a_position_from_the_masks_length_is_not_misled_by_room_in_the_cache(driver):
    model = onnx.load_from_string(SMALL.onnx())
    total = next(node for node in model.graph.node if node.op_type == "ReduceSum")
    total.CopyFrom(onnx.helper.make_node("Shape", ["attention_mask"], total.output, start=1))
    ours = polyop.Decoder(polyop.Model(model.SerializeToString(), driver))
    assert follow(ours, PROMPT, 5) == follow(SessionDecoder(session_of(SMALL), SMALL), PROMPT, 5)


def test_a_cache_of_concat_nodes_is_fed_back(driver):
    body = """e = Gather(table, input_ids) k = Unsqueeze(e, one)
    present_key = Concat<axis=2>(past_key, k)
    m = ReduceMean<keepdims=0>(present_key, two) s = Add(m, e) logits = MatMul(s, w)"""
    weights = {
        "table": normal(50, 8),
        "w": normal(8, 50),
        "one": np.array([1]),
        "two": np.array([2]),
    }
    inputs = {"input_ids": np.array([[1]]), "past_key": normal(1, 1, 0, 8)}
    model = build(body, inputs, weights, "logits, present_key")
    for axis, length in ((1, 1), (3, 8)):
        model.graph.input[1].type.tensor_type.shape.dim[axis].dim_value = length
    decoder = polyop.Decoder(polyop.Model(model.SerializeToString(), driver))
    text = [3, 4, *follow(decoder, [3, 4], 6)]
    decoder.rewind(4)
    assert decoder.step(text[4:5]) == text[5]
    for end in range(2, len(text)):
        assert (
            reference(model, {**inputs, "input_ids": np.array([text[:end]])})[0][0, -1].argmax()
            == text[end]
        )


GROUPED = """y, pk, pv = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2{}>(
    q, k, v, ck, cv, lasts, total{})"""


def grouped_inputs(tokens, past, lasts, total):
    new = {
        "q": normal(len(lasts), tokens, 64),
        "k": normal(len(lasts), tokens, 32),
        "v": normal(len(lasts), tokens, 32),
    }
    caches = {name: normal(len(lasts), 2, past, 16) for name in ("ck", "cv")}
    return {**new, **caches, "lasts": np.array(lasts, np.int32), "total": np.array(total, np.int32)}


@pytest.mark.parametrize(
    "settings", ["", ", local_window_size=3, scale=0.4", ", rotary_interleaved=1"]
)
def test_grouped_attention_on_samples_of_two_lengths(driver, settings):
    tables = {"cos": normal(20, 8), "sin": normal(20, 8)}
    check(
        driver,
        GROUPED.format(f"{settings}, do_rotary=1", ", cos, sin"),
        grouped_inputs(1, 8, [8, 5], 9),
        tables,
    )


def test_a_length_past_the_cache_is_refused(driver):
    inputs = grouped_inputs(1, 8, [9], 9)
    model = polyop.Model(build(GROUPED.format("", ""), inputs).SerializeToString(), driver)
    with pytest.raises(
        polyop.InvalidArgumentError, match='9, the length of the cache in GroupQueryAttention "y"'
    ):
        model.run(inputs)
