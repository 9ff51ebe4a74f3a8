"""Files as people download them, unchanged, beside ONNX Runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polyop
import pytest
from onnxruntime.transformers import fusion_options, optimizer

from bench import pretrained
from bench.language_model import LanguageModel, SessionDecoder

pytestmark = pytest.mark.parametrize("driver", ["opencl", "vulkan"])

ROOT = Path(__file__).parents[2]
SMOL_LM, WHISPER, KOKORO = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "Xenova/whisper-tiny",
    "onnx-community/Kokoro-82M-v1.0-ONNX",
)
QUESTION = [1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198, 1, 520, 9531, 198]
rng = np.random.default_rng(0)


def session_of(file):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else its sums saturate
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(file, options)


def both(driver, file, feed):
    return polyop.Model(file, driver).run(None, feed), session_of(file).run(None, feed)


def assert_near(got, expected, tolerance):
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)


def test_quantised_minilm(driver):
    ids = rng.integers(1000, 9000, (2, 20))
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    ours, theirs = both(
        driver, pretrained.download(pretrained.MINILM[0], "onnx/model_quantized.onnx"), feed
    )
    assert_near(ours[0], theirs[0], 0.05)  # one rounding that falls the other way moves later ones


@pytest.mark.parametrize("attention", ["Attention", "MultiHeadAttention"])
def test_minilm_after_the_transformer_optimizer(driver, attention):
    options = fusion_options.FusionOptions("bert")
    options.use_multi_head_attention = attention == "MultiHeadAttention"
    plain = str(pretrained.download(*pretrained.MINILM))
    model = optimizer.optimize_model(plain, "bert", 12, 384, options, opt_level=0).model
    assert {attention, "SkipLayerNormalization"} <= {node.op_type for node in model.graph.node}
    ids = rng.integers(1000, 9000, (2, 20))
    mask = (np.arange(20) < [[20], [13]]).astype(np.int64)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    ours, theirs = both(driver, model.SerializeToString(), feed)
    assert_near(ours[0], theirs[0], 1e-5)


def test_piper(driver):
    file = pretrained.download(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    without_noise = np.float32([0, 1, 0])
    ours, theirs = both(
        driver,
        file,
        {
            "input": rng.integers(3, 60, (1, 12)),
            "input_lengths": np.array([12]),
            "scales": without_noise,
        },
    )
    assert_near(ours[0], theirs[0], 1e-3)


KOKORO_FEED = {
    "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]]),
    "style": np.zeros((1, 256), np.float32),
    "speed": np.float32([1]),
}


def kokoro_with_output(name, operation):
    """The input of the model's first such node is its second output."""
    model = onnx.load(pretrained.download(KOKORO, f"onnx/{name}.onnx"))
    model.graph.output.add(
        name=next(it for it in model.graph.node if it.op_type == operation).input[0]
    )
    return model


def test_kokoro(driver):
    """Its vocoder takes the phase of a spectrum's rounding noise, so both get one spectrum."""
    model = kokoro_with_output("model", "STFT")
    transform = next(node for node in model.graph.node if node.op_type == "STFT")
    model.graph.output.add(name=transform.output[0])
    ours, theirs = both(driver, model.SerializeToString(), KOKORO_FEED)
    assert_near(ours[2], theirs[2], 1e-2)
    transform.CopyFrom(
        onnx.helper.make_node(
            "Constant", [], transform.output, value=onnx.numpy_helper.from_array(theirs[2])
        )
    )
    ours, theirs = both(driver, model.SerializeToString(), KOKORO_FEED)
    assert_near(ours[0], theirs[0], 1e-3)


def test_quantised_kokoro(driver):
    """Its durations differ from ONNX Runtime's by less than quantising has changed them."""
    plain, small = (
        kokoro_with_output(name, "Round").SerializeToString()
        for name in ("model", "model_quantized")
    )
    (sound, ours), (_, theirs) = both(driver, small, KOKORO_FEED)
    assert np.linalg.norm(ours - theirs) <= np.linalg.norm(
        session_of(plain).run(None, KOKORO_FEED)[1] - theirs
    )
    assert sound.size == 600 * ours.round().clip(1).sum()
    assert np.isfinite(sound).all()


def test_whisper_with_its_cache(driver):
    features = rng.standard_normal((1, 80, 3000), np.float32)
    ours, theirs = both(
        driver,
        pretrained.download(WHISPER, "onnx/encoder_model.onnx"),
        {"input_features": features},
    )
    assert_near(ours[0], theirs[0], 1e-3)
    file = pretrained.download(WHISPER, "onnx/decoder_model_merged.onnx")
    model, session = polyop.Model(file, driver), session_of(file)
    feed = {
        port.name: np.zeros((1, 6, 0, 64), np.float32)
        for port in model.inputs
        if "past" in port.name
    }
    feed |= {"input_ids": np.array([[50258, 50259]]), "encoder_hidden_states": theirs[0]}
    for has_past in (False, True):
        feed["use_cache_branch"] = np.array([has_past])
        results = model.run(feed)
        assert_near(results["logits"], session.run(["logits"], feed)[0], 1e-4)
        feed |= {
            name.replace("present", "past_key_values"): it
            for name, it in results.items()
            if "present" in name
        }
        feed["input_ids"] = results["logits"][:, -1:].argmax(-1)


@pytest.fixture(scope="module", params=["int4", "fp16", "fp32"])
def smol_lm(request, tmp_path_factory):
    folder, provider = tmp_path_factory.mktemp("smol"), "cuda" if request.param == "fp16" else "cpu"
    # The builder's help texts have percent signs, which Python 3.14 checks.
    program = (
        "import argparse, runpy, torch; argparse.ArgumentParser._check_help = lambda *_: None;"
        "runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
    )
    words = [
        "-m",
        SMOL_LM,
        "-o",
        folder,
        "-c",
        folder / "cache",
        "-p",
        request.param,
        "-e",
        provider,
    ]
    subprocess.run(
        [sys.executable, "-c", program, *words, "--extra_options", "hf_token=false"],
        check=True,
        capture_output=True,
    )
    return folder, LanguageModel(dtype="float16" if request.param == "fp16" else "float32")


def test_smol_lm_from_the_builder(driver, smol_lm):
    folder, sizes = smol_lm
    exact = onnx.load(folder / "model.onnx")
    for attribute in (
        it for node in exact.graph.node for it in node.attribute if it.name == "accuracy_level"
    ):
        attribute.i = 0  # else ONNX Runtime rounds its activations to 8 bits
    ours = polyop.Decoder(polyop.Model(folder / "model.onnx", driver))
    theirs, tokens = SessionDecoder(session_of(exact.SerializeToString()), sizes), QUESTION
    for _ in range(8):
        tokens, wanted = [ours.step(tokens)], [theirs.step(tokens)]
        assert tokens == wanted
    if driver == "opencl":
        command = [
            sys.executable,
            ROOT / "examples/chat.py",
            folder,
            "--device",
            driver,
            "--temperature=0",
            "--max-tokens=12",
        ]
        answers = subprocess.run(
            command,
            input="What is the capital of France?\n",
            check=True,
            capture_output=True,
            text=True,
        )
        assert "Paris" in answers.stdout
