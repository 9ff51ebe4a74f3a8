"""Files as people download them, by polyop's runner and by its provider, beside the CPU's."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polyop
import polyop.onnxruntime as plugin
import pytest
import torch
from onnxruntime import quantization
from onnxruntime.transformers import fusion_options, optimizer

from bench import networks, pretrained
from bench.language_model import LanguageModel, SessionDecoder
from bench.quantized_models import OneImage

ROOT = Path(__file__).parents[2]
SMOL_LM, WHISPER, KOKORO = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "Xenova/whisper-tiny",
    "onnx-community/Kokoro-82M-v1.0-ONNX",
)
QUESTION = [1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198, 1, 520, 9531, 198]
rng = np.random.default_rng(0)


@pytest.fixture(params=["opencl", "vulkan"])
def driver(request):
    return request.param


@pytest.fixture(params=["runner", "provider"])
def load(request, driver):
    """Either gives something with run(names, feed)."""
    if request.param == "runner":
        return lambda file: polyop.Model(file, driver)
    return lambda file: session_of(file, driver)


def session_of(file, driver=None, **own):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if driver:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        plugin.session_options(options, device=driver, **own)
    else:
        options.add_session_config_entry("session.x64quantprecision", "1")  # else sums saturate
    return onnxruntime.InferenceSession(file, options, enable_fallback=False)


def both(load, file, feed):
    return load(file).run(None, feed), session_of(file).run(None, feed)


def assert_near(got, expected, tolerance):
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)


def test_quantised_minilm(load):
    """Most inputs give the same output. One rounding that falls the other way moves all later ones,
    though by less than quantising has."""
    small = pretrained.download(pretrained.MINILM[0], "onnx/model_quantized.onnx")
    models = load(small), session_of(small), session_of(pretrained.download(*pretrained.MINILM))
    differences = []
    for ids in np.random.default_rng(1).integers(1000, 9000, (9, 2, 20)):
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        ours, theirs, exact = (model.run(None, feed)[0] for model in models)
        differences.append(np.linalg.norm(ours - theirs) / np.linalg.norm(exact - theirs))
    assert np.median(differences) < 1e-3
    assert max(differences) < 1


def test_minilm_in_the_providers_half_precision(driver):
    file, ids = pretrained.download(*pretrained.MINILM), np.arange(2000, 2032)[None]
    feed = {"input_ids": ids, "attention_mask": 1 * (ids < 2025), "token_type_ids": 0 * ids}
    (half,) = session_of(file, driver, float16=True).run(None, feed)
    (expected,) = session_of(file).run(None, feed)
    assert 1e-5 < np.linalg.norm(half - expected) / np.linalg.norm(expected) < 2e-3


@pytest.mark.parametrize("attention", ["Attention", "MultiHeadAttention"])
def test_minilm_after_the_transformer_optimizer(load, attention):
    options = fusion_options.FusionOptions("bert")
    options.use_multi_head_attention = attention == "MultiHeadAttention"
    plain = str(pretrained.download(*pretrained.MINILM))
    model = optimizer.optimize_model(plain, "bert", 12, 384, options, opt_level=0).model
    assert {attention, "SkipLayerNormalization"} <= {node.op_type for node in model.graph.node}
    ids = rng.integers(1000, 9000, (2, 20))
    mask = (np.arange(20) < [[20], [13]]).astype(np.int64)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    ours, theirs = both(load, model.SerializeToString(), feed)
    assert_near(ours[0], theirs[0], 1e-5)


def test_piper(load):
    file = pretrained.download(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    without_noise = np.float32([0, 1, 0])
    ours, theirs = both(
        load,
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


def test_kokoro(load):
    """Its vocoder takes the phase of a spectrum's rounding noise, so both get one spectrum."""
    model = kokoro_with_output("model", "STFT")
    transform = next(node for node in model.graph.node if node.op_type == "STFT")
    model.graph.output.add(name=transform.output[0])
    ours, theirs = both(load, model.SerializeToString(), KOKORO_FEED)
    assert_near(ours[2], theirs[2], 1e-2)
    transform.CopyFrom(
        onnx.helper.make_node(
            "Constant", [], transform.output, value=onnx.numpy_helper.from_array(theirs[2])
        )
    )
    ours, theirs = both(load, model.SerializeToString(), KOKORO_FEED)
    assert_near(ours[0], theirs[0], 1e-3)


