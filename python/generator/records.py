"""Writes _records.py: a named tuple for each struct that the library fills in."""

from .abi import INTEGERS, class_name
from .headers import Api, Variable


def filled_structs(api: Api) -> list[str]:
    types = {parameter.type for function in api.functions for parameter in function.parameters}
    return [name for name in api.structs if f"{name} *" in types]


def read_field(api: Api, field: Variable) -> tuple[str, str]:
    """The annotation and the value."""
    value = f"struct.{field.name}"
    if field.type == "char":
        return "str", f"{value}.decode(errors='replace')"
    if field.type in api.enums:
        return f"abi.{class_name(field.type)}", f"name_of({value}, abi.{field.type})"
    if field.type in INTEGERS:
        return "int", value
    return {"bool": "bool", "float": "float", "double": "float"}[field.type], value


def write_records(api: Api) -> str:
    lines = [
        '"""The structs that the library fills in. Generated from the headers."""',
        "",
        "from typing import NamedTuple",
        "",
        "from . import _abi as abi",
        "from ._arguments import name_of",
        "",
        f"__all__ = {[class_name(struct) for struct in filled_structs(api)]!r}",
    ]
    for struct in filled_structs(api):
        name = class_name(struct)
        fields = {field.name: read_field(api, field) for field in api.structs[struct][1:]}
        lines += ["", "", f"class {name}(NamedTuple):", f'    """The fields of {struct}."""', ""]
        lines += [f"    {field}: {annotation}" for field, (annotation, _) in fields.items()]
        lines += [
            "",
            "    @classmethod",
            f"    def _from_c(cls, struct: abi.{struct}) -> {name!r}:",
        ]
        lines.append("        return cls(")
        lines += [f"            {value}," for _, value in fields.values()]
        lines.append("        )")
    return "\n".join([*lines, ""])
