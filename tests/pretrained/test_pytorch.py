"""Pretrained models on the device "polyop", with nothing on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image

pytestmark = pytest.mark.parametrize("driver", ["opencl", "vulkan"])

ROOT = Path(__file__).parents[2]
GENERATE = """
import torch, transformers, polyop.torch
name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
chats = [[{"role": "user", "content": it}] for it in ("What is the capital of France?", "Hi")]
tokenizer.padding_side = "left"
prompts = tokenizer.apply_chat_template(
    chats, add_generation_prompt=True, padding=True, return_tensors="pt"
)
expected = model.generate(**prompts, max_new_tokens=12, do_sample=False)
model, prompts = model.to("polyop"), prompts.to("polyop")
tokens = model.generate(**prompts, max_new_tokens=12, do_sample=False)
assert torch.equal(tokens.cpu(), expected)
sampling = {"do_sample": True, "top_p": 0.9, "top_k": 40, "repetition_penalty": 1.1}
model.generate(**prompts, max_new_tokens=2, **sampling)
print(tokenizer.decode(tokens[0]))
"""


def run(driver, *arguments):
    """In a process of its own, as the other tests' PyTorch should stay without the device."""
    environment = os.environ | {"POLYOP_DEVICE": driver, "POLYOP_TORCH_FALLBACK": "error"}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def test_smol_lm_generates_the_cpus_tokens(driver):
    assert "Paris" in run(driver, "-c", GENERATE)


def test_the_example_learns_which_way_is_up(driver, tmp_path):
    cat = Image.open(ROOT / "examples/cat.jpg")
    for name, turn in (("upright", 0), ("upside down", 180)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "._0.jpg").write_bytes(b"not a photo")
        for number in range(20):
            cat.rotate(turn + 2 * number - 20).save(tmp_path / name / f"{number}.JPG")
    output = tmp_path / "saved.pt"
    words = ["--size=128", "--batch=8", "--epochs=4", "--rate=5e-3", f"--output={output}"]
    assert "epoch 4: 100%" in run(driver, ROOT / "examples/fine_tune.py", tmp_path, *words)
    assert torch.load(output)["classes"] == ["upright", "upside down"]
