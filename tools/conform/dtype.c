#include "dtype.h"

#include <float.h>
#include <math.h>

typedef struct {
    const char *tag;
    size_t bytes;
    double lowest, highest;
    int fraction_bits; /* 0 for an integer */
    int min_exponent;  /* of the smallest normal number */
} Format;

static const Format formats[] = {
    [TYPE_INT8] = {"i8", 1, INT8_MIN, INT8_MAX, 0, 0},
    [TYPE_UINT8] = {"u8", 1, 0, UINT8_MAX, 0, 0},
    [TYPE_INT16] = {"i16", 2, INT16_MIN, INT16_MAX, 0, 0},
    [TYPE_UINT16] = {"u16", 2, 0, UINT16_MAX, 0, 0},
    [TYPE_INT32] = {"i32", 4, INT32_MIN, INT32_MAX, 0, 0},
    [TYPE_UINT32] = {"u32", 4, 0, UINT32_MAX, 0, 0},
    [TYPE_INT64] = {"i64", 8, -0x1p63, 0x1p63 - 1024, 0, 0},
    [TYPE_UINT64] = {"u64", 8, 0, 0x1p64 - 2048, 0, 0},
    [TYPE_FLOAT32] = {"f32", 4, -FLT_MAX, FLT_MAX, 23, -126},
    [TYPE_FLOAT64] = {"f64", 8, -DBL_MAX, DBL_MAX, 52, -1022},
    [TYPE_FLOAT16] = {"f16", 2, -65504, 65504, 10, -14},
    [TYPE_BFLOAT16] = {"bf16", 2, -0x1.fep127, 0x1.fep127, 7, -126},
    [TYPE_BOOL] = {"bool", 1, 0, 1, 0, 0},
};

const char *dtype_tag(PolyopDataType dtype)
{
    return formats[dtype].tag;
}

size_t dtype_bytes(PolyopDataType dtype)
{
    return formats[dtype].bytes;
}

bool dtype_is_floating(PolyopDataType dtype)
{
    return formats[dtype].fraction_bits > 0;
}

double dtype_epsilon(PolyopDataType dtype)
{
    return ldexp(1, -formats[dtype].fraction_bits);
}

double dtype_smallest_normal(PolyopDataType dtype)
{
    return ldexp(1, formats[dtype].min_exponent);
}

/* Denormals and zero are spaced like the smallest normal numbers. */
static int exponent_of(const Format *format, double finite)
{
    int exponent = finite == 0 ? format->min_exponent : ilogb(finite);
    return exponent < format->min_exponent ? format->min_exponent : exponent;
}

double dtype_round(PolyopDataType dtype, double value)
{
    const Format *format = &formats[dtype];
    if (!dtype_is_floating(dtype))
        return isnan(value) ? 0 : fmin(fmax(rint(value), format->lowest), format->highest);
    if (dtype == TYPE_FLOAT64 || !isfinite(value))
        return value;
    double spacing = ldexp(1, exponent_of(format, value) - format->fraction_bits);
    double rounded = rint(value / spacing) * spacing;
    return fabs(rounded) > format->highest ? copysign(INFINITY, value) : rounded;
}

static unsigned infinity16(const Format *format)
{
    return 0x7fffu >> format->fraction_bits << format->fraction_bits;
}

static uint16_t encode16(const Format *format, double rounded)
{
    unsigned sign = signbit(rounded) ? 0x8000 : 0;
    if (!isfinite(rounded))
        return (uint16_t)(sign | (isnan(rounded) ? 0x7fffu : infinity16(format)));
    int exponent = exponent_of(format, rounded);
    /* A normal number's leading one carries into the exponent field, which completes its bias. */
    unsigned significand = (unsigned)ldexp(fabs(rounded), format->fraction_bits - exponent);
    unsigned field = (unsigned)(exponent - format->min_exponent) << format->fraction_bits;
    return (uint16_t)(sign | (field + significand));
}

static double decode16(const Format *format, uint16_t bits)
{
    double sign = bits & 0x8000 ? -1 : 1;
    unsigned rest = bits & 0x7fffu, one = 1u << format->fraction_bits;
    if (rest >= infinity16(format))
        return rest == infinity16(format) ? sign * INFINITY : NAN;
    int lowest_bit = format->min_exponent - format->fraction_bits;
    if (rest < one)
        return sign * ldexp(rest, lowest_bit);
    return sign * ldexp(one + rest % one, lowest_bit + (int)(rest / one) - 1);
}

void dtype_store(PolyopDataType dtype, void *data, int64_t index, double value)
{
    value = dtype_round(dtype, value);
    switch (dtype) {
    case TYPE_INT8: ((int8_t *)data)[index] = (int8_t)value; break;
    case TYPE_BOOL:
    case TYPE_UINT8: ((uint8_t *)data)[index] = (uint8_t)value; break;
    case TYPE_INT16: ((int16_t *)data)[index] = (int16_t)value; break;
    case TYPE_UINT16: ((uint16_t *)data)[index] = (uint16_t)value; break;
    case TYPE_INT32: ((int32_t *)data)[index] = (int32_t)value; break;
    case TYPE_UINT32: ((uint32_t *)data)[index] = (uint32_t)value; break;
    case TYPE_INT64: ((int64_t *)data)[index] = (int64_t)value; break;
    case TYPE_UINT64: ((uint64_t *)data)[index] = (uint64_t)value; break;
    case TYPE_FLOAT32: ((float *)data)[index] = (float)value; break;
    case TYPE_FLOAT64: ((double *)data)[index] = value; break;
    case TYPE_FLOAT16:
    case TYPE_BFLOAT16: ((uint16_t *)data)[index] = encode16(&formats[dtype], value); break;
    }
}

double dtype_load(PolyopDataType dtype, const void *data, int64_t index)
{
    switch (dtype) {
    case TYPE_INT8: return ((const int8_t *)data)[index];
    case TYPE_BOOL:
    case TYPE_UINT8: return ((const uint8_t *)data)[index];
    case TYPE_INT16: return ((const int16_t *)data)[index];
    case TYPE_UINT16: return ((const uint16_t *)data)[index];
    case TYPE_INT32: return ((const int32_t *)data)[index];
    case TYPE_UINT32: return ((const uint32_t *)data)[index];
    case TYPE_INT64: return (double)((const int64_t *)data)[index];
    case TYPE_UINT64: return (double)((const uint64_t *)data)[index];
    case TYPE_FLOAT32: return ((const float *)data)[index];
    case TYPE_FLOAT64: return ((const double *)data)[index];
    case TYPE_FLOAT16:
    case TYPE_BFLOAT16: return decode16(&formats[dtype], ((const uint16_t *)data)[index]);
    }
    return NAN;
}
