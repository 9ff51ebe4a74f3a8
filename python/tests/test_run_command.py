"""The wheel's `polyop run`, against NumPy's own files and PyTorch's resizing."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
from model_files import copying_model, model, node, port


@pytest.fixture
def output_of(tmp_path):
    """Runs a model whose output is y."""

    def output_of(data, *options):
        (tmp_path / "model.onnx").write_bytes(data)
        command = Path(os.environ["POLYOP_TEST_VENV"]) / "bin/polyop"
        words = [command, "run", "model.onnx", *options, "--output-dir=."]
        subprocess.run(words, cwd=tmp_path, check=True)
        return np.load(tmp_path / "y.npy")

    return output_of


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_numpy_files(output_of, tmp_path, version):
    x = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(">f8", order="F")
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, x, version)
    y = output_of(model([node("Relu", ["x"], "y")], [port("x")], [port("y")]), "--input=x.npy")
    assert y.dtype == np.float32
    np.testing.assert_array_equal(y, np.maximum(x, 0).astype(np.float32))


@pytest.mark.parametrize(("height", "width"), [(375, 500), (1201, 803), (37, 111)])
def test_image_is_prepared_as_by_pytorch(output_of, tmp_path, height, width):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
    (tmp_path / "x.ppm").write_bytes(f"P6 {width} {height} 255\n".encode() + pixels.tobytes())

    size = [256 * side // min(height, width) for side in (height, width)]
    image = torch.from_numpy(pixels / 255).permute(2, 0, 1)[None]
    image = torch.nn.functional.interpolate(image, size, mode="bilinear", antialias=True).numpy()
    top, left = (round((side - 224) / 2) for side in size)
    means, deviations = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 3, 1, 1))
    expected = (image[..., top : top + 224, left : left + 224] - means) / deviations

    y = output_of(copying_model(("x", "y", "f4", ("batch", 3, 224, 224))), "--image=x.ppm")
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-6)
