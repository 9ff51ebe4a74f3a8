"""Whole models, with no CPU to fall back on. `./run test-pretrained` has the downloaded ones."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polyop.onnxruntime as plugin
import pytest
from graphs.build import assert_agree, rng
from graphs.test_decoder import PROMPT, SMALL, follow

from bench import pretrained
from bench.language_model import SessionDecoder

from .sessions import check, session_of


def test_minilm(driver):
    ids = rng.integers(1000, 9000, (1, 12))
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    check(onnx.load(pretrained.download(*pretrained.MINILM)), feed, driver, 1e-4, whole=True)


@pytest.mark.parametrize("bits", [0, 4])
def test_a_language_models_tokens(driver, bits):
    sizes = replace(SMALL, bits=bits)
    ours = SessionDecoder(
        session_of(onnx.load_from_string(sizes.onnx()), driver, whole=True), sizes
    )
    theirs = SessionDecoder(onnxruntime.InferenceSession(sizes.onnx()), sizes)
    assert follow(ours, PROMPT, 8) == follow(theirs, PROMPT, 8)


def logits_with_one_buffer(session, *device):
    """As onnxruntime-genai runs a decoder: past and present are one value with room to spare."""
    binding, room = session.io_binding(), (1, SMALL.key_heads, 32, SMALL.head_width)
    cache = {
        name: onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros(room, np.float32), *device)
        for name in SMALL.empty_cache()
    }
    for name, value in cache.items():
        binding.bind_ortvalue_input(name, value)
        binding.bind_ortvalue_output(name.replace("past_key_values", "present"), value)
    length = 0
    for tokens in (PROMPT, [4], [9], [200]):
        length += len(tokens)
        binding.bind_cpu_input("input_ids", np.array([tokens]))
        binding.bind_cpu_input("attention_mask", np.ones((1, length), np.int64))
        binding.bind_output("logits")
        session.run_with_iobinding(binding)
        yield binding.get_outputs()[-1].numpy().copy()


def test_a_cache_in_one_buffer(driver):
    ours = session_of(onnx.load_from_string(SMALL.onnx()), driver, whole=True)
    assert_agree(
        logits_with_one_buffer(ours, "gpu", plugin.device_number(driver)),
        logits_with_one_buffer(onnxruntime.InferenceSession(SMALL.onnx())),
        1e-4,
    )
