/* Every tile of the GPU shape, whichever vendor it is meant for. Each variant is a long
 * compilation, so a tile takes one layout in one type, and OpenCL only every fifth tile.
 * POLYOP_TEST_ALL=1 runs every combination. */
#include "support.h"

#include "families/convolution/reference.h"
#include "families/matmul/reference.h"
#include "families/quantized/reference.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TILES = 64,
    NAME_BYTES = 32,
    PRODUCT_LAYOUTS = 4, /* the others are convolutions */
    LAYOUTS = 6
};

/* Between them, each operand is fetched in each way, by strides and by jumps, and k is split. No
 * size is a whole number of tiles or slabs. */
static void multiply(Case *c)
{
    bool transposed = c->index % 2, aligned = c->index < 2;
    int64_t m = aligned ? 136 : 131, n = aligned ? 152 : 141, k = aligned ? 72 : 67;
    Array *a = draw_signed(c, (Shape){.ndim = 2, .dims = {transposed ? k : m, transposed ? m : k}});
    Array *b = draw_signed(c, (Shape){.ndim = 2, .dims = {transposed ? n : k, transposed ? k : n}});
    draw_specials(c, a, 1024);
    Tensor product = NULL;
    case_call(
        c, polyop_matmul(case_upload(c, a), case_upload(c, b), transposed, transposed, &product));
    case_expect(c, "product", product, reference_matmul(a, b, transposed, transposed));
}

static void convolve(Case *c)
{
    bool last = c->layout == LAYOUT_CHANNELS_LAST;
    const PolyopConvOptions options = {.struct_size = sizeof options,
                                       .stride = {2, 1},
                                       .dilation = {1, 1},
                                       .padding_begin = {1, 1},
                                       .groups = 1};
    Array *input = draw_signed(c, shape_parse(last ? "2x9x8x88" : "2x88x9x8"));
    Array *filter = draw_signed(c, shape_parse(last ? "40x3x2x88" : "40x88x3x2"));
    Array *bias = draw_signed(c, shape_parse("40"));
    Tensor output = NULL;
    case_call(c, polyop_conv_forward(case_upload(c, input), case_upload(c, filter),
                                     case_upload(c, bias), &options, &output));
    case_expect(c, "output", output, reference_conv(input, filter, bias, &options));
}

static void convolve_integers(Case *c)
{
    const PolyopConvOptions geometry = {sizeof geometry, .stride = {2, 1}, .dilation = {1, 1},
                                        .padding_begin = {1, 1}, .groups = 1};
    QuantizedProblem p = {.dtype = TYPE_INT32};
    p.first.values = draw_integers(c, TYPE_UINT8, shape_parse("2x9x8x80"), 0, 255);
    p.first.zero_point = draw_integers(c, TYPE_UINT8, shape_parse(""), 1, 255);
    p.second.values = draw_integers(c, TYPE_INT8, shape_parse("70x3x2x80"), -128, 127);
    Tensor output = NULL;
    case_call(c, polyop_quantized_conv(case_upload(c, p.first.values), NULL,
                                       case_upload(c, p.first.zero_point),
                                       case_upload(c, p.second.values), NULL, NULL, NULL, p.dtype,
                                       &geometry, NULL, &output));
    case_expect(c, "output", output, reference_quantized_conv(&p, &geometry));
}

static char trace[4096];

static void keep_trace(void *unused, PolyopLogLevel level, const char *message)
{
    if (strstr(message, "polyop_gemm_"))
        snprintf(trace, sizeof trace, "%s", message);
    watch_log(unused, level, message);
}

static PolyopDevice *device_with(const char *tile, uint32_t restrictions)
{
    char force[64];
    snprintf(force, sizeof force, "gemm.tile=%.31s", tile);
    PolyopDeviceOptions options = test_options();
    options.kernels = POLYOP_KERNELS_GPU;
    options.force = force;
    options.restrictions = restrictions;
    options.log_callback = keep_trace;
    options.log_level = POLYOP_LOG_TRACE;
    return open_device(options);
}

static void check(PolyopDevice *device, const char *tile, int layout, DataType dtype)
{
    const Operator op = {"gemm_tiles", layout < PRODUCT_LAYOUTS ? multiply : convolve, LAYOUTS, 0,
                         0};
    CaseKey key =
        catalog_key(&op, dtype, layout == 4 ? LAYOUT_CHANNELS_LAST : LAYOUT_CHANNELS_FIRST, layout);
    trace[0] = '\0';
    Outcome outcome = catalog_run(&key, 0, device);
    ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s with %s: %s", key.id, tile, outcome.message);
}

