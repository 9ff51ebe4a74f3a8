"""Writes the files that fuzz_npy starts from into a folder."""

import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from model_files import TYPES, npy

folder = Path(sys.argv[1])
folder.mkdir()
codes = [code for code, (_, letter) in TYPES.items() if letter]
for i, (code, order) in enumerate(itertools.product(codes, "<>")):
    data = npy(range(6), code, (2, 1, 3), order, fortran=i % 4 < 2, version=1 + i % 3)
    (folder / str(i)).write_bytes(data)
