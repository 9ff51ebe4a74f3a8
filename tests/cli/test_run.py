"""`polyop run`: its arguments, and what it prints and writes."""

import math
import re
import shlex
import unittest

from command import HOSTILE_NAME, POLYOP, CommandTest
from model_files import copying_model, field, model, node, npy, port, read_npy, weight


class Run(CommandTest):
    def run_model(self, data, *words, **settings):
        return self.polyop("run", self.write("model.onnx", data), *words, **settings)

    def values(self, path):
        return read_npy(self.folder / path)[2]


class Checking(Run):
    def test_every_lack_is_listed_however_many(self):
        names = [f"AnOperatorThatDoesNotExist{i}" for i in range(100)]
        nodes = [node(name, ["x"], f"y{i}") for i, name in enumerate(names)]
        mode = field(5, field(1, "mode") + field(4, "mirror") + field(20, 3))
        branch = field(1, node("Pad", ["x"], "padded") + mode) + field(12, port("padded"))
        choice = node("If", ["x"], "z") + field(
            5, field(1, "then_branch") + field(6, branch) + field(20, 5)
        )
        result = self.run_model(
            model([*nodes, choice], [port("x")], [port("z")]), "--check", status=1
        )
        expected = ["polyop lacks:", *names, 'Pad (mode is "mirror")']
        self.assertEqual([line.strip() for line in result.stdout.splitlines()], expected)

    def test_a_supported_model_needs_no_inputs(self):
        result = self.run_model(copying_model(("x", "y", "f4", [2])), "--check")
        self.assertEqual(result.stdout, "polyop has all that the model names.\n")


class Computing(Run):
    MODEL = model(
        [
            node("Mul", ["x", "scale"], "scaled", "first"),
            node("Softmax", ["scaled"], "y", "second"),
            node("Softmax", ["y"], "z", "third"),
        ],
        [port("x", "f4", ["batch", 2])],
        [port("scaled", "f4", ["batch", 2]), port("y", "f4", ["batch", 2]), port("z")],
        [weight("scale", [2], [1, -1])],
    )
    X = (1 + 2**-12, 2, 0, 0)

    def compute(self, *words, **settings):
        x = self.write("x.npy", npy(self.X, shape=(2, 2)))
        words = ("--input", f"x={x}", "--output-dir", "new/out", *words)
        return self.run_model(self.MODEL, *words, **settings)

    def test_both_drivers(self):
        for driver in ("opencl", "vulkan"):
            done = self.compute("--device", driver, POLYOP_DEVICE="no such device")
            self.assertIn("y: float32 [2,2] -> new/out/y.npy\n", done.stdout)
            self.assertEqual(self.values("new/out/scaled.npy"), [self.X[0], -2, 0, 0])
            first = 1 / (1 + math.exp(-self.X[0] - 2))
            expected = (first, 1 - first, 0.5, 0.5)
            for got, wanted in zip(self.values("new/out/y.npy"), expected, strict=True):
                self.assertAlmostEqual(got, wanted, places=6)

    def test_fp16_rounds_products_but_keeps_the_types(self):
        product = model(
            [node("MatMul", ["x", "w"], "y")],
            [port("x", "f4", [1, 2])],
            [port("y")],
            [weight("w", [2, 2], [1, 0, 0, -1])],
        )
        x = self.write("x.npy", npy(self.X[:2], shape=(1, 2)))
        self.run_model(product, "--input", x, "--output-dir=out", "--fp16")
        self.assertEqual(read_npy(self.folder / "out/y.npy"), ("f4", (1, 2), [1, -2]))

    def test_an_input_with_a_default(self):
        ports = [port("gain", "f4", [1]), port("x", "f4", [1])]
        scaling = model(
            [node("Mul", ["x", "gain"], "y")], ports, [port("y")], [weight("gain", [1], [2])]
        )
        listed = self.run_model(scaling, status=2).stderr
        self.assertIn("gain=FILE.npy   float32 [1], optional", listed)
        x = self.write("x.npy", npy([3]))
        self.assertIn("\n  6\n", self.run_model(scaling, "--input", x).stdout)
        self.assertIn("\n  9\n", self.run_model(scaling, "--input", x, f"--input=gain={x}").stdout)

    def test_profile(self):
        files, device, operators, steps = self.compute("--profile").stdout.split("\n\n")
        self.assertIn("z.npy", files)
        self.assertRegex(device, r"^opencl:0, .*\ntimed runs: \d+, after two to warm up$")
        rows = {row[0]: row[1:] for row in map(str.split, operators.splitlines()[1:])}
        self.assertEqual(
            {name: row[3] for name, row in rows.items()}, {"Mul": "1", "Softmax": "2", "total": "3"}
        )
        total = rows.pop("total")
        self.assertEqual(int(total[2]), sum(int(row[2]) for row in rows.values()))
        self.assertGreaterEqual(int(total[2]), 3)
        times = [float(row[0]) for row in rows.values()]
        self.assertEqual(times, sorted(times, reverse=True))
        self.assertGreater(float(total[0]), 0)
        self.assertAlmostEqual(float(total[0]), sum(times), delta=0.002)
        names = [line.split()[-1] for line in steps.splitlines()[1:]]
        self.assertCountEqual(names, ["first", "second", "third"])

    def test_summary_without_a_folder(self):
        arrays = {
            "f4": [math.nan, *range(-2, 7)],
            "i8": [2**63 - 1, -5],
            "b1": [],
        }
        done = self.run_model(
            copying_model(*((code, f"{code} copy", code) for code in arrays)),
            *(f"--input={code}={self.write(code, npy(arrays[code], code))}" for code in arrays),
        )
        self.assertEqual(
            done.stdout.splitlines(),
            [
                "f4 copy: float32 [10]",
                "  nan -2 -1 0 1 2 3 4 ...",
                "  min -2, max 6, mean 2",
                "  NaN in 1 of 10",
                "i8 copy: int64 [2]",
                "  9223372036854775807 -5",
                "b1 copy: bool [0]",
            ],
        )
        self.assertEqual(list(self.folder.glob("**/*.npy")), [])

    def test_model_without_inputs(self):
        constant = model([node("Identity", ["w"], "y")], [], [port("y")], [weight("w", [], [7])])
        self.assertEqual(self.run_model(constant).stdout, "y: float32 []\n  7\n")
        self.assertIn("takes no inputs", self.run_model(constant, "--input=x", status=2).stderr)