/* The library names them all when it refuses one. */
static int list_tiles(char names[MAX_TILES][NAME_BYTES])
{
    PolyopDevice *device = device_with("none", 0);
    Tensor a = tensor_on(device, TYPE_FLOAT32, "8x8", 1);
    assert_fails(polyop_matmul(a, a, false, false, &(Tensor){NULL}), STATUS_INVALID_ARGUMENT,
                 "gemm.tile", "one of default, ");
    const char *next = strstr(polyop_last_error(), "default, ") + strlen("default");
    int count = 0;
    for (int used; count < MAX_TILES && sscanf(next, ", %31[^,]%n", names[count], &used) == 1;
         count++)
        next += used;
    polyop_device_close(device);
    return count;
}

/* Names are METHOD-MxN, and then the slab's depth. */
static void assert_ran(const char *tile)
{
    char *end, sides[64];
    long m = strtol(strchr(tile, '-') + 1, &end, 10), n = strtol(end + 1, NULL, 10);
    snprintf(sides, sizeof sides, " TILE_M=%ld TILE_N=%ld ", m, n);
    assert_contains(trace, sides);
    assert_contains(trace, strstr(tile, "registers") ? "gemm_gpu_registers{"
                           : strstr(tile, "rows")    ? "gemm_gpu_rows{"
                                                     : "gemm_gpu{");
}

START_TEST(every_tile_gives_the_right_product)
{
    static const DataType dtypes[] = {TYPE_FLOAT32, TYPE_FLOAT16, TYPE_FLOAT64, TYPE_BFLOAT16,
                                      TYPE_FLOAT16};
    char names[MAX_TILES][NAME_BYTES];
    int count = list_tiles(names), all = getenv("POLYOP_TEST_ALL") ? LAYOUTS * LENGTH(dtypes) : 1;
    ck_assert_int_gt(count, LAYOUTS);
    bool is_opencl = properties_of(test_device()).backend == POLYOP_BACKEND_OPENCL;
    int turn = is_opencl ? 1 : 0;
    for (int tile = 0; tile < count; tile += is_opencl && all == 1 ? 5 : 1) {
        if (strstr(names[tile],
                   "matrices")) /* from here on, they need the drivers of ./run matrix */
            break;
        PolyopDevice *device = device_with(names[tile], 0);
        for (int i = 0; i < all; i++, turn++) {
            DataType dtype = dtypes[turn % LENGTH(dtypes)];
            bool is_missing = dtype == TYPE_FLOAT64 && !properties_of(device).float64;
            int layouts = strstr(names[tile], "rows") ? PRODUCT_LAYOUTS : LAYOUTS;
            check(device, names[tile], turn % layouts, is_missing ? TYPE_FLOAT32 : dtype);
            assert_ran(names[tile]);
        }
        polyop_device_close(device);
    }
}
END_TEST

START_TEST(each_kind_of_tile_multiplies_integers)
{
    static const char *const tiles[] = {"double-64x64x8", "registers-32x32.4x4", "rows-4x16"};
    const Operator op = {"gemm_tiles", convolve_integers, 1, 0, 0};
    PolyopDevice *device = device_with(tiles[_i], 0);
    CaseKey key = catalog_key(&op, TYPE_FLOAT32, LAYOUT_CHANNELS_LAST, 0);
    Outcome outcome = catalog_run(&key, 0, device);
    ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s: %s", tiles[_i], outcome.message);
    assert_contains(trace, _i == 0 ? "gemm_integers{" : "gemm_integer_rows{");
    polyop_device_close(device);
}
END_TEST

START_TEST(the_phases_of_a_strided_gradient_share_a_launch)
{
    PolyopDevice *device = device_with("default", 0);
    PolyopConvOptions options = {sizeof options, .stride = {2, 2}, .padding_begin = {1, 1},
                                 .padding_end = {1, 1}};
    Tensor x = tensor_on(device, TYPE_FLOAT32, "1x3x4x5", 1),
           filter = tensor_on(device, TYPE_FLOAT32, "3x5x3x3", 1);
    uint64_t launches = kernels_of(device).launches;
    assert_ok(polyop_conv_transpose_forward(x, filter, NULL, &options, &(Tensor){NULL}));
    ck_assert_uint_eq(kernels_of(device).launches - launches, 1);
    polyop_device_close(device);
}
END_TEST

START_TEST(a_device_without_matrix_units_does_without)
{
    PolyopDevice *device = device_with("matrices-64x64", POLYOP_RESTRICT_NO_MATRIX_UNITS);
    check(device, "matrices-64x64", 2, TYPE_FLOAT16);
    ck_assert_msg(trace[0] && !strstr(trace, "gemm_gpu_matrices"), "it ran \"%s\"", trace);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_tile_gives_the_right_product);
    tcase_add_loop_test(tests, each_kind_of_tile_multiplies_integers, 0, 3);
    tcase_add_test(tests, the_phases_of_a_strided_gradient_share_a_launch);
    tcase_add_test(tests, a_device_without_matrix_units_does_without);
}
