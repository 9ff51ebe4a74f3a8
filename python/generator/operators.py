"""Writes _operators.py: a typed and documented function for each C operator."""

import re
import textwrap

from .abi import class_name
from .binding import PLAIN_TYPES, Binding, Parameter, Table
from .defaults import DEFAULTS, LENGTHS, REQUIRED, RUNTIME_HEADERS, LayoutOf
from .headers import Api, BindingError, Function

PROLOGUE = '''\
"""The operators. Generated from the headers and python/generator/defaults.py."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from ctypes import byref, c_double
from typing import Any, NamedTuple

from . import _abi as abi
from . import _arguments as convert
from ._arguments import REQUIRED
from ._device import DeviceLike, device_handle
from ._dtypes import DTypeLike, dtype_code
from ._library import Handle, TensorHandle, check, library
from ._operands import (
    adopt,
    adopt_all,
    given_outputs,
    layout_code,
    output_array,
    output_pointer,
    spatial_rank,
    tensor_address,
    tensor_array,
)
from ._records import *
from ._tensor import Tensor, tensor_handle
'''


def python_names(functions: list[Function]) -> dict[str, str]:
    """The standard's function has the plain name, if two would share it."""
    standard = {function.name for function in functions}
    names = {}
    for function in functions:
        prefix, _, name = function.name.partition("_")
        is_taken = prefix != "op" and f"op_{name}" in standard
        names[function.name] = f"{name}_explicit" if is_taken else name
    return names


def result_class(binding: Binding) -> str:
    return binding.name.title().replace("_", "") + "Result"


def signature(parameters: list[Parameter]) -> list[str]:
    lines = []
    follows_default = False
    for parameter in sorted(parameters, key=lambda each: each.keyword_only):
        if parameter.keyword_only and "*" not in lines:
            lines.append("*")
        text = f"{parameter.name}: {parameter.annotation}"
        if parameter.default is None or isinstance(parameter.default, LayoutOf):
            text += " | None = None"
        elif parameter.default is not REQUIRED:
            text += f" = {parameter.default!r}"
        elif follows_default and not parameter.keyword_only:
            text += " = REQUIRED"  # the order is C's, which Python's syntax would not allow
        follows_default |= parameter.default is not REQUIRED
        lines.append(text)
    return [f"    {line}," for line in lines]


def docstring(binding: Binding, names: dict[str, str]) -> list[str]:
    text = "\n\n".join(binding.function.comments)
    text = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text).replace("NULL", "None")
    text += f"\n\nCalls {binding.function.name} of <polyop/{binding.function.header}>."
    for parameter in binding.parameters:
        if isinstance(parameter.default, LayoutOf):
            text += f"\nThe default {parameter.name} is {parameter.default.tensor}'s."
    if len(binding.outputs) > 1:
        text += "\nOptional outputs that are named in `skip` are not computed, and are None."
    if any(output.annotation == "Tensor" for output in binding.outputs):
        text += "\nResults are written to the tensors in `out`, if there are any."
    text = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return textwrap.indent(f'"""{text}\n"""', "    ").splitlines()


def write_function(binding: Binding, names: dict[str, str]) -> list[str]:
    outputs, parameters = binding.outputs, binding.parameters
    lines = []
    body = list(binding.statements)
    body += [f"c_{output.name} = {output.storage}" for output in outputs]
    arguments = list(binding.arguments)
    givable = [output for output in outputs if output.annotation == "Tensor"]
    for output in givable:
        given = "out" if len(outputs) == 1 else f"c_out.get({output.name!r})"
        place = arguments.index(f"byref(c_{output.name})")
        arguments[place] = f"output_pointer(c_{output.name}, {given}, {binding.label('out')})"
        output.value = f"adopt(c_{output.name}, {given})"
    if givable:
        annotation = "Tensor" if len(outputs) == 1 else "Mapping[str, Tensor]"
        parameters = [*parameters, Parameter("out", annotation, None, True)]
    if len(outputs) > 1:
        returned = result_class(binding)
        # "| Any" allows None for a skipped output, without making every caller test for it.
        lines += [f"class {returned}(NamedTuple):"]
        lines += [f"    {output.name}: {output.annotation} | Any" for output in outputs] + ["", ""]
        parameters = [*parameters, Parameter("skip", "str | Collection[str]", (), True)]
        label = binding.label("skip")
        body.insert(0, f"skip = convert.subset(skip, {returned}._fields, {label})")
        if givable:
            choices = tuple(output.name for output in givable)
            body.insert(1, f"c_out = given_outputs(out, {choices}, skip, {binding.label('out')})")
        unless_skipped = {
            output.name: f"None if {output.name!r} in skip else " for output in outputs
        }
        arguments = [
            unless_skipped.get(variable.name, "") + argument
            for variable, argument in zip(binding.function.parameters, arguments, strict=True)
        ]
        values = [f"    {unless_skipped[output.name]}{output.value}," for output in outputs]
        ending = [f"return {returned}(", *values, ")"]
    elif outputs:
        returned, ending = outputs[0].annotation, [f"return {outputs[0].value}"]
    else:
        returned, ending = "None", []

    result = binding.function.result
    if result == "PolyopStatus":
        receiver, ending = "status = ", ["check(status)", *ending]
    elif result == "void":
        receiver = ""
    elif result in ("int", "int64_t", "bool", "float", "double") and not outputs:
        returned = PLAIN_TYPES[result][0]
        receiver, ending = f"result: {returned} = ", ["return result"]
    else:
        raise BindingError(f"{binding.function.name}: cannot return {result}")
    body.append(f"{receiver}library.{binding.function.name}(")
    body += [*(f"    {argument}," for argument in arguments), ")", *ending]

    lines += [f"def {binding.name}(", *signature(parameters), f") -> {returned}:"]
    return ["", "", *lines, *docstring(binding, names), *(f"    {line}" for line in body)]


def write_operators(api: Api) -> str:
    functions = [each for each in api.functions if each.header not in RUNTIME_HEADERS]
    lines, exported = [], []

    for c_type, header in api.opaque_types.items():
        if header not in RUNTIME_HEADERS:
            name = class_name(c_type)
            destructor = f"polyop_{re.sub(r'(?<=.)(?=[A-Z])', '_', name).lower()}_destroy"
            functions = [each for each in functions if each.name != destructor]
            lines += ["", "", f"class {name}(Handle):"]
            lines += [f'    """A {c_type} of <polyop/{header}>, which frees itself."""', ""]
            lines.append(f"    _destructor = {destructor!r}")
            exported.append(name)

    names = python_names(functions)
    defaults, lengths = Table(DEFAULTS), Table(LENGTHS)
    for function in functions:
        binding = Binding(api, function, names[function.name], defaults, lengths)
        lines += write_function(binding, names)
        exported += [binding.name, *([result_class(binding)] if len(binding.outputs) > 1 else [])]
    if unused := sorted(defaults.unused | lengths.unused):
        raise BindingError(f"defaults.py: nothing in the headers matches {'; '.join(unused)}")

    listing = ["__all__ = [", *(f"    {name!r}," for name in sorted(exported)), "]"]
    return "\n".join([PROLOGUE, *listing, *lines, ""])
