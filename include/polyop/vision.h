/* Operators on images. */
#ifndef POLYOP_VISION_H
#define POLYOP_VISION_H

#include <polyop/types.h>

/* Samples the images x, [N,C,H,W] or channels-last, at the points of grid, [N,Hout,Wout,2] whatever
 * its layout. y is [N,C,Hout,Wout], in x's layout. A point is (across, down), with -1 and 1 at the
 * centres of the first and last pixels; all pixels outside the image are zero.
 *
 * mode, in any letter case, is "nearest" (also for NULL; halves go to the even pixel), "bilinear"
 * or "bicubic" (Keys' cubic with a = -0.75). A NaN or infinite coordinate gives 0 under "nearest"
 * and NaN otherwise, and adds nothing to x's gradient.
 *
 * All tensors have one floating type, else TYPE_MISMATCH. A wrong shape, an image without pixels or
 * an unknown mode is INVALID_ARGUMENT. Either gradient may be NULL. Both are the same on every run,
 * and under "nearest" the grid's is zero. */
POLYOP_API PolyopStatus op_grid_sample(PolyopTensor *x, PolyopTensor *grid, const char *mode,
                                       PolyopTensor **y);
POLYOP_API PolyopStatus polyop_grid_sample_backward(PolyopTensor *grad_out, PolyopTensor *x,
                                                    PolyopTensor *grid, const char *mode,
                                                    PolyopTensor **grad_x,
                                                    PolyopTensor **grad_grid);

/* The grid [N,H,W,2] with which op_grid_sample applies the affine maps theta, [N,2,3]:
 * output[n,i,j] = theta[n] (u[j], v[i], 1), where u and v run evenly from -1 to 1, or are 0 along
 * an axis of length 1. output_shape is that of the images to be made, [N,C,H,W] or channels-last.
 *
 * theta and grad_out are floating, else TYPE_MISMATCH. A wrong shape is DIMENSIONS_MISMATCH, and a
 * negative dimension INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_affine_grid(PolyopTensor *theta, PolyopShape output_shape,
                                       PolyopTensor **output);
POLYOP_API PolyopStatus polyop_affine_grid_backward(PolyopTensor *grad_out,
                                                    PolyopTensor **grad_theta);

/* output[n, c, h r + i, w r + j] = input[n, (c r + i) r + j, h, w] for r = upscale_factor, so a
 * floating [N, C r r, H, W] gives [N, C, H r, W r], in either layout. There may be any number of
 * batch axes, or none. r is a whole number whose square divides the channels (INVALID_ARGUMENT). */
POLYOP_API PolyopStatus op_pixel_shuffle(PolyopTensor *input, float upscale_factor,
                                         PolyopTensor **output);

/* The inverse, also known as pixel unshuffle. r divides the height and width (INVALID_ARGUMENT). */
POLYOP_API PolyopStatus polyop_pixel_shuffle_backward(PolyopTensor *grad_out, float upscale_factor,
                                                      PolyopTensor **grad_in);

typedef enum {
    POLYOP_RESIZE_NEAREST = 0,
    POLYOP_RESIZE_LINEAR,
    POLYOP_RESIZE_CUBIC
} PolyopResizeMode;

/* Where output element i lies in the input, along an axis of n elements that is scaled by s to m.
 * Given sizes, s is m / n. */
typedef enum {
    POLYOP_COORDINATES_HALF_PIXEL = 0,       /* (i + 0.5) / s - 0.5 */
    POLYOP_COORDINATES_HALF_PIXEL_SYMMETRIC, /* the same plus (n - m / s) / 2 */
    POLYOP_COORDINATES_PYTORCH_HALF_PIXEL,   /* as HALF_PIXEL, but 0 if m is 1 */
    POLYOP_COORDINATES_ALIGN_CORNERS,        /* i (n - 1) / (s n - 1), and 0 if m is 1 */
    POLYOP_COORDINATES_ASYMMETRIC,           /* i / s */
    POLYOP_COORDINATES_TF_HALF_PIXEL_FOR_NN  /* (i + 0.5) / s */
} PolyopCoordinates;

typedef enum {
    POLYOP_ROUNDING_HALF_DOWN = 0,
    POLYOP_ROUNDING_HALF_UP,
    POLYOP_ROUNDING_DOWN,
    POLYOP_ROUNDING_UP
} PolyopRounding;

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopResizeOptions) */
    PolyopResizeMode mode;
    PolyopCoordinates coordinates;
    PolyopRounding rounding;  /* nearest only */
    double cubic_coefficient; /* Keys' a; 0 means -0.75 */
    bool exclude_outside; /* leave out what lies beyond an edge, in place of repeating the edge */
    bool antialias;       /* linear and cubic: widen the filter by 1 / s where s is below 1 */
} PolyopResizeOptions;

/* Resamples input along any of its axes, as ONNX's Resize; the output keeps its layout. Give either
 * sizes or scales, with an entry for each dimension as stored, and NULL and 0 for the other. A
 * scale s turns n elements into floor(s n), and an axis whose scale is 1 stays as it is. A scale
 * that is a rounded float32, such as 0.7f, is applied with float32's rounding, so that it turns 10
 * into 7. With both, the scales place the samples, and each size says which way s n is rounded.
 *
 * Nearest moves elements of any type bit for bit. Linear and cubic take the floating types, and
 * integers of 8 and 16 bits, whose results are rounded and held to the type's range; any other is
 * TYPE_MISMATCH. A bad size, scale or option is INVALID_ARGUMENT. Along each resized axis, the
 * output's length times the filter's (1, 2 or 4 unless widened) is at most 2^24 (NOT_SUPPORTED). */
POLYOP_API PolyopStatus polyop_resize(PolyopTensor *input, const int64_t *sizes, int sizes_len,
                                      const double *scales, int scales_len,
                                      const PolyopResizeOptions *options, PolyopTensor **output);

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size;   /* set to sizeof(PolyopRoiOptions) */
    int height, width;    /* of each result; 0 means 1 */
    int sampling_ratio;   /* samples along each side of a bin; 0: one for each pixel, rounded up */
    double spatial_scale; /* what the boxes are multiplied by; 0 means 1 */
    bool aligned; /* a pixel's centre is at +0.5. Otherwise no box is smaller than a pixel */
    bool maximum; /* the largest weighted pixel of any sample, as ONNX has it, for the mean */
} PolyopRoiOptions;

/* RoiAlign: boxes[R,4], as (x1, y1, x2, y2) in the input's type, give [R,C,height,width] in its
 * layout, from the images of input[N,C,H,W] that the integers images[R] name (INVALID_ARGUMENT).
 * A bin takes at most 128 samples along a side. Shapes that disagree: DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_roi_align(PolyopTensor *input, PolyopTensor *boxes,
                                         PolyopTensor *images, const PolyopRoiOptions *options,
                                         PolyopTensor **output);

#endif
