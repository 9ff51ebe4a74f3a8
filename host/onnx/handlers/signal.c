/* Spectra, and the windows and filters that go with them. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/values/fourier.h"

#include <math.h>

enum {
    MAX_TABLE_ELEMENTS = 1 << 24 /* that the host works out */
};

static int64_t length_setting(Context *c, int index, const char *name, int64_t otherwise)
{
    int64_t length = optional_input(c, index) ? value_whole(c, input(c, index)) : otherwise;
    REQUIRE(c, length >= 1 && length <= MAX_TABLE_ELEMENTS, "%s is %" PRId64 "; it must be 1 to %d",
            name, length, MAX_TABLE_ELEMENTS);
    return length;
}

static Value *signal_input(Context *c, int lowest_rank, int highest_rank)
{
    Value *x = input_of_rank(c, 0, lowest_rank, highest_rank);
    require_floating(c, x);
    if (x->shape.ndim == 2 && highest_rank == 3) /* PyTorch leaves a real signal's last axis out */
        x = value_unsqueeze(c, x, 2);
    int64_t parts = x->shape.dims[x->shape.ndim - 1];
    REQUIRE(c, parts == 1 || parts == 2, "the input is %s; its last dimension must be 1 or 2",
            shape_text(&x->shape).text);
    return value_widened(c, x);
}

/* Along the axis before the last. */
static Value *transformed(Context *c, Value *x, int sign)
{
    Shape shape = x->shape;
    int axis = shape.ndim - 2;
    Value *y = value_fourier(
        c,
        value_reshape(
            c, x, SHAPE(shape_product(&shape, 0, axis), shape.dims[axis], shape.dims[axis + 1])),
        sign);
    shape.dims[axis + 1] = 2;
    return value_reshape(c, y, shape);
}

/* A real signal's other frequencies mirror the first, and would double their real parts. */
static Value *from_one_side(Context *c, Value *x, int64_t length)
{
    int axis = x->shape.ndim - 2;
    x = value_with_length(c, x, axis, length / 2 + 1);
    Value *mirrored = value_narrow(c, x, axis, 1, (length - 1) / 2);
    Padding around = {0};
    around.before[axis] = 1;
    around.after[axis] = 1 - length % 2;
    x = value_add(c, x, value_pad(c, mirrored, &around, "constant", 0));
    return value_narrow(c, transformed(c, value_with_length(c, x, axis, length), 1), axis + 1, 0,
                        1);
}

static void fourier(Context *c)
{
    int64_t named = optional_input(c, 2) ? value_whole(c, input(c, 2))
                                         : int_attribute(c, "axis", c->opset < 20 ? 1 : -2);
    Value *x = signal_input(c, 2, POLYOP_MAX_DIMS);
    int place = x->shape.ndim - 2, axis = checked_axis(c, named, x->shape.ndim);
    REQUIRE(c, axis <= place, "axis is %" PRId64 "; it must not be the last", named);
    bool is_inverse = int_attribute(c, "inverse", 0),
         is_one_sided = int_attribute(c, "onesided", 0);
    int64_t own = x->shape.dims[axis],
            length = length_setting(c, 1, "dft_length",
                                    is_inverse && is_one_sided ? 2 * (own - 1) : own);
    x = value_move_axis(c, x, axis, place);
    Value *y = is_inverse && is_one_sided
                   ? from_one_side(c, x, length)
                   : transformed(c, value_with_length(c, x, place, length), is_inverse ? 1 : -1);
    if (is_inverse)
        y = value_times(c, y, 1 / (double)length);
    else if (is_one_sided)
        y = value_narrow(c, y, place, 0, length / 2 + 1);
    give_in_input_type(c, value_move_axis(c, y, place, axis));
}

