"""Cooperative matrices, which need a newer driver and validation layer than Debian 12's."""

from .drivers import conform, lavapipe
from .variants import variants_in
from .workspace import Result, Workspace

NEW_LAYERS = "vulkan-validation-layers=1.4.341"
GEMM, INTEGERS = "gemm_gpu_matrices", "gemm_integer_matrices"
ATTENTION, GRADIENT = "attention_matrices", "attention_gradient_matrices"
ALL_PRODUCTS = "matmul/f16/*,linear_*/f16/*,conv2d_*/f16/*"
FEW_PRODUCTS = "matmul/f16/*/23,matmul/f16/*/52,conv2d_forward/f16/last/47"
GRADIENTS = "conv2d_backward_*/f16/last/47"
FEW_ATTENTIONS = (
    "attention/f16/*/15,attention/f16/*/44,attention/f16/*/52,attention_dropout/f16/*/8"
)
FEW_GRADIENTS = "attention_backward/f16/*/24,attention_dropout_backward/f16/*/8"
FEW_INTEGERS = "quantized_conv/f32/last/9"


def row(workspace: Workspace) -> Result:
    layers = workspace.conda_prefix(NEW_LAYERS)
    driver = lavapipe(workspace, new=True).with_settings(
        VK_LAYER_PATH=str(layers / "share/vulkan/explicit_layer.d"),
        LD_LIBRARY_PATH=str(layers / "lib"),
    )
    products = f"{FEW_PRODUCTS},{GRADIENTS}" if workspace.quick else ALL_PRODUCTS
    attentions = FEW_ATTENTIONS if workspace.quick else "attention/f16/*,attention_dropout/f16/*"
    gradients = FEW_GRADIENTS if workspace.quick else "attention*_backward/f16/*"
    integers = FEW_INTEGERS if workspace.quick else "quantized_*/f32/*"
    result = Result()
    for name, kernel, tile, cases, restrictions in (
        ("small", GEMM, "matrices-32x32", FEW_PRODUCTS, ""),
        ("middle", GEMM, "matrices-64x64", products, ""),
        ("large", GEMM, "matrices-128x128", FEW_PRODUCTS, ""),
        ("attention", ATTENTION, "default", attentions, ""),
        ("gradient", GRADIENT, "default", gradients, ""),
        ("integers", INTEGERS, "matrices-64x64", integers, ""),
        ("off", GEMM, "matrices-64x64", "matmul/f16/*/23", "no-matrix-units"),
    ):
        forced = driver.with_settings(
            POLYOP_FORCE=f"gemm.tile={tile}", POLYOP_RESTRICT=restrictions
        )
        run = conform(workspace, f"matrix-units-{name}", forced, ["--case", cases])
        result.add(run.result)
        used = sum(variant.kernel == kernel for variant in variants_in(run.log))
        if bool(used) == bool(restrictions):
            result.failures.append(
                f"{used} variants of {kernel} ran in the '{name}' run; "
                "`polyop devices` says whether this build has matrix units"
            )
        elif used:
            result.notes.append(f"{used} variants of {tile if kernel == GEMM else kernel}")
    return result
