"""Writes the models that fuzz_onnx starts from into a folder: ONNX's tests, and what is fused."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from model_files import field, model, node, port, weight

TEST_DATA = Path("/usr/share/libonnx-testdata/data")
MAX_BYTES = 8192
INT, INTS = 2, 7


def with_constant_settings(case):
    """The mock reads back only zeros, so small inputs after the first become initializers."""
    inputs = sorted(case.glob("test_data_set_0/input_*.pb"))[1:]
    small = [path.read_bytes() for path in inputs if path.stat().st_size < 400]
    return (case / "model.onnx").read_bytes() + field(7, field(5, *small))


def chain(text, shape, **weights):
    """Each of the text's parts is an output, an operator, and its inputs and attributes."""
    nodes = []
    for part in text.split(";"):
        output, operator, *words = part.split()
        nodes.append(node(operator, [word for word in words if "=" not in word], output))
        for name, value in (word.split("=") for word in words if "=" in word):
            kind, number = (INTS, 8) if name in ("axes", "perm") else (INT, 3)
            numbers = field(number, *map(int, value.split(",")))
            nodes[-1] += field(5, field(1, name) + numbers + field(20, kind))
    constants = [weight(name, *given) for name, given in weights.items()]
    return model(nodes, [port("x", "f4", shape)], [port("y")], constants)


def scalar(value):
    return (), [value]


ROW = ((4,), [1] * 4)
FUSED = {
    "attention": chain(
        "k Transpose x perm=0,1,3,2; q Mul x half; s MatMul q k; t Div s half; m Greater row half;"
        "u Add t row; w Where m u low; p Softmax w; n IsNaN p; g Where n zero p; c Cast g to=1;"
        "y MatMul c x",
        ("n", 2, 4, 4),
        half=scalar(0.5),
        low=scalar(-1e30),
        zero=scalar(0),
        row=ROW,
    ),
    "layer_norm": chain(
        "m ReduceMean x axes=1; d Sub x m; s Pow d two; v ReduceMean s axes=1; e Add v two;"
        "r Sqrt e; n Div d r; g Mul n row; y Add g row",
        ("n", 4),
        two=scalar(2),
        row=ROW,
    ),
    "linear": chain(
        "p MatMul x w; b Add row p; a Add b x; d Div a root; e Erf d; f Add e one; g Mul a f;"
        "y Mul g half",
        ("n", 4),
        w=((4, 4), [1] * 16),
        row=ROW,
        root=scalar(2**0.5),
        one=scalar(1),
        half=scalar(0.5),
    ),
    "convolution": chain(
        "c Conv x w row; n BatchNormalization c row row row row; a Add n x; y Clip a low high",
        ("n", 4, 5, 5),
        w=((4, 4, 1, 1), [1] * 16),
        row=ROW,
        low=scalar(0),
        high=scalar(6),
    ),
}

folder = Path(sys.argv[1])
folder.mkdir()
cases = [path.parent for path in TEST_DATA.glob("*/*/model.onnx")]
if not cases:
    sys.exit(f"no tests are in {TEST_DATA}; install libonnx-testdata")
for name, data in ({case.name: with_constant_settings(case) for case in cases} | FUSED).items():
    if len(data) <= MAX_BYTES:
        (folder / name).write_bytes(data)