static void short_time_fourier(Context *c)
{
    Value *window = value_widened(c, optional_input(c, 2) ? input_of_rank(c, 2, 1, 1)
                                                          : value_scalar(c, input(c, 0)->dtype, 1));
    Value *x = signal_input(c, 2, 3);
    int64_t samples = x->shape.dims[1], step = length_setting(c, 1, "frame_step", 0);
    int64_t length =
        length_setting(c, 3, "frame_length", window->shape.ndim ? value_count(window) : samples);
    REQUIRE(c, length <= samples && (window->shape.ndim == 0 || value_count(window) == length),
            "a frame has %" PRId64
            " samples; the signal, %s, must have as many or more, and the window as many",
            length, shape_text(&x->shape).text);
    Value *starts = value_unsqueeze(
        c, value_times(c, value_range(c, (samples - length) / step + 1), (double)step), 1);
    Value *frames = value_gather(c, x, value_add(c, starts, value_range(c, length)), 1);
    Value *y = transformed(c, value_mul(c, frames, value_along(c, window, 2, 4)), -1);
    give_in_input_type(c, int_attribute(c, "onesided", 1) ? value_narrow(c, y, 2, 0, length / 2 + 1)
                                                          : y);
}

static Value *new_table(Context *c, Shape shape)
{
    REQUIRE(c, checked_count(c, &shape) <= MAX_TABLE_ELEMENTS,
            "the result would be %s; the limit is %d elements", shape_text(&shape).text,
            MAX_TABLE_ELEMENTS);
    return value_on_host(c, type_attribute(c, "output_datatype", TYPE_FLOAT32), shape);
}

enum {
    HANN,
    HAMMING,
    BLACKMAN
};

static void window(Context *c)
{
    bool is_rounded = c->opset >= 29; /* Hamming's were 25 / 46 and 21 / 46 */
    const double weights[][3] = {{0.5, 0.5, 0},
                                 {real_attribute(c, "alpha", is_rounded ? 0.54 : 25.0 / 46),
                                  real_attribute(c, "beta", is_rounded ? 0.46 : 21.0 / 46), 0},
                                 {0.42, 0.5, 0.08}};
    const double *own = weights[variant(c)];
    Value *y = new_table(c, SHAPE(value_whole(c, input(c, 0))));
    double step = FULL_TURN / (double)(value_count(y) - !int_attribute(c, "periodic", 1));
    for (int i = 0; i < value_count(y); i++)
        y->numbers[i] = number_from_real(y->dtype, own[0] - own[1] * cos(i * step) +
                                                       own[2] * cos(2 * i * step));
    give(c, 0, y);
}

/* Triangles between whole bins, at even steps of pitch. */
static void mel_weights(Context *c)
{
    const double knee = 700; /* in hertz */
    int64_t bands = length_setting(c, 0, "num_mel_bins", 0),
            length = length_setting(c, 1, "dft_length", 0);
    double rate = value_real(c, input(c, 2)), low = log1p(value_real(c, input(c, 3)) / knee),
           high = log1p(value_real(c, input(c, 4)) / knee);
    Value *y = new_table(c, SHAPE(length / 2 + 1, bands));
    for (int64_t band = 0; band < bands; band++) {
        double bins[3];
        for (int i = 0; i < 3; i++)
            bins[i] =
                floor((double)(length + 1) * knee *
                      expm1(low + (high - low) * (double)(band + i) / (double)(bands + 2)) / rate);
        REQUIRE(c, bins[0] >= 0 && bins[0] <= bins[2] && bins[2] <= (double)y->shape.dims[0],
                "the edges must rise from 0 to half of sample_rate, %g", rate);
        for (int64_t bin = (int64_t)bins[0]; bin < y->shape.dims[0] && (double)bin <= bins[2];
             bin++) {
            double edge = (double)bin < bins[1] ? bins[0] : bins[2];
            y->numbers[bin * bands + band] = number_from_real(
                y->dtype,
                (double)bin == bins[1] ? 1 : fabs(((double)bin - edge) / (bins[1] - edge)));
        }
    }
    give(c, 0, y);
}

const Handler signal_handlers[] = {
    {"BlackmanWindow", window, "output_datatype, periodic", .variant = BLACKMAN},
    {"DFT", fourier, "axis, inverse, onesided", .check = check_floating},
    {"HammingWindow", window, "alpha, beta, output_datatype, periodic", .variant = HAMMING},
    {"HannWindow", window, "output_datatype, periodic", .variant = HANN},
    {"MelWeightMatrix", mel_weights, "output_datatype", .variant = 0},
    {"STFT", short_time_fourier, "onesided", .check = check_floating},
    {0},
};
