"""ATen's operators on polyop. Importing a module registers its kernels."""

from . import (  # noqa: F401
    activations,
    arithmetic,
    attention,
    convolution,
    copies,
    embeddings,
    factories,
    indexing,
    losses,
    norms,
    optimizers,
    pooling,
    products,
    random,
    recurrent,
    reductions,
    resampling,
    sorting,
    trigonometry,
    views,
)
