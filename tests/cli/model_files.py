"""Small ONNX models and .npy files, made with the standard library alone."""

import ast
import math
import struct

# NumPy's code for a type: ONNX's number, and struct's letter.
TYPES = {
    "f4": (1, "f"),
    "u1": (2, "B"),
    "i1": (3, "b"),
    "u2": (4, "H"),
    "i2": (5, "h"),
    "i4": (6, "i"),
    "i8": (7, "q"),
    "b1": (9, "?"),
    "f2": (10, "e"),
    "f8": (11, "d"),
    "u4": (12, "I"),
    "u8": (13, "Q"),
    "bfloat16": (16, None),
}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, *values):
    """A protobuf field, once for each value."""
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def port(name, code="f4", shape=None):
    """A dimension is a size, a name, or None."""
    tensor_type = field(1, TYPES[code][0])
    if shape is not None:
        dims = [b"" if d is None else field(1 if isinstance(d, int) else 2, d) for d in shape]
        tensor_type += field(2, field(1, *dims))
    return field(1, name) + field(2, field(1, tensor_type))


def node(operator, inputs, output, name=""):
    return field(1, *inputs) + field(2, output) + field(3, name) + field(4, operator)


def weight(name, shape, values):
    data = struct.pack(f"<{len(values)}f", *values)
    return field(1, *shape) + field(2, TYPES["f4"][0]) + field(8, name) + field(9, data)


def model(nodes, inputs, outputs, weights=()):
    graph = field(1, *nodes) + field(2, "graph") + field(5, *weights)
    graph += field(11, *inputs) + field(12, *outputs)
    return field(1, 8) + field(7, graph) + field(8, field(2, 16))


def copying_model(*copies):
    """Each copy is an input's name, an output's name, a type and a shape."""
    return model(
        [node("Identity", [source], target) for source, target, *_ in copies],
        [port(source, *kind) for source, _, *kind in copies],
        [port(target, *kind) for _, target, *kind in copies],
    )


def npy_with_header(header, data=b"", version=1):
    text = header.encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + length + text + data


def npy(values, code="f4", shape=None, order="<", fortran=False, version=1):
    """The values are in the file's order."""
    shape = (len(values),) if shape is None else shape
    header = {"descr": order + code, "fortran_order": fortran, "shape": shape}
    data = struct.pack(f"{order.replace('|', '<')}{len(values)}{TYPES[code][1]}", *values)
    return npy_with_header(repr(header), data, version)


def read_npy(path):
    """The type, shape and values of a file, which must be laid out as NumPy would."""
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    assert data[:8] == b"\x93NUMPY\1\0" and start % 64 == 0 and data[start - 1] == ord("\n")
    header = ast.literal_eval(data[10:start].decode())
    code, shape = header["descr"][1:], header["shape"]
    order = "|" if code[1] == "1" else "<"
    assert header == {"descr": order + code, "fortran_order": False, "shape": tuple(shape)}
    return code, shape, list(struct.unpack(f"<{math.prod(shape)}{TYPES[code][1]}", data[start:]))
