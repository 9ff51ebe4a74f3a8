"""Decides how each parameter of one C function appears in Python, and how it is converted."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from .abi import INTEGERS, class_name
from .defaults import (
    ONE_TENSOR,
    OPTIONS_DEFAULTS,
    REQUIRED,
    RESULT_ARRAY_LENGTH,
    LayoutOf,
)
from .headers import Api, BindingError, Function, Variable

# The annotation, the converter in _arguments.py, and the zero.
PLAIN_TYPES: dict[str, tuple[str, str, Any]] = {
    "PolyopTensor *": ("Tensor", "tensor_handle", None),
    "PolyopDevice *": ("DeviceLike", "device_handle", None),
    "PolyopDataType": ("DTypeLike", "dtype_code", REQUIRED),
    "const char *": ("str", "convert.string", None),
    "bool": ("bool", "convert.boolean", False),
    "int": ("int", "convert.int32", 0),
    "int64_t": ("int", "convert.int64", 0),
    "float": ("float", "convert.float32", 0.0),
    "double": ("float", "convert.float64", 0.0),
}
ARRAY_TYPES = {
    "const int *": ("int | Sequence[int]", "convert.int32_array"),
    "const int64_t *": ("int | Sequence[int]", "convert.int64_array"),
    "const float *": ("float | Sequence[float]", "convert.float32_array"),
    "const double *": ("float | Sequence[float]", "convert.float64_array"),
    "PolyopTensor *const *": ("Sequence[Tensor | None]", "tensor_array"),
    "PolyopTensor **": ("Sequence[Tensor | None]", "tensor_array"),
}


class Table:
    """One of the tables in defaults.py. It remembers what was asked of it."""

    def __init__(self, rows: dict[str, dict[str, Any]]) -> None:
        self.rows = rows
        self.unused = {part for key, row in rows.items() for part in self.parts(key, row)}

    @staticmethod
    def parts(key: str, row: dict[str, Any]) -> list[str]:
        return [f"{part} in the row {key!r}" for part in (*key.split(), *row)]

    def get(self, function: str, parameter: str, fallback: Any) -> Any:
        for key, row in self.rows.items():
            patterns = [pattern for pattern in key.split() if fnmatchcase(function, pattern)]
            if patterns and parameter in row:
                self.unused -= {f"{part} in the row {key!r}" for part in (*patterns, parameter)}
                fallback = row[parameter]
        return fallback


@dataclass
class Parameter:
    name: str
    annotation: str
    default: Any
    keyword_only: bool


@dataclass
class Output:
    name: str
    annotation: str
    storage: str  # makes the place that C writes to
    value: str  # makes the result from it


class Binding:
    """The pieces of one Python function. The C form of a parameter NAME is the local c_NAME."""

    def __init__(self, api: Api, function: Function, name: str, defaults: Table, lengths: Table):
        self.api, self.function, self.name = api, function, name
        self.defaults, self.lengths = defaults, lengths
        self.parameters: list[Parameter] = []
        self.outputs: list[Output] = []
        self.statements: list[str] = []
        self.arguments: list[str] = []
        self.arrays: dict[str, list[str]] = defaultdict(list)  # by the name of their length
        self.options: list[str] = []  # statements that need the lengths

        for variable in function.parameters:
            self.arguments.append(self.bind(variable))
        for length, arrays in self.arrays.items():
            self.statements.append(f"c_{length} = {self.length_expression(length, arrays)}")
        self.statements += self.options

    def label(self, name: str) -> str:
        return repr(f"{self.name}: {name}")

    def declare(self, name: str, annotation: str, fallback: Any, keyword_only: bool = False) -> Any:
        default = self.defaults.get(self.name, name, fallback)
        self.parameters.append(Parameter(name, annotation, default, keyword_only))
        return default

    def bind(self, variable: Variable) -> str:
        """Returns the argument of the C call."""
        name, c_type = variable.name, variable.type
        pointee = c_type.removeprefix("const ").rstrip(" *")
        if name.endswith("_len") and name in self.arrays:
            return f"c_{name}"
        if c_type in ARRAY_TYPES and (length := self.length_of(variable)):
            return self.bind_pointer(variable, length)
        if c_type == "PolyopShape":
            self.declare(name, "int | Sequence[int]", REQUIRED)
            layout = self.scalar(Variable("layout", "PolyopLayout"), is_option=True)
            return f"convert.shape({name}, {layout}, {self.label(name)})"
        if pointee in self.api.structs and c_type.startswith("const "):
            self.bind_options(name, pointee)
            return f"byref(c_{name})"
        if output := self.as_output(variable, pointee):
            self.outputs.append(output)
            return f"c_{name}" if c_type.endswith("***") else f"byref(c_{name})"
        if name in self.arrays:
            self.declare(name, "int", None)
            return f"c_{name}"
        return self.scalar(variable)

    def length_of(self, variable: Variable) -> Any:
        follower = f"{variable.name}_len"
        if any(other.name == follower for other in self.function.parameters):
            return follower
        return self.lengths.get(self.name, variable.name, None)

    def bind_pointer(self, variable: Variable, length: int | str) -> str:
        name, label = variable.name, self.label(variable.name)
        if length == ONE_TENSOR:
            self.declare(name, "Tensor", REQUIRED)
            return f"tensor_address({name}, {label})"
        annotation, converter = ARRAY_TYPES[variable.type]
        self.declare(name, annotation, REQUIRED)
        if isinstance(length, int):
            return f"convert.per_axis({name}, {length}, {length}, {label})"
        self.statements.append(f"c_{name} = {converter}({name}, {label})")
        self.arrays[length].append(name)
        return f"c_{name}"

    def length_expression(self, length: str, arrays: list[str]) -> str:
        is_given = any(parameter.name == length for parameter in self.parameters)
        if len(arrays) == 1 and not is_given:
            return f"0 if c_{arrays[0]} is None else len(c_{arrays[0]})"
        given = f"({length!r}, {length})" if is_given else "None"
        listed = ", ".join(f"{array}=c_{array}" for array in arrays)
        return f"convert.common_length({self.name!r}, {given}, {listed})"

    def scalar(self, variable: Variable, is_option: bool = False, fallback: Any = REQUIRED) -> str:
        """Declares a parameter that is passed by value, and returns its conversion."""
        name, c_type, label = variable.name, variable.type, self.label(variable.name)
        extra = ""
        if c_type in PLAIN_TYPES:
            annotation, converter, zero = PLAIN_TYPES[c_type]
        elif c_type in self.api.enums:
            annotation, converter = f"abi.{class_name(c_type)}", "convert.choice"
            extra, zero = f"abi.{c_type}, ", next(iter(self.api.enums[c_type]))
        elif c_type.removesuffix(" *") in self.api.opaque_types:
            annotation, converter = class_name(c_type.removesuffix(" *")), "convert.instance"
            extra, zero = f"{annotation}, ", REQUIRED
        else:
            raise BindingError(
                f"{self.function.name}: cannot bind {c_type}{name}; "
                "if it is an array, give its length in defaults.py"
            )
        if is_option and fallback is REQUIRED:
            fallback = zero
        default = self.declare(name, annotation, fallback, keyword_only=is_option)
        if isinstance(default, LayoutOf):
            tensor = default.tensor
            return f"layout_code({name}, {tensor}, {label})"
        return f"{converter}({name}, {extra}{label})"

    def bind_options(self, name: str, struct: str) -> None:
        filler, key = OPTIONS_DEFAULTS.get(struct, (None, None))
        self.options.append(f"c_{name} = convert.sized(abi.{struct})")
        for field in self.api.structs[struct][1:]:
            target = f"c_{name}.{field.name}"
            if field.name in self.arrays:
                self.declare(field.name, "int", None, keyword_only=True)
                self.options.append(f"{target} = c_{field.name}")
            elif field.extent and field.type in INTEGERS:
                # These hold a value for each spatial axis of the first operand.
                self.declare(field.name, "int | Sequence[int]", 0, keyword_only=True)
                rank = f"rank = spatial_rank({self.parameters[0].name})"
                if rank not in self.options:
                    self.options.append(rank)
                self.options.append(
                    f"{target} = convert.per_axis("
                    f"{field.name}, rank, {field.extent}, {self.label(field.name)})"
                )
            elif field.name == key:
                self.options.append(f"{target} = {self.scalar(field, is_option=True)}")
                self.options.append(f"check(library.{filler}({target}, byref(c_{name})))")
            elif filler:
                value = self.scalar(field, is_option=True, fallback=None)
                self.options += [f"if {field.name} is not None:", f"    {target} = {value}"]
            else:
                self.options.append(f"{target} = {self.scalar(field, is_option=True)}")

    def as_output(self, variable: Variable, pointee: str) -> Output | None:
        name, local = variable.name, f"c_{variable.name}"
        if variable.type == "PolyopTensor **":
            return Output(name, "Tensor", "TensorHandle()", f"adopt({local})")
        if variable.type == "PolyopTensor ***":
            storage = f"output_array(c_{RESULT_ARRAY_LENGTH})"
            return Output(name, "list[Tensor]", storage, f"adopt_all({local})")
        if variable.type == "double *":
            return Output(name, "float", "c_double()", f"{local}.value")
        if variable.type == f"{pointee} **" and pointee in self.api.opaque_types:
            return Output(name, class_name(pointee), f"{class_name(pointee)}()", local)
        if variable.type == f"{pointee} *" and pointee in self.api.structs:
            value = f"{class_name(pointee)}._from_c({local})"
            return Output(name, class_name(pointee), f"convert.sized(abi.{pointee})", value)
        return None
