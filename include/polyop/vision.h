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

#endif
