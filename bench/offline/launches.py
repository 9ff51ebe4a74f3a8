"""How many kernels one run of a network launches in float16, on the card that executes nothing."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polyop
import torch
from matrix.table import print_table

from bench import networks
from bench.host_time import on_card
from bench.language_model import LanguageModel

IMAGE, TOKENS, STEPS = (1, 3, 224, 224), (1, 128, 768), (64, 1, 256)
WARM_UPS = 2  # in which weights are rearranged
PER_STEP = 1.3  # the most for a network with no target of its own


class Recurrent(torch.nn.LSTM):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x)[0]


@dataclass(frozen=True)
class Network:
    name: str
    make: Callable[[], torch.nn.Module]
    shape: tuple[int, ...] = IMAGE
    most: int | None = None
    without: Callable[[], torch.nn.Module] | None = None  # the part whose launches do not count


def encoder(layers: int) -> torch.nn.Module:
    return torch.nn.Sequential(*(networks.EncoderLayer() for _ in range(layers)))


def vit(layers: int) -> torch.nn.Module:
    return networks.VisionTransformer(depth=layers)


NETWORKS = (
    Network("ResNet-18", lambda: networks.resnet(18), most=32),
    Network("ResNet-50", lambda: networks.resnet(50), most=72),
    Network("MobileNetV2", networks.mobilenet_v2, most=60),
    Network("ConvNeXt-T", networks.convnext_tiny, most=110),
    Network("ViT-S", lambda: vit(12)),
    Network("a layer of ViT-S", lambda: vit(2), most=8, without=lambda: vit(1)),
    Network("a layer of BERT", lambda: encoder(2), TOKENS, 8, without=lambda: encoder(1)),
    Network("2-layer LSTM, 64 steps", lambda: Recurrent(256, 256, 2), STEPS, int(PER_STEP * 128)),
)


DECODERS = {
    "a token of SmolLM2-135M": LanguageModel(dtype="float16"),
    "a token of SmolLM2-135M, int4": LanguageModel(bits=4, dtype="float16"),
}
TOKEN_LAUNCHES = 250


def count_token(model: polyop.Model) -> dict[str, int]:
    decoder = polyop.Decoder(model, temperature=0.7, top_k=50, top_p=0.9)
    for _ in range(1 + WARM_UPS):
        decoder.step([1])
    before = model.device.kernel_stats().launches
    decoder.step([1])
    return {"launches": model.device.kernel_stats().launches - before}


def count_here(file: Path) -> dict[str, int]:
    if file.stem == "decoder":
        return count_token(polyop.Model(file))
    model = polyop.Model(file, float16=True)
    x = np.ones([int(size or 1) for size in model.inputs[0].shape or ()], np.float32)
    for _ in range(WARM_UPS):
        model.run(x)
    before = model.device.kernel_stats().launches
    model.run(x)
    return {"launches": model.device.kernel_stats().launches - before, "steps": len(model.steps())}


def count(network: torch.nn.Module, shape: tuple[int, ...]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        file = networks.exported(network.eval(), shape, folder)
        return on_card([sys.executable, "-m", "bench.offline.launches", str(file)])[0]


def rows(chosen: list[Network]) -> Iterator[list[object]]:
    for network in chosen:
        found = count(network.make(), network.shape)
        spared = count(network.without(), network.shape)["launches"] if network.without else 0
        launches, most = found["launches"] - spared, network.most or int(PER_STEP * found["steps"])
        yield [network.name, launches, most, "launches" if launches > most else ""]


def token_row(name: str) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "decoder.onnx")
        file.write_bytes(DECODERS[name].onnx())
        launches = on_card([sys.executable, "-m", "bench.offline.launches", str(file)])[0][
            "launches"
        ]
    return [name, launches, TOKEN_LAUNCHES, "launches" if launches > TOKEN_LAUNCHES else ""]


def report(text: str) -> tuple[int, int]:
    """Of the networks whose names contain the text: how many miss, and how many there are."""
    table = list(rows([network for network in NETWORKS if text in network.name]))
    table += [token_row(name) for name in DECODERS if text in name]
    if table:
        print("launches in float16 on navi31")
        print_table([["network", "launches", "target", "misses"], *table])
        print(flush=True)
    return sum(bool(row[-1]) for row in table), len(table)


if __name__ == "__main__":
    print(json.dumps(count_here(Path(sys.argv[1]))))
