"""The wheel, as `./run test-python` installs it in a new virtual environment."""

import os
import re
import subprocess
from pathlib import Path

import polyop
import pytest

from bench import pretrained

ROOT = Path(__file__).parents[2]


@pytest.fixture
def venv():
    if "POLYOP_TEST_VENV" not in os.environ:
        pytest.fail("POLYOP_TEST_VENV is not set; run these tests with ./run test-python")
    return Path(os.environ["POLYOP_TEST_VENV"])


@pytest.fixture
def run(venv, tmp_path):
    """Runs one of the environment's commands outside the checkout, and returns its output."""

    def run(command, *arguments):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [venv / "bin" / command, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    return run


@pytest.mark.parametrize("driver", ["opencl", "vulkan"])
def test_training_step(run, venv, driver):
    imported = run("python", "-c", (ROOT / "python/tests/train_step.py").read_text(), driver)
    assert Path(imported.strip()).is_relative_to(venv)


def test_command(run):
    listing = run("polyop", "devices")
    assert all(device.selector in listing for device in polyop.devices())
    assert run("python", "-m", "polyop", "devices") == listing
    with pytest.raises(subprocess.CalledProcessError):
        run("polyop", "no-such-command")


def test_metadata(venv):
    (package,) = venv.glob("lib/*/site-packages/polyop")
    assert (package / "py.typed").exists()
    for source in (ROOT / "integrations/torch").rglob("*.py"):
        assert (package / source.relative_to(ROOT / "integrations")).exists()
    wheel = package.with_name(f"polyop-{polyop.__version__}.dist-info") / "WHEEL"
    assert re.search("^Tag: py3-none-(?!any)", wheel.read_text(), re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_snippets_print_what_their_comments_say(run, page, tmp_path):
    (tmp_path / "minilm.onnx").symlink_to(pretrained.download(*pretrained.MINILM))
    code = "".join(
        re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.M)
    )
    promised = re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE)
    assert promised
    assert run("python", "-c", code).splitlines() == promised
