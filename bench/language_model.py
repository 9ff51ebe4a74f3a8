"""A Llama-style decoder with random weights, as onnxruntime-genai's builder writes one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

BLOCK = 32
EXACT, INT8_ACTIVATIONS = 0, 4  # MatMulNBits' accuracy levels


@dataclass(frozen=True)
class LanguageModel:
    """SmolLM2-135M's sizes, unless others are given. `bits` is 4, or 0 for floats."""

    bits: int = 0
    accuracy_level: int = INT8_ACTIVATIONS
    dtype: str = "float32"
    layers: int = 30
    heads: int = 9
    key_heads: int = 3
    head_width: int = 64
    inner_width: int = 1536
    vocabulary: int = 49152
    positions: int = 8192

    def onnx(self) -> bytes:
        return Writer(self).write()

    def empty_cache(self) -> dict[str, Any]:
        empty = np.zeros((1, self.key_heads, 0, self.head_width), self.dtype)
        return {
            f"past_key_values.{i}.{part}": empty
            for i in range(self.layers)
            for part in ("key", "value")
        }


class Writer:
    def __init__(self, sizes: LanguageModel) -> None:
        self.sizes, self.width = sizes, sizes.heads * sizes.head_width
        self.random = np.random.default_rng(0)
        self.graph = onnx.GraphProto(name="decoder")

    def constant(self, array: Any) -> str:
        name = f"weight{len(self.graph.initializer)}"
        typed = array.astype(self.sizes.dtype) if array.dtype.kind == "f" else array
        self.graph.initializer.append(numpy_helper.from_array(typed, name))
        return name

    def node(
        self, operation: str, *inputs: str, outputs: tuple[str, ...] = (), **settings: Any
    ) -> str:
        domain, _, kind = operation.rpartition(".")
        outputs = outputs or (f"value{len(self.graph.node)}",)
        self.graph.node.append(helper.make_node(kind, inputs, outputs, domain=domain, **settings))
        return outputs[0]

    def weights(self, inputs: int, outputs: int) -> list[str]:
        size = np.float32(inputs**-0.5)
        if not self.sizes.bits:
            return [
                self.constant(
                    (self.random.random((inputs, outputs), np.float32) - 0.5) * (3 * size)
                )
            ]
        values = self.random.integers(0, 256, (outputs, inputs // BLOCK, BLOCK // 2), np.uint8)
        return [
            self.constant(values),
            self.constant(self.random.uniform(-0.3, 0.3, values.shape[:2]) * size),
        ]

    def linear(self, x: str, inputs: int, outputs: int, weights: list[str] | None = None) -> str:
        weights = weights or self.weights(inputs, outputs)
        if not self.sizes.bits:
            return self.node("MatMul", x, *weights)
        settings: dict[str, Any] = {
            "bits": 4,
            "block_size": BLOCK,
            "accuracy_level": self.sizes.accuracy_level,
        }
        return self.node("com.microsoft.MatMulNBits", x, *weights, K=inputs, N=outputs, **settings)

    def norm(self, stream: str, addend: str | None) -> tuple[str, str]:
        """The normalised sum, and the sum."""
        scale = self.constant(self.random.uniform(0.5, 1.5, self.width))
        if not addend:
            return self.node("SimplifiedLayerNormalization", stream, scale, epsilon=1e-5), stream
        outputs = f"{addend}.normal", "", "", f"{addend}.sum"
        self.node(
            "com.microsoft.SkipSimplifiedLayerNormalization",
            stream,
            addend,
            scale,
            outputs=outputs,
            epsilon=1e-5,
        )
        return outputs[0], outputs[3]

    def embedding(self, table: list[str]) -> str:
        if not self.sizes.bits:
            return self.node("Gather", self.node("Transpose", *table), "input_ids")
        rows = self.node("Reshape", table[0], self.constant(np.array([self.sizes.vocabulary, -1])))
        return self.node(
            "com.microsoft.GatherBlockQuantized",
            rows,
            "input_ids",
            table[1],
            bits=4,
            block_size=BLOCK,
        )

    def lengths_and_angles(self) -> list[str]:
        one, pairs = self.constant(np.array([1])), self.sizes.head_width // 2
        lasts = self.node("Sub", self.node("ReduceSum", "attention_mask", one, keepdims=0), one)
        total = self.node(
            "Gather", self.node("Shape", "attention_mask"), self.constant(np.array(1))
        )
        angles = np.outer(np.arange(self.sizes.positions), 1e5 ** (-np.arange(pairs) / pairs))
        lengths = [
            self.node("Cast", length, to=onnx.TensorProto.INT32) for length in (lasts, total)
        ]
        return [*lengths, self.constant(np.cos(angles)), self.constant(np.sin(angles))]

    def attention(self, x: str, layer: int, shared: list[str]) -> str:
        sizes = self.sizes
        packed = self.linear(x, self.width, (sizes.heads + 2 * sizes.key_heads) * sizes.head_width)
        past, present = (
            [f"{prefix}.{layer}.{part}" for part in ("key", "value")]
            for prefix in ("past_key_values", "present")
        )
        heads: dict[str, Any] = {
            "num_heads": sizes.heads,
            "kv_num_heads": sizes.key_heads,
            "do_rotary": 1,
        }
        y = self.node(
            "com.microsoft.GroupQueryAttention",
            packed,
            "",
            "",
            *past,
            *shared,
            outputs=(f"{x}.attended", *present),
            **heads,
        )
        return self.linear(y, self.width, self.width)

    def feed_forward(self, x: str) -> str:
        gate, up = (self.linear(x, self.width, self.sizes.inner_width) for _ in range(2))
        gated = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        return self.linear(gated, self.sizes.inner_width, self.width)

    def add_ports(self) -> None:
        sizes, port = self.sizes, helper.make_tensor_value_info
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(sizes.dtype))
        for name, length in (("input_ids", "sequence_length"), ("attention_mask", "total_length")):
            self.graph.input.append(port(name, onnx.TensorProto.INT64, ["batch", length]))
        self.graph.node[-1].output[0] = "logits"
        self.graph.output.append(port("logits", kind, None))
        for name in sizes.empty_cache():
            self.graph.input.append(
                port(name, kind, ["batch", sizes.key_heads, "past_length", sizes.head_width])
            )
            self.graph.output.append(port(name.replace("past_key_values", "present"), kind, None))

    def write(self) -> bytes:
        table, shared = self.weights(self.width, self.sizes.vocabulary), self.lengths_and_angles()
        x, stream = self.norm(self.embedding(table), None)
        for layer in range(self.sizes.layers):
            x, stream = self.norm(stream, self.attention(x, layer, shared))
            x, stream = self.norm(stream, self.feed_forward(x))
        self.linear(x, self.width, self.sizes.vocabulary, table)
        self.add_ports()
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(self.graph, opset_imports=opsets, ir_version=10).SerializeToString()
        )


class SessionDecoder:
    """What polyop.Decoder does greedily, on an ONNX Runtime session."""

    def __init__(self, session: Any, sizes: LanguageModel) -> None:
        self._session, self._cache, self._length = session, sizes.empty_cache(), 0
        self._presents = [name.replace("past_key_values", "present") for name in self._cache]

    def step(self, tokens: list[int]) -> int:
        self._length += len(tokens)
        mask = np.ones((1, self._length), np.int64)
        feed = {"input_ids": np.array([tokens]), "attention_mask": mask, **self._cache}
        logits, *presents = self._session.run(["logits", *self._presents], feed)
        self._cache = dict(zip(self._cache, presents, strict=True))
        return int(logits[0, -1].argmax())
