/* Weights of 2, 4 or 8 bits, which stay packed on the device.
 *
 * `weights` is [N, bytes], or [N, blocks, bytes] as in ONNX Runtime's MatMulNBits. A row's values
 * follow each other from the low bits of its first byte on. They are unsigned if it is uint8, and
 * signed if it is int8. Each stands for (value - zero_point) scale.
 *
 * `scales` is float32, float16 or bfloat16, with one element for each block of each row, or one for
 * all. `zero_points` has as many. Either they are floating, or they have the type of `weights` and
 * are packed likewise, each row's from a new byte. NULL is the middle of the values' range: 0 if
 * they are signed, and else 2^(bits - 1). Shapes that disagree: DIMENSIONS_MISMATCH. */
#ifndef POLYOP_PACKED_H
#define POLYOP_PACKED_H

#include <polyop/types.h>

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopPackedOptions) */
    int bits;           /* 0 means 8 */
    int64_t block_size; /* how many values share a scale; 0 means a whole row */
    /* The rest are for polyop_packed_linear. */
    bool gated;     /* of N results, the first half g and the second u give swish(g) u */
    double epsilon; /* of the norm */
    bool may_round; /* for speed, each run of 32 inputs may keep only 15 bits below its largest */
} PolyopPackedOptions;

/* output[..., N] = input[..., K] weights[N, K]^T + bias[N]; then the gate; then + residual. With
 * norm_scale[K], the input first goes through an RMS norm. For a few rows, as when a language model
 * writes, all of this is one kernel that reads each weight once. That wants K and the block size to
 * be multiples of 32, and 4 or 8 bits.
 *
 * input is float32, float16 or bfloat16, and sums are in float32. norm_scale, bias and residual
 * have its type, or are NULL. So that one call serves any model, weights may also be [N, K] in that
 * type, with NULL scales and zero points. */
POLYOP_API PolyopStatus polyop_packed_linear(PolyopTensor *input, PolyopTensor *weights,
                                             PolyopTensor *scales, PolyopTensor *zero_points,
                                             PolyopTensor *bias, PolyopTensor *residual,
                                             PolyopTensor *norm_scale,
                                             const PolyopPackedOptions *options,
                                             PolyopTensor **output);

/* output[i..., :] is all that row indices[i...] holds, in the type of the scales. Indices are as
 * for polyop_gather; NULL stands for every row. */
POLYOP_API PolyopStatus polyop_packed_gather(PolyopTensor *weights, PolyopTensor *scales,
                                             PolyopTensor *zero_points, PolyopTensor *indices,
                                             const PolyopPackedOptions *options,
                                             PolyopTensor **output);

#endif
