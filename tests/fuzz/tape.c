#include "tape.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CALLS = 8,
    MAX_LENGTH = 24,
    MAX_TEXT = 20,
    MAX_KNOWN = 128,
    MAX_ALLOCATIONS = 1024,
    SMALL_CODES = 200, /* stand for -8 to 191 */
    SMALL_BIAS = 8,
    VERBATIM = 255,
    NEW_TENSOR = 1,
    KNOWN_TENSOR = 128
};

/* clang-format off */
static const int64_t extremes[] = {
    0, 1, -1, 255, 256, 1000, 1291, 4097, 32768, 46340, 46341, 60001, 65535, 65536, 65537, 1 << 20,
    (1 << 24) + 1, 1 << 25, 1 << 27, 1 << 28, 1 << 29, INT32_MAX / 3, (1 << 30) - 1, 1 << 30,
    INT32_MAX - 1, INT32_MAX, INT32_MIN, -INT32_MAX, 1LL << 31, UINT32_MAX, 1LL << 32, 1LL << 62,
    INT64_MAX, INT64_MIN};
static const double odd_reals[] = {
    0, 1, -1, 2, 0.5, 3, 1e-5, 65536, 0x1p31, 0x1p63, 1e30, FLT_MAX, DBL_MAX, DBL_MIN, -0.0, NAN,
    INFINITY, -INFINITY};
/* clang-format on */

static struct {
    bool recording;
    const uint8_t *data;
    size_t size, at;
    PolyopDevice *device;
    Tensor known[MAX_KNOWN]; /* earlier operands and results, which may carry notes */
    int known_count;
    Tensor *outputs[MAX_ALLOCATIONS]; /* the present call's */
    int output_count;
    void *allocations[MAX_ALLOCATIONS];
    int allocation_count;
} tape;

static uint8_t recorded[1 << 16];

/* A tape that has run out gives zeros. */
static uint8_t tape_byte(uint8_t value)
{
    if (!tape.recording)
        return tape.at < tape.size ? tape.data[tape.at++] : 0;
    if (tape.at < sizeof recorded)
        recorded[tape.at++] = value;
    return value;
}

static void tape_bytes(void *value, size_t size)
{
    for (uint8_t *byte = value; size-- > 0; byte++)
        *byte = tape_byte(*byte);
}

/* Of the very size, so that the address sanitizer sees any step past the end. */
static void *allocate(int count, size_t element_bytes)
{
    void *memory = calloc((size_t)MAX(count, 0), element_bytes); // NOLINT: 0 bytes are meant
    if (!memory || tape.allocation_count == MAX_ALLOCATIONS)
        abort();
    return tape.allocations[tape.allocation_count++] = memory;
}

bool tape_flag(bool value)
{
    return tape_byte(value) & 1;
}

int tape_choice(int value)
{
    return (int8_t)tape_byte((uint8_t)value);
}

int tape_length(int value)
{
    return tape_choice(value) % (MAX_LENGTH + 1);
}

static int64_t substituted(int64_t value)
{
    for (int i = TAPE_SUBSTITUTIONS; !tape.recording && i < TAPE_HEADER_BYTES; i += 2)
        if (tape.data[i] && tape.data[i] % 16 == value)
            return extremes[tape.data[i + 1] % COUNT_OF(extremes)];
    return value;
}

int64_t tape_integer(int64_t value)
{
    bool is_small = value >= -SMALL_BIAS && value < SMALL_CODES - SMALL_BIAS;
    uint8_t code = tape_byte(is_small ? (uint8_t)(value + SMALL_BIAS) : VERBATIM);
    if (code < SMALL_CODES)
        return substituted(code - SMALL_BIAS);
    if (code < VERBATIM)
        return extremes[(code - SMALL_CODES) % COUNT_OF(extremes)];
    tape_bytes(&value, sizeof value);
    return value;
}

double tape_real(double value)
{
    uint8_t code = tape_byte(VERBATIM);
    tape_bytes(&value, sizeof value);
    return code == VERBATIM ? value : odd_reals[code % COUNT_OF(odd_reals)];
}

size_t tape_struct_size(size_t value, size_t whole)
{
    uint8_t code = tape_byte(VERBATIM);
    return tape.recording ? value : code == VERBATIM ? whole : MIN(code, whole);
}

const char *tape_text(const char *value)
{
    if (!tape_flag(value))
        return NULL;
    int length = tape_byte(value ? (uint8_t)strlen(value) : 0) % (MAX_TEXT + 1);
    char *text = allocate(length + 1, 1);
    for (int i = 0; i < length; i++)
        text[i] = (char)tape_byte(value ? (uint8_t)value[i] : 0);
    return text;
}

Shape tape_shape(Shape value)
{
    value.ndim = tape_choice(value.ndim) % (POLYOP_MAX_DIMS + 2);
    value.layout = (Layout)(tape_choice((int)value.layout) % 3);
    for (int i = 0; i < MIN(value.ndim, POLYOP_MAX_DIMS); i++)
        value.dims[i] = tape_integer(value.dims[i]);
    return value;
}

