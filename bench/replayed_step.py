"""Run by host_time.py: prints each round's seconds for a ResNet-18 step, called and replayed."""

import json
import statistics
import sys
import timeit
from collections.abc import Callable

import polyop

from bench import layers
from bench.resnet_polyop import Training

BATCH, SAMPLES = 16, 21


def zeros(*shape: int) -> polyop.Tensor:
    return polyop.fill(shape=shape, layout="channels_last")


def median_seconds(action: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(action, number=1, repeat=SAMPLES))


def main(rounds: str) -> None:
    weights: list[polyop.Tensor] = []
    for layer in layers.resnet(18):
        outputs, inputs, *window = layer.filter_shape()
        weights += zeros(outputs, *window, inputs), zeros(outputs), zeros(outputs)
    step = Training([*weights, zeros(1000, 512), zeros(1000)])
    images, labels = zeros(BATCH, 224, 224, 3), polyop.fill(dtype="int64", shape=[BATCH])
    step(images, labels)
    with polyop.Recording() as recording:
        step(images, labels)
    for _ in range(int(rounds)):
        eager = median_seconds(lambda: step(images, labels))
        print(json.dumps({"eager": eager, "replayed": median_seconds(recording.replay)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
