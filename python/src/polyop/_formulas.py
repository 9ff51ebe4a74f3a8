"""Many element-wise operations in one pass."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import byref
from typing import NamedTuple

from . import _abi as abi
from . import _arguments as convert
from ._dtypes import DTypeLike, dtype_code
from ._errors import InvalidArgumentError
from ._library import Handle, TensorHandle, check, library
from ._operands import adopt, output_pointer, tensor_array
from ._tensor import Tensor

FUNCTIONS: dict[str, Mapping[str, int]] = {
    "unary": abi.PolyopUnary,
    "activation": abi.PolyopActivation,
    "binary": abi.PolyopBinary,
}


class FormulaStep(NamedTuple):
    """As PolyopFormulaStep: FormulaStep("binary", (0, 1), "add")."""

    kind: abi.StepKind
    operands: tuple[int, ...] = ()
    function: str | None = None
    dtype: DTypeLike | None = None
    alpha: float = 0.0
    beta: float = 0.0


def step_in_c(step: FormulaStep, label: str) -> abi.PolyopFormulaStep:
    made = abi.PolyopFormulaStep(convert.choice(step.kind, abi.PolyopStepKind, f"{label}.kind"))
    kind = step.kind.lower()
    if kind in FUNCTIONS:
        made.function = convert.choice(step.function, FUNCTIONS[kind], f"{label}.function")
    if kind in ("number", "cast"):
        made.dtype = dtype_code(step.dtype, f"{label}.dtype")
    operands = convert.elements(step.operands, convert.int32, f"{label}.operands")
    wanted = {"number": 0, "binary": 2, "where": 3}.get(kind, 1)
    if len(operands) != wanted:
        raise InvalidArgumentError(f"{label} has {len(operands)} operands; it must have {wanted}")
    made.operands[:wanted] = operands
    made.alpha = convert.float64(step.alpha, f"{label}.alpha")
    made.beta = convert.float64(step.beta, f"{label}.beta")
    return made


class FormulaHandle(Handle):
    pass


library.release_with(FormulaHandle, "polyop_formula_release")


class Formula:
    """Values are numbered: first the inputs, and then the steps. See <polyop/formula.h>."""

    def __init__(self, input_types: Sequence[DTypeLike], steps: Sequence[FormulaStep]) -> None:
        codes = [dtype_code(it, "Formula: input_types") for it in input_types]
        own = [step_in_c(step, f"Formula: steps[{i}]") for i, step in enumerate(steps)]
        types, program = (
            (ctypes.c_int * len(codes))(*codes),
            (abi.PolyopFormulaStep * len(own))(*own),
        )
        self._handle = FormulaHandle()
        check(
            library.polyop_formula_create(types, len(codes), program, len(own), byref(self._handle))
        )

    def __call__(
        self,
        inputs: Sequence[Tensor],
        reals: Sequence[float] = (),
        integers: Sequence[int] = (),
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        result = TensorHandle()
        status = library.polyop_formula_run(
            self._handle,
            tensor_array(inputs, "Formula: inputs"),
            len(inputs),
            (ctypes.c_double * len(reals))(*reals) if reals else None,
            len(reals),
            convert.int64_array(integers, "Formula: integers") if integers else None,
            len(integers),
            output_pointer(result, out, "Formula: out"),
        )
        check(status)
        return adopt(result, out)
