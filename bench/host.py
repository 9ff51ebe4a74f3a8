"""Keeps the libraries that share this process from slowing each other."""

import ctypes
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h
LONGEST_SPIN_SECONDS = 0.3


def keep_freed_memory() -> bool:
    """Makes malloc a pool, as polyop has. Otherwise glibc unmaps each large tensor that PyTorch
    frees, and the time of an operator on the CPU is mostly that of page faults."""
    try:
        mallopt = ctypes.CDLL(None).mallopt
    except (AttributeError, OSError, TypeError):
        return False
    return bool(mallopt(M_MMAP_MAX, 0) and mallopt(M_TRIM_THRESHOLD, -1))


@cache
def _llvm_openmp() -> ctypes.CDLL | None:
    """LLVM's or Intel's runtime, if PyTorch has loaded one. GCC's spins only briefly."""
    with suppress(OSError):
        for line in Path("/proc/self/maps").read_text().splitlines():
            path = line.split(maxsplit=5)[-1]
            if Path(path).name.startswith(("libomp.", "libiomp5.")):
                return ctypes.CDLL(path)
    return None


def _is_another_thread_running() -> bool:
    tasks = Path("/proc/self/task")
    if not tasks.is_dir():
        before = time.process_time()
        time.sleep(0.01)
        return time.process_time() - before > 0.001
    for task in tasks.iterdir():
        with suppress(OSError):  # it may have just ended
            state = (task / "stat").read_text().rpartition(")")[2].split()[0]
            if state == "R" and int(task.name) != threading.get_native_id():
                return True
    return False


def rest_openmp_threads() -> None:
    """PyTorch's threads spin for up to 200 ms after a call, on the cores that the next contender
    needs. This ends the spin, and leaves PyTorch's next turn as it would have been."""
    runtime = _llvm_openmp()
    if runtime:
        usual = runtime.kmp_get_blocktime()
        runtime.kmp_set_blocktime(0)
        torch.zeros(torch.get_num_threads() << 16)  # threads learn of it in a parallel region
        runtime.kmp_set_blocktime(usual)
    wait_for_spinning_threads()


def wait_for_spinning_threads() -> None:
    deadline = time.perf_counter() + LONGEST_SPIN_SECONDS
    while _is_another_thread_running() and time.perf_counter() < deadline:
        time.sleep(0.0002)
