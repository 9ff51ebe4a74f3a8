"""The .npy files that `polyop run` takes and refuses. Each test is one run with many inputs."""

import itertools
import math
import pickle
import struct
import unittest

from command import CommandTest
from model_files import TYPES, copying_model, npy, npy_with_header, read_npy


def header(descr="'<f4'", shape="(1,)", fortran="False"):
    return f"{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}"


def extremes(code):
    bits = 8 * int(code[1])
    return {
        "b": [False, True],
        "f": [-0.5, 65504, math.inf, 2**-24],
        "i": [-(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1],
        "u": [0, 1, 2**bits - 2],
    }[code[0]]


class Npy(CommandTest):
    def copy(self, cases, status):
        """A case is a file, and the type of the input that it is given for."""
        copies = [(f"x{i}", f"y{i}", code) for i, (_, code, _) in enumerate(cases)]
        words = [f"--input=x{i}={self.write(str(i), case[0])}" for i, case in enumerate(cases)]
        model = self.write("model.onnx", copying_model(*copies))
        return self.polyop("run", model, *words, "--output-dir=out", status=status)

    def accepts(self, *cases):
        self.copy(cases, status=0)
        for i, (data, _, expected) in enumerate(cases):
            self.assertEqual(read_npy(self.folder / f"out/y{i}.npy"), expected, data)

    def refuses(self, *cases):
        lines = self.copy(cases, status=1).stderr.splitlines()
        self.assertEqual(len(lines), len(cases), lines)
        for i, (_, _, reason) in enumerate(cases):
            self.assertIn(f"input 'x{i}'", lines[i])
            self.assertIn(reason, lines[i])

    def test_every_type_order_and_version(self):
        codes = [code for code in TYPES if code != "bfloat16"]
        cases = []
        for code, order, version in itertools.product(codes, "<>=", (1, 2, 3)):
            values = extremes(code)
            data = npy(values, code, order=order, version=version)
            cases.append((data, code, (code, (len(values),), values)))
        self.accepts(*cases)

    def test_shapes(self):
        by_first_index = [12 * i + 4 * j + k for k in range(4) for j in range(3) for i in range(2)]
        deep = (1, 2, 1, 1, 1, 1, 3, 1)
        self.accepts(
            (npy([5], shape=()), "f4", ("f4", (), [5])),
            (npy([5], shape=(), fortran=True), "f4", ("f4", (), [5])),
            (npy([]), "f4", ("f4", (0,), [])),
            (npy([], "f8", (3, 0, 2), fortran=True), "f4", ("f4", (3, 0, 2), [])),
            (npy(range(6), shape=deep), "f4", ("f4", deep, list(range(6)))),
            (
                npy(by_first_index, "f8", (2, 3, 4), order=">", fortran=True),
                "f4",
                ("f4", (2, 3, 4), list(range(24))),
            ),
        )

    def test_headers_of_other_writers(self):
        data, expected = struct.pack("<2f", 1, 2), ("f4", (2, 1), [1, 2])
        self.accepts(
            (npy_with_header(header(shape="(2L, 1L)"), data), "f4", expected),
            (
                npy_with_header('{"shape":(2,1,),"descr":"f4","fortran_order":False}', data),
                "f4",
                expected,
            ),
            (npy_with_header(header(shape="( 2 , 1 )") + " " * 70000, data, 2), "f4", expected),
            (npy([1, 2], shape=(2, 1)) + npy([3]), "f4", expected),
        )

    def test_any_byte_but_zero_is_true(self):
        self.accepts((npy_with_header(header("'|b1'"), b"\xff"), "u1", ("u1", (1,), [1])))

    def test_conversions(self):
        cases = [
            ("f8", [0.1, -math.inf, 1e-60], "f4", [13421773 / 2**27, -math.inf, 0]),
            ("f2", [0.5, 65504], "f4", [0.5, 65504]),
            ("f4", [1 + 2**-11, 1 + 3 * 2**-11], "f2", [1, 1 + 2**-9]),
            ("f4", [2**-149], "f8", [2**-149]),
            ("i4", [-(2**31), 7], "i8", [-(2**31), 7]),
            ("i8", [-(2**31), 2**31 - 1], "i4", [-(2**31), 2**31 - 1]),
            ("u8", [2**63 - 1], "i8", [2**63 - 1]),
            ("i8", [0, 1], "b1", [False, True]),
            ("b1", [True, False], "i8", [1, 0]),
        ]
        self.accepts(
            *(
                (npy(given, old), new, (new, (len(given),), kept))
                for old, given, new, kept in cases
            ),
            (npy([1 + 3 * 2**-8]), "bfloat16", ("f4", (1,), [1 + 2**-6])),
        )

    def test_conversions_that_would_change_values(self):
        self.refuses(
            (npy([0, 2**31], "i8"), "i4", "element 1 is 2147483648, which int32 cannot hold"),
            (npy([-1], "i8"), "u8", "element 0 is -1, which uint64 cannot hold"),
            (npy([2**63], "u8"), "i8", "is 9223372036854775808, which int64 cannot hold"),
            (npy([-1], "i1"), "u4", "is -1, which uint32 cannot hold"),
            (npy([2], "i4"), "b1", "is 2, which bool cannot hold"),
            (npy([1e39], "f8"), "f4", "is 1e+39, which float32 cannot hold"),
            (npy([1], "u1"), "f4", "must be float32 of any shape, but '6' is uint8 [1]"),
            (npy([1]), "i8", "float32 is not converted to int64"),
        )

    def test_every_truncation(self):
        whole = npy([1, 2], version=2)
        self.refuses(*((whole[:n], "f4", "cut short" if n else "empty") for n in range(len(whole))))

    def test_other_files(self):
        files = {
            b"1.0, 2.0, 3.0\n": "it is not a .npy file",
            b"PK\3\4": "zip archive, such as .npz",
            pickle.dumps([1.0]): "it is a pickle",
            npy([1], version=4): "its version is 4.0",
            b"\x93NUMPY\2\0\xff\xff\xff\xff": "has 4294967295 bytes; the limit is 1048576",
        }
        headers = {
            header("'|O'"): "pickled Python objects",
            header("[('a', '<f4'), ('b', '<i8')]"): "structured array",
            header("'<c8'"): "its type is '<c8'",
            header("'<f16'"): "its type is '<f16'",
            header("'<U3'"): "its type is '<U3'",
            header("''"): "its type is ''",
            header(shape="(2147483647,)"): "its data has 4 of 8589934588 bytes",
            header(shape="(2147483648,)"): "under 2^31 elements",
            header(shape="(65536, 65536, 65536, 65536)"): "under 2^31 elements",
            header(shape=f"(0, {10**30})"): "under 2^31 elements",
            header(shape=str((1,) * 9)): "more than 8 dimensions",
            header(shape="(-1,)"): 'a size should come before "-1,',
            header(shape="(1 1)"): ') should come before "1)',
            header(fortran="0"): "True or False should come",
            header(shape="(1,), 'shape': (1,)"): "repeated key 'shape'",
            header() + "x": "the end should come",
            "{'descr': '<f4', 'shape': ()}": "has no 'fortran_order'",
            "{'descr": "a string should come",
            "": "{ should come",
        }
        files |= {npy_with_header(text, bytes(4)): reason for text, reason in headers.items()}
        self.refuses(*((data, "f4", reason) for data, reason in files.items()))

    def test_paths_that_are_no_files(self):
        model = self.write("model.onnx", copying_model(("a", "y"), ("b", "z")))
        done = self.polyop("run", model, "--input=a=absent", "--input=b=.", status=1)
        self.assertIn("cannot read 'absent' for input 'a': No such file", done.stderr)
        self.assertIn("cannot read '.' for input 'b': Is a directory", done.stderr)


if __name__ == "__main__":
    unittest.main()
