/* MatMulNBits as the passes extend it: with int8 or floating weights, a block size of 0 for whole
 * rows, the attribute `gated`, and an RMS norm's scale and `epsilon`. */
#ifndef POLYOP_ONNX_PACKED_H
#define POLYOP_ONNX_PACKED_H

#define PACKED_PRODUCT "com.microsoft.MatMulNBits"

enum {
    PACKED_WEIGHTS = 1,
    PACKED_SCALES,
    PACKED_ZEROS,
    PACKED_GROUPS,
    PACKED_BIAS,
    PACKED_NORM
};

#endif
