"""The process that probes.py times: loads ResNet-18 from a folder, and prints an image's logits."""

import sys
from pathlib import Path

import numpy as np
import polyop

from bench.resnet_polyop import Inference


def main(selector: str, folder: str) -> None:
    device = polyop.Device(selector, gemm="builtin")
    image, *weights = (
        polyop.tensor(np.load(file, mmap_mode="r"), device, layout="channels_last")
        for file in sorted(Path(folder).iterdir())
    )
    print(*Inference(weights)(image).numpy()[0].tolist(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
