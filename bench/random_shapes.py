"""Cases drawn from a seed, which show whether tuning for the fixed ones holds for others."""

import math
import os
import random
from collections.abc import Iterator

from bench.contractions import Convolution, Direction, Gemm
from bench.layers import ConvLayer
from bench.operation import Layout

SEED = os.environ.get("POLYOP_BENCH_SEED", "0")
COUNT = 24
FLOPS = range(10**7, 4 * 10**9)  # more than a call's own cost, and over quickly on a CPU
MOST_ELEMENTS = 8 << 20


def _between(source: random.Random, low: int, high: int) -> int:
    """As many small ones as large ones, and half of them multiples of 8."""
    size = round(math.exp(source.uniform(math.log(low), math.log(high))))
    return max(size // 8 * 8, low) if source.random() < 0.5 else size


def gemms() -> Iterator[Gemm]:
    source = random.Random(SEED)
    while True:
        m, n, k = (_between(source, 8, 2800) for _ in range(3))
        if 2 * m * n * k in FLOPS:
            yield Gemm(m, n, k, source.random() < 0.25, source.random() < 0.5)


def convolutions() -> Iterator[Convolution]:
    source = random.Random(SEED)
    while True:
        inward, outward = (_between(source, 8, 640) for _ in range(2))
        kernel, stride = source.choice((1, 1, 3, 3, 3, 5)), source.choice((1, 1, 2))
        layer = ConvLayer(inward, outward, _between(source, 7, 128), kernel, stride)
        batch = source.choice((1, 1, 2, 4, 8))
        largest = max(map(math.prod, (layer.input_shape(batch), layer.filter_shape())))
        if layer.flops(batch) in FLOPS and largest <= MOST_ELEMENTS:
            yield Convolution(layer, batch, Direction.FORWARD, source.choice(list(Layout)))
