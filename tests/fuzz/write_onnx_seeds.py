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
    """Each of the text's parts is an output, an operator, and its inputs and attributes.

    An input that is left out is "-"."""
    nodes = []
    for part in text.split(";"):
        output, operator, *words = part.split()
        domain, _, operator = operator.rpartition(".")
        inputs = [word.strip("-") for word in words if "=" not in word]
        nodes.append(node(operator, inputs, output) + field(7, domain))
        for name, value in (word.split("=") for word in words if "=" in word):
            kind, number = (INTS, 8) if name in ("axes", "perm") else (INT, 3)
            numbers = field(number, *map(int, value.split(",")))
            nodes[-1] += field(5, field(1, name) + numbers + field(20, kind))
    constants = [
        field(8, name) + given if isinstance(given, bytes) else weight(name, *given)
        for name, given in weights.items()
    ]
    return model(nodes, [port("x", "f4", shape)], [port("y")], constants)


def scalar(value):
    return (), [value]


def raw(code, shape, size):
    """A tensor of ONNX's type of that number, with so many bytes."""
    return field(1, *shape) + field(2, code) + field(9, (b"\2\0\0\0" * size)[:size])


UINT8, INT32, INT64, FLOAT8, INT4, FLOAT6 = 2, 6, 7, 17, 22, 27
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
    "decoder": chain(
        "n SimplifiedLayerNormalization x row;"
        "g com.microsoft.MatMulNBits n w s K=32 N=32 block_size=32;"
        "u com.microsoft.MatMulNBits n v t K=32 N=32 block_size=32;"
        "e Sigmoid g; f Mul g e; m Mul f u;"
        "a com.microsoft.GroupQueryAttention m - - - - last total num_heads=2 kv_num_heads=1;"
        "y com.microsoft.SkipSimplifiedLayerNormalization a a half",
        (1, "n", 32),
        row=((32,), [1] * 32),
        half=((16,), [1] * 16),
        **dict.fromkeys("wv", raw(UINT8, (32, 1, 16), 512)),
        **dict.fromkeys("st", ((32,), [1] * 32)),
        last=raw(INT32, (1,), 4),
        total=raw(INT32, (), 4),
    ),
    "quantized": chain(
        "q QuantizeLinear x s z; d DequantizeLinear q s z; f DequantizeLinear w s; c Conv d f;"
        "p QuantizeLinear c s z; a com.microsoft.QLinearAdd p s z q s z s z;"
        "r DequantizeLinear a s z;"
        "b DequantizeLinear nibbles blocks axis=0 block_size=2; y MatMul r b",
        ("n", 4, 4, 4),
        s=scalar(0.5),
        z=raw(UINT8, (), 1),
        w=raw(UINT8, (4, 4, 1, 1), 16),
        nibbles=raw(INT4, (4, 4), 8),
        blocks=((2, 4), [1] * 8),
    ),
    "narrow_and_tall": chain(
        "a CastLike x eight; b Cast six to=1; c Add a b; d Unsqueeze c axes=0,1,2,3,4,5,6,7;"
        "e Transpose d; f Add e e; g ReduceMean f axes=1; h Concat g g axis=0; y Flatten h",
        ("n", 4),
        eight=raw(FLOAT8, (4,), 4),
        six=raw(FLOAT6, (4,), 3),
    ),
    "embedding": chain(
        "t com.microsoft.GatherBlockQuantized table at s block_size=16;"
        "a com.microsoft.MultiHeadAttention t t t num_heads=2; y Add a x",
        (1,),
        table=raw(INT4, (3, 16), 24),
        at=raw(INT64, (1, 1), 8),
        s=((3, 1), [1] * 3),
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
