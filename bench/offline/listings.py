"""What a kernel's main loop is made of, from its compiler's listing."""

import re
from collections.abc import Callable, Iterator, Sequence


def loops_in(listing: str) -> Iterator[list[str]]:
    """The instructions from each label to each jump back to it."""
    lines = [re.sub(r"(//|;).*", "", line).strip() for line in listing.splitlines()]
    labels: dict[str, int] = {}
    for number, line in enumerate(lines):
        if line.endswith(":"):
            labels[line[:-1]] = number
        elif re.search(r"\b(s_c?branch\w*|jmpi|goto(\.b)?|while)\b", line):
            yield from (lines[labels[word] : number] for word in line.split() if word in labels)


def count_amd(loop: Sequence[str]) -> tuple[int, int]:
    alu = [line for line in loop if line.startswith("v_")]
    multiply_add = re.compile(r"v_(fmac?|ma[cd]|fma_mix|dual_fmac)_f32")
    return sum(bool(multiply_add.match(line)) for line in alu), len(alu)


def count_intel(loop: Sequence[str]) -> tuple[int, int]:
    """Scalar instructions count too, as they take the same slots."""
    operations = [re.sub(r"^\([^)]*\) *", "", line) for line in loop if "|M" in line]
    alu = [line for line in operations if not re.match(r"send|sync|jmpi|goto|join|while", line)]
    return sum(line.startswith("mad") and ":f " in line for line in alu), len(alu)


def multiply_add_share(listing: str, count: Callable[[Sequence[str]], tuple[int, int]]) -> int:
    """In the shortest loop that has the most of them. Both sides of a branch count."""
    counts = [count(loop) for loop in loops_in(listing)]
    multiply_adds, all_alu = max(counts, key=lambda each: (each[0], -each[1]), default=(0, 0))
    return 100 * multiply_adds // max(all_alu, 1)


def matrix_loop(listing: str) -> tuple[int, int]:
    """AMD's matrix instructions and 16-byte loads, in the loop that has the most of the first."""
    counts = (
        (sum("v_wmma" in line for line in loop), sum("buffer_load_b128" in line for line in loop))
        for loop in loops_in(listing)
    )
    return max(counts, default=(0, 0))
