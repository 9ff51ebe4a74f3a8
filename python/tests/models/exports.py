"""The networks as ONNX files, which are kept in $POLYOP_TEST_MODELS until their recipe changes."""

import hashlib
import logging
import shutil
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch

from bench import layers, pretrained

from . import networks

BATCH = {0: "batch"}
SEQUENCES = {0: "batch", 1: "sequence"}
IMAGES = {0: "batch", 2: "height", 3: "width"}


@dataclass(frozen=True)
class Export:
    """The network is exported at one shape, and is run at others."""

    make: Callable[[], torch.nn.Module]
    example: tuple[int, ...]
    dynamic_axes: dict[int, str]
    shapes: list[tuple[int, ...]]
    dynamo: bool = False
    opset: int | None = None

    def write(self, file):
        torch.manual_seed(0)
        if self.dynamo:
            options = {"dynamic_shapes": (self.dynamic_axes,), "external_data": True}
        else:
            # Folding constants would leave no batch norm for polyop to fold.
            options = {"dynamic_axes": {"x": self.dynamic_axes}, "do_constant_folding": False}
        options |= {"dynamo": self.dynamo, "opset_version": self.opset, "verbose": False}
        network, example = self.make().eval(), torch.randn(self.example)
        torch.onnx.export(network, (example,), file, input_names=["x"], **options)


def by_both(name, *recipe):
    return {f"{name}.script": Export(*recipe), f"{name}.dynamo": Export(*recipe, dynamo=True)}


EXPORTS = {
    **by_both(
        "resnet18", pretrained.resnet18, (2, 3, 64, 64), IMAGES, [(1, 3, 224, 224), (3, 3, 64, 48)]
    ),
    **by_both(
        "mobilenetv2",
        networks.mobilenet_v2,
        (2, 3, 64, 64),
        BATCH,
        [(1, 3, 64, 64), (3, 3, 64, 64)],
    ),
    **by_both("unet", networks.unet, (2, 3, 32, 32), BATCH, [(1, 3, 32, 32), (3, 3, 32, 32)]),
    # Each of PyTorch's exporters fixes the length in one of these two networks.
    "transformer.script": Export(
        networks.transformer_encoder, (2, 9, 64), BATCH, [(1, 9, 64), (3, 9, 64)]
    ),
    "transformer.dynamo": Export(
        networks.transformer_encoder, (2, 5, 64), SEQUENCES, [(1, 9, 64), (3, 20, 64)], dynamo=True
    ),
    "lstm.script": Export(
        networks.BidirectionalLstm, (2, 5, 24), SEQUENCES, [(1, 9, 24), (3, 4, 24)]
    ),
    "lstm.dynamo": Export(
        networks.BidirectionalLstm, (2, 5, 24), BATCH, [(1, 5, 24), (3, 5, 24)], dynamo=True
    ),
    **by_both("decoder", networks.Decoder, (2, 5, 64), SEQUENCES, [(1, 9, 64), (3, 20, 64)]),
    "gru.opset11": Export(networks.Gru, (2, 5, 24), SEQUENCES, [(1, 9, 24), (3, 4, 24)], opset=11),
    **{
        f"image_to_image.opset{opset}": Export(
            networks.image_to_image,
            (2, 3, 16, 16),
            IMAGES,
            [(1, 3, 20, 12), (3, 3, 20, 12)],
            opset=opset,
        )
        for opset in (9, 20)
    },
}


def exported(name, cache):
    """The path of the file. The folder is renamed into place, so none is ever half written."""
    sources = [__file__, networks.__file__, pretrained.__file__, layers.__file__]
    sources.append(networks.networks.__file__)
    recipe = [Path(source).read_text() for source in sources]
    recipe += [torch.__version__, version("onnx"), version("onnxscript")]
    folder = cache / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        for outdated in cache.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        unfinished = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=cache))
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            EXPORTS[name].write(unfinished / "model.onnx")
        unfinished.rename(folder)
    return folder / "model.onnx"
