/* polyop: neural-network operators on any GPU, through Vulkan or OpenCL. Includes everything. */
#ifndef POLYOP_POLYOP_H
#define POLYOP_POLYOP_H

#include <polyop/activation.h>
#include <polyop/arithmetic.h>
#include <polyop/attention.h>
#include <polyop/binary.h>
#include <polyop/convolution.h>
#include <polyop/ctc.h>
#include <polyop/decoding.h>
#include <polyop/device.h>
#include <polyop/distance.h>
#include <polyop/embedding.h>
#include <polyop/fill.h>
#include <polyop/formula.h>
#include <polyop/loss.h>
#include <polyop/matmul.h>
#include <polyop/metric.h>
#include <polyop/normalization.h>
#include <polyop/optimizer.h>
#include <polyop/packed.h>
#include <polyop/pooling.h>
#include <polyop/quantized.h>
#include <polyop/rearrange.h>
#include <polyop/recording.h>
#include <polyop/recurrent.h>
#include <polyop/reduce.h>
#include <polyop/regularization.h>
#include <polyop/rotary.h>
#include <polyop/softmax.h>
#include <polyop/stream.h>
#include <polyop/tensor.h>
#include <polyop/types.h>
#include <polyop/unary.h>
#include <polyop/view.h>
#include <polyop/vision.h>

#endif
