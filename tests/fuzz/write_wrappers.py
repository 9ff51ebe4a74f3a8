"""Writes a wrapper for each operator function in the headers, as tape.h describes, and the linker
options that put them in place. A parameter of a new kind fails the build.

usage: write_wrappers.py HEADERS SOURCE OPTIONS
"""

import re
import sys
from pathlib import Path

from generator.defaults import RUNTIME_HEADERS
from generator.headers import read_api

SCALARS = {
    "bool": "tape_flag",
    "int": "(int)tape_integer",
    "int64_t": "tape_integer",
    "uint32_t": "(uint32_t)tape_integer",
    "uint64_t": "(uint64_t)tape_integer",
    "float": "(float)tape_real",
    "double": "tape_real",
    "const char *": "tape_text",
    "PolyopShape": "tape_shape",
    "PolyopDevice *": "tape_device",
    "PolyopTensor *": "tape_tensor",
    "double *": "tape_real_output",
    "PolyopTensor **": "tape_output",
}
ARRAYS = {
    "const int *": "tape_ints",
    "const int64_t *": "tape_int64s",
    "const float *": "tape_floats",
    "const double *": "tape_doubles",
    "PolyopTensor *const *": "tape_tensors",
    "PolyopTensor ***": "tape_outputs",
}
# The standard declares these inputs as it does outputs.
LOOK_LIKE_OUTPUTS = (
    r"op_embedding_forward\.weight|op_ctc_loss_backward\.log_alphas|.*\.output_hiddens"
)


def array_length(function, name):
    names = {parameter.name for parameter in function.parameters}
    if f"{name}_len" in names:
        return f"{name}_len"
    if rank := re.search(r"adaptive_pool(\d)d", function.name):
        return rank[1]
    if "num_layers" in names:
        return "num_layers"
    if any("PolyopRecurrentOptions" in parameter.type for parameter in function.parameters):
        return "options_copy.num_layers > 0 ? options_copy.num_layers : 1"
    return "axes_len" if function.name == "polyop_slice" else "1"


def scalar(api, place, c_type):
    if place.endswith(("_len", "num_layers")):
        return f"{place} = tape_length({place});"
    if c_type in api.enums:
        return f"{place} = ({c_type})tape_choice((int){place});"
    return f"{place} = {SCALARS[c_type]}({place});"


def struct(api, name, c_type):
    copy = f"{name}_copy"
    lines = [f"{c_type} {copy} = {{0}};", f"if ({name})", f"    {copy} = *{name};"]
    for field in api.structs[c_type]:
        place = f"{copy}.{field.name}"
        if field.name == "struct_size":
            lines.append(f"{place} = tape_struct_size({place}, sizeof {copy});")
        elif field.extent:
            lines += [scalar(api, f"{place}[{i}]", field.type) for i in range(field.extent)]
        else:
            lines.append(scalar(api, place, field.type))
    return [*lines, f"if (tape_flag({name}) && !{name})", f"    {name} = &{copy};"]


def destructor(c_type):
    return re.sub(r"(?<=.)(?=[A-Z])", "_", c_type).lower() + "_destroy"


def handle(name, c_type, is_output):
    """A tape keeps one object of each type."""
    kept = f"kept_{c_type}"
    start = f"if (tape_flag({name}) && !{name}) {{"
    if is_output:
        return [
            start,
            f"    {destructor(c_type)}({kept});",
            f"    {kept} = NULL;",
            f"    {name} = &{kept};",
            "}",
        ]
    return [start, f"    {name} = {kept};", "}"]


def wrapper(api, index, function, handles):
    first, arrays = [], []  # arrays come last, when their lengths are known
    for parameter in function.parameters:
        name, c_type = parameter.name, parameter.type
        base = c_type.removeprefix("const ").strip(" *")
        if re.fullmatch(LOOK_LIKE_OUTPUTS, f"{function.name}.{name}"):
            c_type = "PolyopTensor *const *"
        if c_type in ARRAYS:
            length = array_length(function, name)
            arrays.append(f"{name} = {ARRAYS[c_type]}({name}, {length});")
        elif base in handles:
            first += handle(name, base, c_type.endswith("**"))
        elif base in api.structs and c_type.endswith("*"):
            first += struct(api, name, base)
        else:
            first.append(scalar(api, name, c_type))

    name = function.name
    declared = ", ".join(f"{each.type} {each.name}" for each in function.parameters)
    passed = ", ".join(each.name for each in function.parameters)
    zeros = ", ".join(f"({each.type}){{0}}" for each in function.parameters)
    body = [f"tape_begin_call({index});", *first, *arrays]
    body.append(f'return tape_end_call("{name}", __real_{name}({passed}));')
    return [
        f"Status __real_{name}({declared}), __wrap_{name}({declared});",
        f"Status __wrap_{name}({declared})",
        "{",
        *(f"    {line}" for line in body),
        "}",
        f"static void play_{name}(void) {{ __wrap_{name}({zeros}); }}\n",
    ]


def main():
    headers, source, options = map(Path, sys.argv[1:])
    api = read_api(headers)
    functions = [
        function
        for function in api.functions
        if function.header not in RUNTIME_HEADERS and function.result == "PolyopStatus"
    ]
    handles = [name for name, header in api.opaque_types.items() if header not in RUNTIME_HEADERS]
    lines = ['#include "tape.h"\n', *(f"static {name} *kept_{name};" for name in handles)]
    for index, function in enumerate(functions):
        lines += wrapper(api, index, function, handles)
    lines += [
        "void (*const tape_players[])(void) = {",
        *(f"    play_{function.name}," for function in functions),
        "};",
        f"const int tape_player_count = {len(functions)};\n",
        "void tape_destroy_handles(void)",
        "{",
        *(f"    {destructor(name)}(kept_{name});\n    kept_{name} = NULL;" for name in handles),
        "}\n",
    ]
    source.write_text("\n".join(lines))
    options.write_text("".join(f"-Wl,--wrap={function.name}\n" for function in functions))


if __name__ == "__main__":
    main()