class Arguments(Run):
    ONE = copying_model(("x", "y"))
    TWO = copying_model(("ids", "a", "i8", ["batch", None, 3]), ("mask", "b", "b1"))
    EXPECTED = (
        "The model takes:\n"
        "  --input ids=FILE.npy   int64 [batch,?,3]\n"
        "  --input mask=FILE.npy   bool of any shape\n"
    )

    def test_help(self):
        self.assertRegex(self.polyop("--help").stdout, r"\n  run +run an ONNX model")
        self.assertIn("--output-dir DIR", self.polyop("run", "--help").stdout)

    def test_mistakes(self):
        for words, message in (
            ("", "no model was given"),
            ("a.onnx b.onnx", "unexpected argument 'b.onnx'"),
            ("a.onnx --fp32", "unexpected argument '--fp32'"),
            ("a.onnx --input", "--input needs a value"),
            ("a.onnx --output-dir=", "--output-dir needs a value"),
            ("a.onnx --image a.jpg --image b.jpg", "--image is given twice"),
        ):
            self.assertIn(message, self.polyop("run", *words.split(), status=2).stderr)

    def test_wrong_names_bring_what_the_model_takes(self):
        for words, message in (
            ("", "input 'ids' is not given"),
            ("--input ids=a", "input 'mask' is not given"),
            ("--input IDs=a", "the model has no input 'IDs'"),
            ("--input ids=a --input ids=b", "input 'ids' is given twice"),
            ("--input ids=", "--input is 'ids=', with no file"),
            ("--input a", "--input is 'a'; it must be NAME=FILE unless the model has one input"),
            ("--image a", "--image is for the one input that --input leaves, but 2 are left"),
        ):
            done = self.run_model(self.TWO, *words.split(), status=2)
            self.assertEqual(done.stderr, f"polyop run: {message}\n{self.EXPECTED}")

    def test_wrong_shapes(self):
        for shape, reason in (((3,), "the number of dimensions"), ((1, 3, 1), "dimension 2")):
            self.write("a", npy([1, 1, 1], "i8", shape))
            done = self.run_model(
                self.TWO, "--input=ids=a", "--input=mask=a", "--output-dir=o", status=1
            )
            given = ",".join(map(str, shape))
            self.assertEqual(
                done.stderr,
                "polyop run: input 'ids' must be int64 [batch,?,3], "
                f"but 'a' is int64 [{given}]: {reason} differs\n",
            )
            self.assertFalse((self.folder / "o").exists())

    def test_one_input_needs_no_name(self):
        for name in ("x.npy", "rate=3.npy"):
            done = self.run_model(self.ONE, "--input", self.write(name, npy([4])))
            self.assertEqual(done.stdout, "y: float32 [1]\n  4\n")
        self.assertIn("no input 'z'", self.run_model(self.ONE, "--input=z=x.npy", status=2).stderr)

    def test_names_with_equals_and_slashes(self):
        names = ("a", "a=b", "/net/in:0")
        words = [f"--input={name}={self.write(f'={i}', npy([i]))}" for i, name in enumerate(names)]
        copies = [(name, f"y{i}") for i, name in enumerate(names)]
        self.run_model(copying_model(*copies), *reversed(words), "--output-dir=.")
        self.assertEqual([self.values(f"y{i}.npy") for i in range(3)], [[0], [1], [2]])

    def test_input_from_a_pipe(self):
        self.write("model.onnx", self.ONE)
        self.write("x.npy", npy(range(50000)))
        line = f"cat x.npy | {shlex.quote(POLYOP)} run model.onnx --input /dev/stdin --output-dir ."
        self.run_program(["sh", "-c", line], 0)
        self.assertEqual(self.values("y.npy"), list(range(50000)))

    def test_models_that_cannot_run(self):
        self.assertIn("absent.onnx", self.polyop("run", "absent.onnx", status=1).stderr)
        self.assertRegex(self.run_model(self.ONE[:30], status=1).stderr, r"^polyop run: \S")
        nodes = [node("Frobnicate", ["x"], "t"), node("Twiddle", ["t"], "y")]
        message = self.run_model(model(nodes, [port("x")], [port("y")]), status=1).stderr
        self.assertEqual(set(re.findall("Frobnicate|Twiddle", message)), {"Frobnicate", "Twiddle"})
        self.assertIn("absent", self.run_model(self.ONE, "--device=absent", status=1).stderr)