PolyopDevice *tape_device(PolyopDevice *value)
{
    return tape.recording ? value : tape.device;
}

static void remember(Tensor tensor)
{
    if (tensor && tape.known_count < MAX_KNOWN)
        tape.known[tape.known_count++] = polyop_tensor_retain(tensor);
}

Tensor tape_tensor(Tensor value)
{
    int code = value ? NEW_TENSOR : 0;
    for (int i = 0; i < tape.known_count; i++)
        if (tape.known[i] == value)
            code = KNOWN_TENSOR + i;
    code = tape_byte((uint8_t)code);
    if (code == 0 || code >= KNOWN_TENSOR)
        return code && tape.known_count ? tape.known[(code - KNOWN_TENSOR) % tape.known_count]
                                        : NULL;
    DataType dtype = (DataType)(tape_byte((uint8_t)polyop_tensor_dtype(value)) % (TYPE_BOOL + 1));
    Shape shape = tape_shape(value ? polyop_tensor_shape(value) : (Shape){0});
    if (!tape.recording)
        polyop_tensor_create(tape.device, dtype, shape, NULL, &value);
    remember(value);
    return value;
}

#define DEFINE_ARRAY(name, result, type, element)                                                  \
    result name(const type *values, int count)                                                     \
    {                                                                                              \
        if (!tape_flag(values))                                                                    \
            return NULL;                                                                           \
        type(*copy) = allocate(count, sizeof(type));                                               \
        for (int i = 0; i < count; i++)                                                            \
            copy[i] = (type)element(values ? values[i] : (type)0);                                 \
        return copy;                                                                               \
    }

DEFINE_ARRAY(tape_ints, const int *, int, tape_integer)
DEFINE_ARRAY(tape_int64s, const int64_t *, int64_t, tape_integer)
DEFINE_ARRAY(tape_floats, const float *, float, tape_real)
DEFINE_ARRAY(tape_doubles, const double *, double, tape_real)
DEFINE_ARRAY(tape_tensors, Tensor *, Tensor, tape_tensor)

double *tape_real_output(double *value)
{
    return tape_flag(value) && !value ? allocate(1, sizeof *value) : value;
}

Tensor *tape_output(Tensor *value)
{
    if (!tape_flag(value))
        return NULL;
    return tape.outputs[tape.output_count++] = value ? value : allocate(1, sizeof *value);
}

Tensor **tape_outputs(Tensor **values, int count)
{
    if (!tape_flag(values))
        return NULL;
    Tensor **copy = allocate(count, sizeof *copy);
    for (int i = 0; i < count; i++)
        copy[i] = tape_output(values ? values[i] : NULL);
    return copy;
}

void tape_begin_call(int index)
{
    uint16_t code = (uint16_t)index;
    if (tape.recording)
        tape_bytes(&code, sizeof code);
}

static void require(bool holds, const char *promise, const char *function)
{
    if (holds)
        return;
    fprintf(stderr, "%s broke the promise that %s. The last error: %s\n", function, promise,
            polyop_last_error());
    abort();
}

Status tape_end_call(const char *function, Status status)
{
    if (!tape.recording && getenv("POLYOP_LOG"))
        fprintf(stderr, "%s: %s\n", function, polyop_status_name(status));
    require(status != STATUS_INTERNAL_ERROR && status != STATUS_DEVICE_LOST,
            "arguments cause no internal error", function);
    require(!status || strncmp(polyop_last_error(), function, strlen(function)) == 0,
            "a failure's message names the function", function);
    for (int i = 0; i < tape.output_count; i++) {
        require(!status || tape.recording || !*tape.outputs[i], "a failure gives no result",
                function);
        if (!status)
            remember(*tape.outputs[i]);
    }
    while (tape.allocation_count > 0)
        free(tape.allocations[--tape.allocation_count]);
    tape.output_count = 0;
    return status;
}

static void forget_tensors(void)
{
    while (tape.known_count > 0)
        polyop_tensor_release(tape.known[--tape.known_count]);
}

void tape_record(void)
{
    tape.recording = true;
    tape.at = TAPE_HEADER_BYTES;
}

const uint8_t *tape_stop_recording(size_t *size)
{
    forget_tensors();
    *size = tape.at > TAPE_HEADER_BYTES ? tape.at : 0;
    return recorded;
}

void tape_play(const uint8_t *data, size_t size, PolyopDevice *device)
{
    tape.recording = false;
    tape.data = data;
    tape.size = size;
    tape.at = TAPE_HEADER_BYTES;
    tape.device = device;
    for (int calls = 0; calls < MAX_CALLS && tape.at < size; calls++) {
        uint16_t index = 0;
        tape_bytes(&index, sizeof index);
        tape_players[index % tape_player_count]();
    }
    tape_destroy_handles();
    forget_tensors();
}
