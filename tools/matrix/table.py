"""Plain-text tables."""

from collections.abc import Sequence


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Numbers go to the right of their column, and so does the heading above them."""
    columns = list(zip(*rows, strict=True))
    widths = [max(len(str(cell)) for cell in column) for column in columns]
    sides = [">" if any(isinstance(cell, int) for cell in column) else "<" for column in columns]
    for row in rows:
        cells = zip(row, sides, widths, strict=True)
        print("  ".join(f"{cell!s:{side}{width}}" for cell, side, width in cells).rstrip())