class Files(Run):
    def write_outputs(self, names, folder, **settings):
        """Output i holds the number i."""
        words = [f"--input=x{i}={self.write(f'x{i}', npy([i]))}" for i in range(len(names))]
        copies = [(f"x{i}", name) for i, name in enumerate(names)]
        return self.run_model(copying_model(*copies), *words, "--output-dir", folder, **settings)

    def test_names_stay_inside_and_apart(self):
        files = {
            "a/b": "a_b-0",
            "a_b": "a_b",
            "a\nb": "a_b-3",
            "a_b-2": "a_b-2",
            "../up": "_._up",
            "..": "_.",
            "/head/Gemm_output_0": "_head_Gemm_output_0",
            "onnx::Add 5é": "onnx::Add 5é",
            "Y": "Y",
            "y": "y",
            "x" + "é" * 200: "x" + "é" * 119,
            "x" + "é" * 201: "x" + "é" * 119 + "-11",
        }
        done = self.write_outputs(list(files), "deep/out/")
        paths = [f"deep/out/{stem}.npy" for stem in files.values()]
        self.assertEqual([line.split(" -> ")[1] for line in done.stdout.splitlines()], paths)
        self.assertEqual([self.values(path) for path in paths], [[i] for i in range(len(paths))])
        self.assertCountEqual(self.folder.glob("**/*.npy"), [self.folder / path for path in paths])

    def test_names_do_not_control_the_terminal(self):
        name = HOSTILE_NAME[:-1]
        printed = self.write_outputs([name], "out").stdout
        printed += self.run_model(copying_model((name, "y")), status=2).stderr
        self.assertEqual(printed.count("[2J"), 4)
        self.assertNotIn("\x1b", printed)

    def test_links_are_replaced_and_not_followed(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/y.npy").symlink_to("../" + self.write("precious", b"kept"))
        self.write_outputs(["y"], "out")
        self.assertEqual((self.read("precious"), self.values("out/y.npy")), ("kept", [0]))

    def test_folder_that_cannot_be_made(self):
        for folder in (self.write("file", b""), "file/out"):
            done = self.write_outputs(["y"], folder, status=1)
            self.assertIn(f"cannot make the folder '{folder}': Not a directory", done.stderr)

    def test_one_failed_write_spares_the_others(self):
        (self.folder / "out/y.npy").mkdir(parents=True)
        done = self.write_outputs(["y", "z"], "out", status=1)
        self.assertIn("cannot write 'out/y.npy'", done.stderr)
        self.assertEqual(done.stdout, "z: float32 [1] -> out/z.npy\n")

    def test_a_full_disk_keeps_the_last_results(self):
        self.write_outputs(["y", "z"], "out")
        (self.folder / "out/y.npy").chmod(0o600)
        self.write("x0", npy([7]))
        self.write("x1", npy([0] * 2**20))
        run = f"{shlex.quote(POLYOP)} run model.onnx --input x0=x0 --input x1=x1 --output-dir out"
        full = f"trap '' XFSZ; ulimit -f 4096; {run} --device vulkan"
        done = self.run_program(["sh", "-c", full], 1)
        self.assertIn("cannot write 'out/z.npy': File too large", done.stderr)
        kept = {file.name: self.values(file) for file in (self.folder / "out").iterdir()}
        self.assertEqual(kept, {"y.npy": [0], "z.npy": [1]})
        self.run_program(["sh", "-c", run], 0)
        self.assertEqual(self.values("out/y.npy"), [7])
        self.assertEqual((self.folder / "out/y.npy").stat().st_mode & 0o777, 0o600)

    def test_an_input_is_never_replaced(self):
        (self.folder / "same").symlink_to(".")
        (self.folder / "link").symlink_to(self.write("y.npy", npy([5], "f8")))
        for source, folder in (("y.npy", "."), ("link", "."), ("y.npy", "same")):
            words = "--input", source, "--output-dir", folder
            done = self.run_model(copying_model(("x", "y")), *words, status=1)
            self.assertIn(f"would replace the input '{source}'", done.stderr)
        self.assertEqual((self.folder / "y.npy").read_bytes(), npy([5], "f8"))
        self.write("z.npy", b"external weights")
        done = self.run_model(copying_model(("x", "z")), "--input=link", "--output-dir=.", status=1)
        self.assertIn("may hold the model's weights", done.stderr)


if __name__ == "__main__":
    unittest.main()
