"""Writes _abi.py: the headers' enums, structs and prototypes, for ctypes."""

from .headers import ONNX_HEADERS, Api, BindingError, Variable

INTEGERS = {
    "int": "ctypes.c_int",
    "int64_t": "ctypes.c_int64",
    "uint32_t": "ctypes.c_uint32",
    "uint64_t": "ctypes.c_uint64",
    "size_t": "ctypes.c_size_t",
}
SCALARS = {
    **INTEGERS,
    "bool": "ctypes.c_bool",
    "char": "ctypes.c_char",
    "float": "ctypes.c_float",
    "double": "ctypes.c_double",
    "const char *": "ctypes.c_char_p",
    "void": "None",
}


def class_name(c_type: str) -> str:
    return c_type.removeprefix("Polyop")


def ctype(api: Api, c_type: str) -> str:
    if c_type in SCALARS:
        return SCALARS[c_type]
    if c_type.endswith("*") or c_type in api.callback_types:
        return "ctypes.c_void_p"
    if c_type in api.enums:
        return "ctypes.c_int"
    if c_type in api.structs:
        return c_type
    raise BindingError(f"no ctypes type is known for {c_type}")


def field_type(api: Api, field: Variable) -> str:
    return ctype(api, field.type) + (f" * {field.extent}" if field.extent else "")


def write_abi(api: Api, library_file: str, command_file: str, onnx_library_file: str) -> str:
    onnx_functions = [it.name for it in api.functions if it.header in ONNX_HEADERS]
    lines = [
        '"""The C interface, for ctypes. Generated from the headers."""',
        "",
        "import ctypes",
        "import enum",
        "from typing import Any, Literal",
        "",
        f"LIBRARY_FILE = {library_file!r}",
        f"COMMAND_FILE = {command_file!r}",
        f"ONNX_LIBRARY_FILE = {onnx_library_file!r}",
        f"ONNX_FUNCTIONS = {onnx_functions!r}",
        *(f"{name} = {value}" for name, value in api.constants.items()),
        "",
    ]
    for name, members in api.enums.items():
        lines.append(f"{name} = {members!r}")
        if name != "PolyopStatus":
            lines.append(f"{class_name(name)} = Literal[{', '.join(map(repr, members))}]")
    lines += ["", "", "class Status(enum.IntEnum):"]
    lines += [f"    {name.upper()} = {value}" for name, value in api.enums["PolyopStatus"].items()]
    for name, fields in api.structs.items():
        lines += ["", "", f"class {name}(ctypes.Structure):", "    _fields_ = ("]
        lines += [f"        ({field.name!r}, {field_type(api, field)})," for field in fields]
        lines.append("    )")
    lines += ["", "", "# The result, then the parameters.", "PROTOTYPES: dict[str, list[Any]] = {"]
    for function in api.functions:
        types = [function.result, *(parameter.type for parameter in function.parameters)]
        lines.append(f"    {function.name!r}: [{', '.join(ctype(api, each) for each in types)}],")
    return "\n".join([*lines, "}", ""])
