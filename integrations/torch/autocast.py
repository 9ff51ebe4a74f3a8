"""torch.autocast("polyop"), with the types that it chooses on CUDA."""

import functools
from typing import Any

import torch

from .dispatch import KEY, aten, library
from .forms import Kernel, Operator
from .hooks import hidden_from_dynamo
from .storage import is_on_device

NARROW = """_convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d
    conv_transpose3d convolution prelu addmm addmv addr matmul einsum mm mv linalg_vecdot linear
    addbmm baddbmm bmm chain_matmul linalg_multi_dot lstm gru rnn_tanh rnn_relu lstm_cell gru_cell
    rnn_tanh_cell rnn_relu_cell scaled_dot_product_attention"""
FLOAT32 = """acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow
    softplus layer_norm native_layer_norm rms_norm group_norm frobenius_norm nuclear_norm
    cosine_similarity poisson_nll_loss cosine_embedding_loss nll_loss nll_loss2d
    hinge_embedding_loss kl_div l1_loss smooth_l1_loss huber_loss mse_loss margin_ranking_loss
    multilabel_margin_loss soft_margin_loss triplet_margin_loss multi_margin_loss
    binary_cross_entropy binary_cross_entropy_with_logits cross_entropy_loss ctc_loss dist pdist
    cdist renorm logsumexp prod softmax log_softmax cumprod cumsum linalg_vector_norm
    linalg_matrix_norm sum norm"""
WIDEST = """addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot
    scatter_add"""

AUTOCAST = f"Autocast{KEY}"
EXCLUDED = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, AUTOCAST))


def is_eligible(value: Any) -> bool:
    floats = (torch.float32, torch.float16, torch.bfloat16)
    return is_on_device(value) and value.dtype in floats


def cast(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, list):
        return [cast(it, dtype) for it in value]
    return value.to(dtype) if is_eligible(value) else value


def widest(arguments: Any) -> torch.dtype:
    return functools.reduce(
        torch.promote_types,
        (it.dtype for it in arguments if is_eligible(it)),
        torch.get_autocast_dtype("polyop"),
    )


def casting(operator: Operator, choose: Any) -> Kernel:
    @hidden_from_dynamo
    def run(*arguments: Any, **keywords: Any) -> Any:
        dtype = choose(arguments)
        with torch._C._ExcludeDispatchKeyGuard(EXCLUDED):
            return operator(*(cast(it, dtype) for it in arguments), **keywords)

    return run


def register(names: str, choose: Any) -> None:
    for packet in (getattr(aten, name) for name in names.split()):
        for operator in (getattr(packet, overload) for overload in packet.overloads()):
            is_dispatched = torch._C._dispatch_has_kernel(operator.name())
            if is_dispatched and not operator._schema.is_mutable:
                library.impl(operator, casting(operator, choose), AUTOCAST)


others = torch.library.Library("_", "IMPL")
others.fallback(torch.library.fallthrough_kernel, AUTOCAST)
register(NARROW, lambda _: torch.get_autocast_dtype("polyop"))
register(FLOAT32, lambda _: torch.float32)
register(WIDEST, widest)
