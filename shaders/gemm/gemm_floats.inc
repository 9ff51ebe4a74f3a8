/* What the GPU-shaped GEMMs in the floating types begin with. gemm/integers.inc is its counterpart. */
#define ACTIVATE(kind, x, a, b, c) activate(kind, x, a, b, c)
#define Sums realv
#define NO_SUMS splat(0.0)
@include gemm/phases.inc
@include gemm/contraction_output.inc
