"""What the headers cannot say. An operator with nothing special needs no row.

Rows are keyed by patterns of Python names, and later rows win. The build fails if a pattern, or a
parameter in its row, matches nothing.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LayoutOf:
    """The default is the layout of this tensor parameter."""

    tensor: str


REQUIRED = ...  # takes back an earlier row's default


def optional(names: str) -> dict[str, None]:
    return dict.fromkeys(names.split())


# The standard's suggestions. A default of None also says that the input may be absent. The fields
# of an options struct default to zero unless they are named here.
DEFAULTS: dict[str, dict[str, Any]] = {
    "*": {"device": None, "reduction": "mean", "is_train": False, "keep_dims": False},
    # Activations
    "hard_sigmoid_*": {"slope": 0.2, "offset": 0.5},
    "softmax_forward softmax_backward log_softmax_*": {"axis": -1},
    "thresholded_relu_*": {"threshold": 1.0},
    "elu_*": {"alpha": 1.0},
    "leaky_relu_*": {"alpha": 0.01},
    "prelu_*": optional("alpha_array"),
    "selu_*": {"scale": 1.0507009873554805, "alpha": 1.6732632423543772},
    "brelu_*": {"low": 0.0, "high": 24.0},
    "gelu_*": {"approximate": False},
    "softplus_*": {"beta": 1.0, "threshold": 20.0},
    "swish_*": {"beta": 1.0},
    "hard_swish_*": {"threshold": 6.0, "scale": 6.0, "offset": 3.0},
    "hard_shrink_*": {"threshold": 0.5},
    "hard_tanh_*": {"min": -1.0, "max": 1.0},
    # Losses and regularisation
    "log_loss_*": {"epsilon": 1e-4},
    "margin_ranking_loss_*": {"margin": 0.0},
    "*cross_entropy_*": optional("weight"),
    "nll_loss_*": {"weight": None, "ignore_index": -100},
    "softmax_ctc_loss_*": {"blank": 0},
    "dropout_*": {"rate": 0.5, "axis": -1, "seed": 0, "mask": None},
    "label_smooth": {"prior_dist": None, "epsilon": 0.1, "dtype": "float32"},
    # Normalisation
    "*_norm*": {"epsilon": 1e-5, **optional("scale bias mean variance output_cache reduced_axes")},
    "batch_norm_*": {"momentum": 0.1},
    "rms_norm_*": {"begin_norm_axis": -1},
    "lrn_norm_*": {"alpha": 1e-4, "beta": 0.75, "bias": 1.0},
    "lp_norm_*": {"p": 2.0},
    # Here a wrong guess would give other numbers, and no error.
    "dropout_forward batch_norm_forward": {"is_train": REQUIRED},
    "quantized_*": {
        **optional("a_scale a_zero_point input_scale input_zero_point bias"),
        **optional("b_scale b_zero_point filter_scale filter_zero_point"),
        "dtype": "float32",
    },
    "quantized_matmul": {"transpose_b": False},
    "packed_linear": optional("scales zero_points bias residual norm_scale"),
    "packed_gather": optional("zero_points indices"),
    "cached_attention": optional("cosines sines positions mask"),
    "sample": optional("draws"),
    # Pooling, convolution and products
    "pool* conv*": {"stride": 1, "padding": 0, "dilation": 1},
    "pool*": {"ceil_mode": False, "exclusive": True, "adaptive": False},
    "conv*": {"group_count": 1, "groups": 1, "bias": None, "pad": 0},
    "conv_backward_*": {"layout": LayoutOf("grad_out")},
    "matmul": {"transpose_a": False, "transpose_b": False},
    "linear_*forward": optional("bias"),
    "linear_add_forward": optional("residual"),
    "attention*": optional("mask"),
    "rotary_embedding": optional("positions"),
    # Recurrent networks
    "rnn_* lstm_* gru_* recurrent_*": {
        **optional("bias_ih bias_hh hidden0 mask num_layers activation recurrent_activation"),
        "bidirectional": False,
        "dropout_rate": 0.0,
    },
    "recurrent_*": {
        **optional("hidden lengths workspace grad_out_hiddens"),
        "kind": REQUIRED,
        "activation": "tanh",
        "recurrent_activation": "sigmoid",
    },
    "recurrent_cell_*": {"num_layers": 1},  # a cell has no arrays to count
    "recurrent_backward": optional("grad_out"),
    # Metrics, encoding, distance and vision
    "accuracy": {"k": 1},
    "auc auc_create": {"curve": "ROC", "num_thresholds": 4095, "slide_steps": 1},
    "embedding_forward": {"max_norm": -1.0, "norm_type": -1.0},
    "cosine_similarity*": {"axis": 1, "epsilon": 1e-8},
    "grid_sample*": {"mode": "nearest"},
    "resize": optional("sizes scales"),
    # Optimizers
    "momentum": {"use_nesterov": False},
    "optimizer_*step": {"state": (), "kind": REQUIRED},
    "optimizer_guided_step": optional("step rate_factor overflow"),
    # General tensor operators
    "sum* mean* max* slice": optional("axes steps"),
    "top_k": {"axis": -1, "smallest": False},
    "cumulative_*": {"exclusive": False, "reverse": False},
    "permute broadcast": {"layout": LayoutOf("input")},
    "concat gather *_elements": {"axis": 0},
    "pad": {"mode": "constant", "value": 0.0},
    "fill*": {
        "dtype": "float32",
        **{"value": 0.0, "low": 0.0, "high": 1.0, "mean": 0.0, "deviation": 1.0, "seed": 0},
    },
}

ONE_TENSOR = "one tensor"  # an input that is passed by its address
PER_LAYER = "hidden0 weight_ih bias_ih weight_hh bias_hh output_hiddens grad_out_hiddens"

# How many elements an input pointer has, where no NAME_len follows it: a number, or the parameter
# or option that says. A PolyopTensor ** that is not named here is an output.
LENGTHS: dict[str, dict[str, int | str]] = {
    "cross_entropy_* sparse_cross_entropy_* nll_loss_* embedding_*": {"weight": ONE_TENSOR},
    "ctc_loss_backward": {"log_alphas": ONE_TENSOR},
    "batch_norm_* group_norm_*": {"mean": ONE_TENSOR, "variance": ONE_TENSOR},
    "layer_norm_forward": {"scale": ONE_TENSOR, "bias": ONE_TENSOR},
    **{f"adaptive_pool{rank}d_*": {"output_size": rank} for rank in (1, 2, 3)},
    "slice": {"starts": "axes_len", "ends": "axes_len", "steps": "axes_len"},
    "rnn_* lstm_* gru_* recurrent_*": dict.fromkeys(PER_LAYER.split(), "num_layers"),
}

# The length of every array of results.
RESULT_ARRAY_LENGTH = "num_layers"

# Options whose defaults come from a function, given the field that it takes.
OPTIONS_DEFAULTS = {"PolyopOptimizerOptions": ("polyop_optimizer_defaults", "kind")}

# The package wraps these by hand, as classes.
RUNTIME_HEADERS = (
    "types.h",
    "device.h",
    "formula.h",
    "recording.h",
    "stream.h",
    "tensor.h",
    "view.h",
)
