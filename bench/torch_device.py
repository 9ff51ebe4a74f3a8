"""polyop as a device of PyTorch, beside PyTorch's own.

Each contender has a process to itself, as importing polyop.torch changes PyTorch's accelerator.
"""

import importlib
import multiprocessing
import os
import statistics
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any

import polyop
import torch

from bench import host, networks, targets
from bench.contenders import NVIDIA_VENDOR_ID, TorchContender, peak_bytes_on_the_cpu
from bench.figure import Figure

WARM_UP_STEPS, SMALL_CALLS = 2, 200
POLYOP, COMPILED = "polyop", "polyop, compiled"


def set_up(selector: str, contender: str) -> None:
    host.keep_freed_memory()
    if contender in (POLYOP, COMPILED):
        os.environ["POLYOP_DEVICE"] = selector
        importlib.import_module("polyop.torch")
    else:
        TorchContender(use_cuda=contender == "cuda")  # which turns TF32 off


@cache
def training_step(contender: str, depth: int, batch: int) -> Callable[[], float]:
    torch.manual_seed(0)
    device = POLYOP if contender == COMPILED else contender
    # Each device draws its own numbers, so losses can be compared only without dropout.
    parts = [it for it in networks.resnet(depth) if not isinstance(it, torch.nn.Dropout)]
    model = torch.nn.Sequential(*parts).to(device)
    images = torch.randn(batch, 3, 224, 224).to(device)
    labels = torch.randint(networks.CLASSES, (batch,)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, 0.9)
    run = torch.compile(model, backend="polyop") if contender == COMPILED else model

    def step() -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(run(images), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def warm_up(contender: str, depth: int, batch: int) -> tuple[list[float], int]:
    """The first losses, and the most memory that they took."""
    losses: list[float] = []

    def steps() -> None:
        losses.extend(training_step(contender, depth, batch)() for _ in range(WARM_UP_STEPS))

    if contender == "cpu":
        return losses, peak_bytes_on_the_cpu(steps)
    steps()
    return losses, (torch.cuda if contender == "cuda" else torch.polyop).max_memory_allocated()


def step_seconds(contender: str, depth: int, batch: int) -> float:
    seconds = timeit.timeit(training_step(contender, depth, batch), number=1)
    host.rest_openmp_threads()
    return seconds


def small_call_seconds(contender: str) -> float:
    """The device's queue is emptied between the batches of calls, and not within one."""
    x = torch.ones(16, device=contender)
    batches = timeit.repeat(lambda: x + x, x.cpu, number=SMALL_CALLS, repeat=25)
    return statistics.median(batches) / SMALL_CALLS


def start(stack: ExitStack, selector: str, *contenders: str) -> Callable[..., dict[str, Any]]:
    """Gives a way to call a function in each one's process in turn."""
    context = multiprocessing.get_context("spawn")
    pools = {
        name: stack.enter_context(ProcessPoolExecutor(1, context, set_up, (selector, name)))
        for name in contenders
    }
    return lambda function, *arguments: {
        name: pool.submit(function, name, *arguments).result() for name, pool in pools.items()
    }


def lacks_hooks() -> str:
    return "" if torch.__version__ >= "2.10" else "cannot run: it needs PyTorch 2.10"


def ratios(
    name: str, at_most: float, rounds: list[dict[str, float]], own: str, peer: str
) -> Figure:
    ours, theirs = (statistics.median(it[who] for it in rounds) * 1e3 for who in (own, peer))
    note = f"{ours:.3g} ms beside {theirs:.3g} ms"
    return Figure(
        name, f"x {peer.upper()}'s time", at_most, [it[own] / it[peer] for it in rounds], note
    )


def training(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    is_nvidia = device.kind != "cpu" and device.vendor_id == NVIDIA_VENDOR_ID
    peer, depth, batch = (
        ("cuda", 50, 32) if is_nvidia and torch.cuda.is_available() else ("cpu", 18, 16)
    )
    name = f"ResNet-{depth} step in PyTorch"
    if lacks_hooks():
        yield Figure(name, "", 1, note=lacks_hooks())
        return
    with ExitStack() as stack:
        in_turn = start(stack, device.selector, POLYOP, COMPILED, peer)
        first = in_turn(warm_up, depth, batch)
        times = [in_turn(step_seconds, depth, batch) for _ in range(rounds)]
    for own, speed in zip((POLYOP, COMPILED), targets.TORCH_STEP_SPEEDS[peer], strict=True):
        label = name + own.removeprefix(POLYOP)
        if not torch.allclose(*(torch.tensor(first[it][0]) for it in (own, peer)), rtol=1e-3):
            yield Figure(label, "", 1, note="the losses differ", has_failed=True)
            continue
        yield ratios(label, round(1 / speed, 3), times, own, peer)
        note = f"{first[own][1] >> 20} MiB beside {first[peer][1] >> 20}"
        at_most, share = targets.MODEL_MEMORY_OVER_PEER, first[own][1] / first[peer][1]
        yield Figure("its peak memory", f"x {peer.upper()}'s", at_most, [share], note)


def small_operator(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    name, at_most = "a small eager operator in PyTorch", targets.TORCH_SMALL_CALL_OVER_CPU
    if lacks_hooks():
        yield Figure(name, "", at_most, note=lacks_hooks())
        return
    with ExitStack() as stack:
        in_turn = start(stack, device.selector, POLYOP, "cpu")
        times = [in_turn(small_call_seconds) for _ in range(rounds)]
    yield ratios(name, at_most, times, POLYOP, "cpu")
