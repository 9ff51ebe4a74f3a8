"""The two operators in which a transformer spends its time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polyop
import torch
from torch.nn import functional as fn

from bench.operation import Draw, Operation, PolyopCall, Tensors, TorchCall, Work


@dataclass
class Attention(Operation):
    """With the heads last, as a transformer's linear layers leave them."""

    batch: int
    heads: int
    depth: int
    keys: int
    is_padded: bool = False  # a mask hides the last eighth of the keys
    is_causal: bool = False
    is_step: bool = False  # a decoder's, of one query

    @property
    def queries(self) -> int:
        return 1 if self.is_step else self.keys

    def __str__(self) -> str:
        kind = " padded" * self.is_padded + " causal" * self.is_causal + " step" * self.is_step
        return f"b{self.batch} {self.heads}x{self.depth} L{self.keys}{kind}"

    def inputs(self, draw: Draw) -> Tensors:
        lengths = self.queries, self.keys, self.keys
        operands = [draw.normal((self.batch, each, self.heads, self.depth)) for each in lengths]
        mask = torch.zeros(self.batch, 1, 1, self.keys)
        mask[..., self.keys * 7 // 8 :] = torch.finfo(mask.dtype).min
        return [*operands, mask] if self.is_padded else operands

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        scores = self.batch * self.heads * self.queries * self.keys
        return Work((2 if self.is_causal else 4) * scores * self.depth)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        query, key, value = (operand.transpose(1, 2) for operand in inputs[:3])
        mask = inputs[3] if self.is_padded else None
        return lambda: fn.scaled_dot_product_attention(
            query, key, value, mask, is_causal=self.is_causal
        ).transpose(1, 2)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        return partial(polyop.attention, *inputs, causal=self.is_causal, heads_last=True)


@dataclass
class FusedLinear(Operation):
    """A linear layer with its bias, and then either GELU or a residual."""

    rows: int
    inputs_each: int
    outputs_each: int
    has_gelu: bool = False

    def __str__(self) -> str:
        after = "gelu" if self.has_gelu else "residual"
        return f"{self.rows} {self.inputs_each}->{self.outputs_each} {after}"

    def inputs(self, draw: Draw) -> Tensors:
        x = draw.normal((self.rows, self.inputs_each))
        weight = draw.normal((self.outputs_each, self.inputs_each)) / math.sqrt(self.inputs_each)
        operands = [x, weight, draw.normal((self.outputs_each,))]
        return operands if self.has_gelu else [*operands, draw.normal((self.rows, len(weight)))]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(2 * self.rows * self.inputs_each * self.outputs_each)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        linear = partial(fn.linear, *inputs[:3])
        return lambda: fn.gelu(linear()) if self.has_gelu else linear().add_(inputs[3])

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        inputs[1].allow_packing()
        if self.has_gelu:
            return partial(polyop.linear_add_forward, *inputs, activation="gelu")
        return partial(polyop.linear_add_forward, *inputs)
