"""Writes a wrapper for each operator function that passes its outputs through disguise.h, and the
linker options that put them in place.

usage: write_view_wrappers.py HEADERS SOURCE OPTIONS
"""

import sys
from pathlib import Path

from generator.binding import Table
from generator.defaults import LENGTHS, RUNTIME_HEADERS
from generator.headers import read_api
from generator.operators import python_names


def wrapper(function, python_name):
    names = [each.name for each in function.parameters]
    layers = "num_layers" if "num_layers" in names else "options->num_layers"
    passed = []
    for each in function.parameters:
        is_input = Table(LENGTHS).get(python_name, each.name, None)
        if each.type == "PolyopTensor ***":
            passed.append(f"disguised_outputs({each.name}, {layers})")
        elif each.type == "PolyopTensor **" and not is_input:
            passed.append(f"disguised_output({each.name})")
        else:
            passed.append(each.name)
    declared = ", ".join(f"{each.type} {each.name}" for each in function.parameters)
    name = function.name
    return (
        f"Status __real_{name}({declared}), __wrap_{name}({declared});\n"
        f"Status __wrap_{name}({declared})\n"
        "{ Status status; before_call();\n"
        f"  do status = __real_{name}({', '.join(passed)}); while (was_rehearsal(status));\n"
        f'  return hand_back("{name}", status); }}\n'
    )


def main():
    headers, source, options = map(Path, sys.argv[1:])
    functions = [
        function
        for function in read_api(headers).functions
        if function.header not in RUNTIME_HEADERS and function.result == "PolyopStatus"
    ]
    names = python_names(functions)
    wrappers = [wrapper(function, names[function.name]) for function in functions]
    source.write_text("\n".join(['#include "disguise.h"', *wrappers]))
    options.write_text("".join(f"-Wl,--wrap={function.name}\n" for function in functions))


if __name__ == "__main__":
    main()
