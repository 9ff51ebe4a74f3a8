"""Programs that others have written for ONNX Runtime, with the provider in their sessions."""

import numpy as np
import onnxruntime
import piper
import polyop.onnxruntime as plugin
import pytest
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from bench import pretrained

pytestmark = pytest.mark.parametrize("driver", ["opencl", "vulkan"])

SENTENCE = "The birch canoe slid on the smooth planks."
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def test_piper_speaks(driver):
    def spoken():
        without_noise = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0)
        (chunk,) = voice.synthesize(SENTENCE, without_noise)
        return chunk.audio_float_array

    file = pretrained.download(*VOICE)
    voice = piper.PiperVoice.load(file, pretrained.download(VOICE[0], f"{VOICE[1]}.json"))
    expected = spoken()
    options = plugin.session_options(device=driver)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    voice.session = onnxruntime.InferenceSession(file, options)
    sound = spoken()
    assert sound.shape == expected.shape
    assert sound.size > voice.config.sample_rate
    assert np.linalg.norm(sound - expected) <= 1e-3 * np.linalg.norm(expected)


@pytest.fixture(scope="module")
def minilm():
    name = "test/minilm"
    source = ModelSource(hf=pretrained.MINILM[0])
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 384)
    return name


def test_fastembed_embeds(driver, minilm, tmp_path_factory):
    plugin.devices()
    cache = str(tmp_path_factory.getbasetemp() / "fastembed")
    ours = TextEmbedding(minilm, cache, providers=[("polyop", {"device": driver})])
    assert ours.model.model.get_providers()[0] == "polyop"
    sentences = [SENTENCE, "Hello."]
    expected = list(TextEmbedding(minilm, cache).embed(sentences))
    np.testing.assert_allclose(list(ours.embed(sentences)), expected, atol=1e-5)
