"""Real models with float16=True, beside themselves in float32, in the kernels that a GPU gets."""

import numpy as np
import polyop
import pytest
import torch
import transformers

from bench import pretrained

pytestmark = [
    pytest.mark.parametrize("driver", ["opencl", "vulkan"]),
    pytest.mark.filterwarnings("ignore"),  # the exporter's
]

SMOL_LM, T5 = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"
PASSAGE = (
    "The river rose slowly through the night, and by morning the lower fields were under water. "
    "The farmers moved their animals to the hill behind the church and waited for the rain to stop."
)


class Logits(torch.nn.Module):
    def __init__(self, network, second_input):
        super().__init__()
        self.network, self.second_input = network, second_input

    def forward(self, ids, second):
        given = {"attention_mask": torch.ones_like(ids), self.second_input: second}
        return self.network(input_ids=ids, use_cache=False, **given).logits


def exported(folders, network, examples, varying_axis):
    file, names = folders.mktemp("model") / "model.onnx", ["a", "b"][: len(examples)]
    axes = {name: {varying_axis: f"{name}_length"} for name in names}
    options = {"input_names": names, "dynamic_axes": axes, "opset_version": 17, "dynamo": False}
    torch.onnx.export(network.eval(), examples, file, **options)
    return file


def language_model(folders, kind, name, second_input):
    network = Logits(kind.from_pretrained(name, dtype=torch.float32), second_input)
    file = exported(folders, network, (torch.arange(5, 12)[None], torch.arange(7)[None]), 1)
    return file, transformers.AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="module")
def smol_lm(tmp_path_factory):
    kind = transformers.AutoModelForCausalLM
    return language_model(tmp_path_factory, kind, SMOL_LM, "position_ids")


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    kind = transformers.AutoModelForSeq2SeqLM
    return language_model(tmp_path_factory, kind, T5, "decoder_input_ids")


@pytest.fixture(scope="module")
def resnet18(tmp_path_factory):
    return exported(tmp_path_factory, pretrained.resnet18(), (torch.zeros(1, 3, 224, 224),), 0)


def in_both_precisions(file, driver, use):
    """Gives what `use` gives for each, and checks the peak memory."""
    answers, peaks = [], []
    for float16 in (False, True):
        device = polyop.Device(driver, kernels="gpu")
        answers.append(use(polyop.Model(file, device, float16=float16)))
        peaks.append(device.memory_stats().peak_bytes_in_use)
    print(f"\n{driver}: {peaks[1] / 2**20:.0f} MiB, {peaks[1] / peaks[0]:.2f} of float32's", end="")
    assert peaks[1] <= 0.6 * peaks[0]
    return answers


def test_perplexity_at_early_and_late_positions(smol_lm, driver):
    file, tokenizer = smol_lm
    ids = np.array([tokenizer.encode(PASSAGE)])

    def perplexity(model, start):
        logits = torch.from_numpy(model(ids, start + np.arange(ids.size)[None])[0, :-1])
        return torch.nn.functional.cross_entropy(logits, torch.from_numpy(ids[0, 1:])).exp().item()

    wide, half = in_both_precisions(file, driver, lambda m: [perplexity(m, p) for p in (0, 7000)])
    print(f"; perplexity {np.round(half, 2)} beside {np.round(wide, 2)}")
    assert max(wide) < 40
    np.testing.assert_allclose(half, wide, rtol=0.02)


def test_translation(t5, driver):
    file, tokenizer = t5
    ids = [tokenizer.encode("translate English to German: The house is wonderful.")]

    def translate(model):
        words = [tokenizer.pad_token_id]
        while words[-1] != tokenizer.eos_token_id and len(words) < 20:
            words.append(int(model(ids, [words])[0, -1].argmax()))
        return tokenizer.decode(words, skip_special_tokens=True)

    assert in_both_precisions(file, driver, translate) == ["Das Haus ist wunderbar."] * 2


def assert_near(half, wide):
    error = np.abs(half - wide).max() / np.abs(wide).max()
    print(f"; off by {error:.1e} of the largest output")
    assert error <= 1e-2


def test_image_classes(resnet18, driver):
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    wide, half = in_both_precisions(resnet18, driver, lambda m: [m(image), m(image)][1][0])
    assert_near(half, wide)
    assert half.argsort()[-3:].tolist() == wide.argsort()[-3:].tolist()


def test_sentence_embeddings(driver):
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    inputs = ids, (np.arange(128) < 100)[None] * 1, ids * 0
    file = pretrained.download(*pretrained.MINILM)
    wide, half = in_both_precisions(file, driver, lambda m: [m(*inputs), m(*inputs)][1])
    assert_near(half, wide)
