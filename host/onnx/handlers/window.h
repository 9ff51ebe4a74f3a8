/* The geometry that convolution and pooling share, read from a node's attributes. */
#ifndef POLYOP_ONNX_WINDOW_H
#define POLYOP_ONNX_WINDOW_H

#include "onnx/graph/node.h"

enum {
    MAX_SPATIAL = 3
};

typedef enum {
    PAD_AS_GIVEN,
    PAD_SAME_UPPER,
    PAD_SAME_LOWER,
    PAD_VALID
} AutoPad;

typedef struct {
    int rank;
    int kernel[MAX_SPATIAL], stride[MAX_SPATIAL], dilation[MAX_SPATIAL];
    int before[MAX_SPATIAL], after[MAX_SPATIAL];
    AutoPad auto_pad;
} SlidingWindow;

/* x is [N,C,spatial...]. Without a filter, the kernel's size is the attribute's. */
SlidingWindow read_window(Context *c, const Value *x, const Value *filter);

/* One number for each spatial axis, from `lowest` up. Without the attribute, values stay. */
void read_per_axis(Context *c, const char *name, int rank, int lowest, int *values);

static inline int64_t window_span(const SlidingWindow *w, int axis)
{
    return (int64_t)w->dilation[axis] * (w->kernel[axis] - 1) + 1;
}

/* Divides a total between the two ends, as auto_pad says. */
void window_share_padding(Context *c, SlidingWindow *w, int axis, int64_t total);

/* Settles auto_pad, and gives the shape of the result, with x's channels. */
Shape window_slide(Context *c, SlidingWindow *w, const Value *x, bool rounds_up);

#define CONVOLUTION_ATTRIBUTES "auto_pad, dilations, group, kernel_shape, pads, strides"

/* It has been checked against the channels. */
int64_t read_groups(Context *c, const Value *x, const Value *filter, bool is_transposed);
PolyopConvOptions window_options(const SlidingWindow *w, int64_t groups);

/* For a Handler. */
void check_window(Context *c);
void check_floating_window(Context *c);

#endif