def test_quantised_kokoro(load):
    """Its durations differ from ONNX Runtime's by less than quantising has changed them."""
    plain, small = (
        kokoro_with_output(name, "Round").SerializeToString()
        for name in ("model", "model_quantized")
    )
    (sound, ours), (_, theirs) = both(load, small, KOKORO_FEED)
    assert np.linalg.norm(ours - theirs) <= np.linalg.norm(
        session_of(plain).run(None, KOKORO_FEED)[1] - theirs
    )
    assert sound.size == 600 * ours.round().clip(1).sum()
    assert np.isfinite(sound).all()


def test_whisper_with_its_cache(load):
    features = rng.standard_normal((1, 80, 3000), np.float32)
    ours, theirs = both(
        load,
        pretrained.download(WHISPER, "onnx/encoder_model.onnx"),
        {"input_features": features},
    )
    assert_near(ours[0], theirs[0], 1e-3)
    file = pretrained.download(WHISPER, "onnx/decoder_model_merged.onnx")
    model, session = load(file), session_of(file)
    names = [port.name for port in session.get_outputs()]
    feed = {
        port.name: np.zeros((1, 6, 0, 64), np.float32)
        for port in session.get_inputs()
        if "past" in port.name
    }
    feed |= {"input_ids": np.array([[50258, 50259]]), "encoder_hidden_states": theirs[0]}
    for has_past in (False, True):
        feed["use_cache_branch"] = np.array([has_past])
        results = dict(zip(names, model.run(names, feed), strict=True))
        assert_near(results["logits"], session.run(["logits"], feed)[0], 1e-4)
        feed |= {
            name.replace("present", "past_key_values"): it
            for name, it in results.items()
            if "present" in name
        }
        feed["input_ids"] = results["logits"][:, -1:].argmax(-1)


def with_calibrated_norms(network, run):
    """Untrained weights would otherwise shrink every value to nothing."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        run(torch.rand(4, 3, 320, 320) * 2 - 1)
    return network.eval()


@pytest.mark.parametrize("form", list(quantization.QuantFormat))
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_quantised_classifiers(load, name, form, tmp_path):
    """They differ from ONNX Runtime's scores by less than quantising has changed those."""
    torch.manual_seed(0)
    network = pretrained.resnet18() if name == "resnet18" else networks.mobilenet_v2()
    if name != "resnet18":
        with_calibrated_norms(network, network)
    plain, small = networks.exported(network, (1, 3, 224, 224), tmp_path), tmp_path / "int8.onnx"
    exact = session_of(plain)
    feed = {exact.get_inputs()[0].name: rng.standard_normal((1, 3, 224, 224), np.float32)}
    kind = quantization.QuantType.QInt8 if form.name == "QDQ" else quantization.QuantType.QUInt8
    quantization.quantize_static(plain, small, OneImage(feed), form, activation_type=kind)
    (ours,), (theirs,) = both(load, small, feed)
    assert np.linalg.norm(ours - theirs) <= np.linalg.norm(exact.run(None, feed)[0] - theirs)


def test_ssdlite(load, tmp_path):
    """Untrained, so scores lie close: boxes are matched by place, and not by their order."""
    from torchvision.models import detection

    torch.manual_seed(0)
    network = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, score_thresh=0.012)
    with_calibrated_norms(network, lambda x: network.head(list(network.backbone(x).values())))
    image, file = torch.rand(1, 3, 320, 320), tmp_path / "ssd.onnx"
    torch.onnx.export(network, (image,), file, dynamo=False, opset_version=17, input_names=["x"])
    (boxes, scores, labels), theirs = both(load, file, {"x": image.numpy()})
    assert_near(scores, theirs[1], 1e-4)
    is_same = (np.abs(boxes[:, None] - theirs[0]).max(-1) < 0.1) & (labels[:, None] == theirs[2])
    assert len(boxes) >= 100
    assert is_same.any(1)[scores > 1.001 * scores.min()].all()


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
    provided = SessionDecoder(session_of(folder / "model.onnx", driver), sizes)
    theirs, tokens = SessionDecoder(session_of(exact.SerializeToString()), sizes), QUESTION
    for _ in range(8):
        wanted = theirs.step(tokens)
        assert (ours.step(tokens), provided.step(tokens)) == (wanted, wanted)
        tokens = [wanted]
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
