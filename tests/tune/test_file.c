/* Tuning files and forced choices, on a backend that computes nothing. */
#include "mock_backend.h"
#include "private/tuner.h"
#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HEADING(name)                                                                              \
    "polyop tuning 1\napi opencl\ndevice " name "\ndriver \nkernels gpu\nrestrictions 0\n\n"

typedef struct {
    char text[2048];
} Text;

static const TunerInterface *library(void)
{
    return polyop_tuner_interface(PRIVATE_INTERFACE_VERSION);
}

static Text with_checksum(const char *body)
{
    Text file;
    snprintf(file.text, sizeof file.text, "%schecksum %016" PRIx64 "\n", body,
             (uint64_t)XXH3_64bits(body, strlen(body)));
    return file;
}

static Path write_bytes(const void *data, size_t size)
{
    static Path path;
    if (!path.text[0])
        path = path_in(scratch_folder(), "file");
    FILE *file = fopen(path.text, "wb");
    ck_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    return path;
}

static PolyopDevice *open_tuned(const char *selector, const char *tuning, const char *force)
{
    PolyopDeviceOptions options = test_options();
    options.selector = selector;
    options.tuning = tuning;
    options.force = force;
    return open_device(options);
}

static PolyopDevice *open_with_file(const char *selector, const char *body, const char *force)
{
    Text file = with_checksum(body);
    return open_tuned(selector, write_bytes(file.text, strlen(file.text)).text, force);
}

typedef struct {
    char chosen[TUNING_NAME_BYTES], usual[TUNING_NAME_BYTES];
    char other[TUNING_NAME_BYTES], unfit[TUNING_NAME_BYTES];
} Tiles;

static void hear(void *context, const TuningQuestion *question, int answer)
{
    Tiles *tiles = context;
    snprintf(tiles->chosen, TUNING_NAME_BYTES, "%s", question->names[answer]);
    for (int i = 0; i < question->count; i++)
        snprintf(i == question->usual       ? tiles->usual
                 : question->unfit >> i & 1 ? tiles->unfit
                                            : tiles->other,
                 TUNING_NAME_BYTES, "%s", question->names[i]);
}

static Status square(PolyopDevice *device, DataType dtype, int side)
{
    Tensor x = NULL, y = NULL;
    assert_ok(
        polyop_tensor_create(device, dtype, (Shape){.ndim = 2, .dims = {side, side}}, NULL, &x));
    Status status = polyop_matmul(x, x, false, false, &y);
    polyop_tensor_release(x);
    polyop_tensor_release(y);
    return status;
}

static Tiles tiles_for(PolyopDevice *device, DataType dtype, int side)
{
    Tiles tiles = {0};
    library()->listen(device, hear, &tiles);
    assert_ok(square(device, dtype, side));
    library()->listen(device, NULL, NULL);
    ck_assert(tiles.chosen[0] && tiles.other[0]);
    return tiles;
}

static Tiles untuned(const char *selector)
{
    PolyopDevice *device = open_tuned(selector, "off", NULL);
    Tiles tiles = tiles_for(device, TYPE_FLOAT32, 1024);
    polyop_device_close(device);
    ck_assert_str_eq(tiles.chosen, tiles.usual);
    return tiles;
}

static bool is_overruled(PolyopDevice *device, DataType dtype, int side)
{
    Tiles tiles = tiles_for(device, dtype, side);
    return strcmp(tiles.chosen, tiles.usual) != 0;
}

static Text naming(const char *before, const char *tile, const char *after)
{
    Text body;
    snprintf(body.text, sizeof body.text, "%sgemm.tile float32 1x1024x1024x1024 %s 80%%\n%s",
             before, tile, after);
    return body;
}

START_TEST(the_nearest_winner_within_reach_decides)
{
    Tiles known = untuned(MOCK_CARD);
    Text body =
        naming(HEADING(MOCK_CARD), known.other, "gemm.tile float32 1x256x256x256 default 100%\n");
    PolyopDevice *device = open_with_file(MOCK_CARD, body.text, NULL);
    const int near[] = {513, 1024, 3072}, far[] = {511, 3073};
    for (int i = 0; i < LENGTH(near); i++) {
        Tiles tiles = tiles_for(device, TYPE_FLOAT32, near[i]);
        ck_assert_str_eq(tiles.chosen, known.other);
    }
    for (int i = 0; i < LENGTH(far); i++)
        ck_assert(!is_overruled(device, TYPE_FLOAT32, far[i]));
    ck_assert(!is_overruled(device, TYPE_FLOAT16, 1024));
    polyop_device_close(device);
}
END_TEST

START_TEST(a_winner_that_is_unknown_or_does_not_fit_is_passed_over)
{
    Tiles known = untuned(MOCK_PHONE);
    ck_assert(known.unfit[0]);
    Text body = naming(HEADING(MOCK_PHONE), _i ? known.unfit : "of-a-later-release", "");
    PolyopDevice *device = open_with_file(MOCK_PHONE, body.text, NULL);
    ck_assert_int_eq(library()->tuning(device)->count, 1);
    ck_assert(!is_overruled(device, TYPE_FLOAT32, 1024));
    polyop_device_close(device);
}
END_TEST

START_TEST(unknown_lines_are_skipped)
{
    Text body =
        naming(HEADING(MOCK_CARD) "\n"
                                  "attention.tile float32 1x2 a 80%\n"
                                  "gemm.tile float8 1x2 a 80%\n"
                                  "gemm.tile float32 1x2x3x4x5 a 80%\n"
                                  "gemm.tile float32 99999999999999999999 a 80%\n"
                                  "gemm.tile float32 -1 a 80%\n"
                                  "gemm.tile float32 1 a\n"
                                  "gemm.tile float32 1x\n"
                                  "gemm.tile float32 1 a 80% more\n"
                                  "gemm.tile float32 1 0123456789abcdef0123456789abcdef 8%\n",
               untuned(MOCK_CARD).other, "gemm.tile float32 1");
    PolyopDevice *device = open_with_file(MOCK_CARD, body.text, NULL);
    ck_assert_int_eq(library()->tuning(device)->count, 1);
    ck_assert(is_overruled(device, TYPE_FLOAT32, 1024));
    polyop_device_close(device);
}
END_TEST

static TuningState state_with(const char *selector, const void *data, size_t size)
{
    PolyopDevice *device = open_tuned(selector, write_bytes(data, size).text, NULL);
    const TuningFile *file = library()->tuning(device);
    TuningState state = file->state;
    ck_assert_int_eq(file->count, state == TUNING_LOADED);
    polyop_device_close(device);
    return state;
}

START_TEST(no_damaged_foreign_or_newer_file_is_read)
{
    Text file = with_checksum(naming(HEADING(MOCK_CARD), "64x64", "").text);
    size_t size = strlen(file.text);
    ck_assert_int_eq(state_with(MOCK_CARD, file.text, size), TUNING_LOADED);
    ck_assert_int_eq(state_with(MOCK_PHONE, file.text, size), TUNING_FOREIGN);
    ck_assert_int_eq(state_with(MOCK_CARD, file.text, size + 1), TUNING_DAMAGED);
    for (size_t at = 0; at < size; at++) {
        ck_assert_int_eq(state_with(MOCK_CARD, file.text, at), TUNING_DAMAGED);
        for (int bit = 0; bit < 8; bit++) {
            Text changed = file;
            changed.text[at] = (char)(changed.text[at] ^ 1 << bit);
            ck_assert_int_ne(state_with(MOCK_CARD, changed.text, size), TUNING_LOADED);
        }
    }
    static const char newer[] = "polyop tuning 2\n\0anything";
    ck_assert_int_eq(state_with(MOCK_CARD, newer, sizeof newer), TUNING_NEWER);
}
END_TEST

static int winners_with(PolyopDeviceOptions options)
{
    PolyopDevice *device = open_device(options);
    int count = library()->tuning(device)->count;
    polyop_device_close(device);
    return count;
}

START_TEST(each_device_has_its_own_file_in_the_cache)
{
    Path folder = scratch_folder();
    PolyopDeviceOptions options = test_options();
    options.selector = MOCK_CARD;
    options.cache_dir = folder.text;
    unsetenv("POLYOP_TUNING");
    PolyopDevice *device = open_device(options);
    TuningWinner winner = {{DECIDE_GEMM_TILE, TYPE_FLOAT32, {1, 1024, 1024, 1024}}, "64x64", 80};
    assert_ok(library()->store_tuning("test", device, &winner, 1));
    Text written = {""}, expected = with_checksum(naming(HEADING(MOCK_CARD), "64x64", "").text);
    FILE *file = fopen(library()->tuning(device)->path, "rb");
    ck_assert(file && fread(written.text, 1, sizeof written.text - 1, file) && fclose(file) == 0);
    ck_assert_str_eq(written.text, expected.text);
    polyop_device_close(device);

    ck_assert_int_eq(winners_with(options), 1);
    PolyopDeviceOptions others[] = {options, options, options, options, options};
    others[0].selector = MOCK_PHONE;
    others[1].kernels = POLYOP_KERNELS_CPU;
    others[2].restrictions = POLYOP_RESTRICT_PHONE;
    others[3].tuning = "";
    others[4].cache_dir = "";
    for (int i = 0; i < LENGTH(others); i++)
        ck_assert_int_eq(winners_with(others[i]), 0);
    setenv("POLYOP_TUNING", "off", 1);
    ck_assert_int_eq(winners_with(options), 0);
}
END_TEST

START_TEST(what_is_forced_overrules_the_file)
{
    Tiles known = untuned(MOCK_CARD);
    Text body = naming(HEADING(MOCK_CARD), known.other, "");
    PolyopDevice *device = open_with_file(MOCK_CARD, body.text, "conv=direct, gemm=default");
    ck_assert(!is_overruled(device, TYPE_FLOAT32, 1024));
    polyop_device_close(device);

    char force[64];
    snprintf(force, sizeof force, "gemm.tile=%s", known.other);
    setenv("POLYOP_FORCE", force, 1);
    device = open_tuned(MOCK_CARD, "off", NULL);
    unsetenv("POLYOP_FORCE");
    Tiles tiles = tiles_for(device, TYPE_FLOAT32, 1024);
    ck_assert_str_eq(tiles.chosen, known.other);
    polyop_device_close(device);
}
END_TEST

static void note_winograd(void *ran, PolyopLogLevel level, const char *message)
{
    (void)level;
    *(bool *)ran |= strstr(message, "winograd") != NULL;
}

START_TEST(a_convolution_can_be_kept_direct)
{
    bool ran = false;
    PolyopDeviceOptions options = test_options();
    options.selector = MOCK_CARD;
    options.force = _i ? "conv=direct" : "conv=winograd";
    options.log_callback = note_winograd;
    options.log_user_data = &ran;
    options.log_level = POLYOP_LOG_TRACE;
    PolyopDevice *device = open_device(options);
    assert_ok(polyop_scope_begin());
    Tensor x = NULL, filter = NULL, y = NULL, gradient = NULL;
    Shape image = shape_parse("8x64x30x30"), taps = shape_parse("64x64x3x3");
    PolyopConvOptions plain = {.struct_size = sizeof plain};
    assert_ok(polyop_tensor_create(device, TYPE_FLOAT32, image, NULL, &x));
    assert_ok(polyop_tensor_create(device, TYPE_FLOAT32, taps, NULL, &filter));
    assert_ok(polyop_conv_forward(x, filter, NULL, &plain, &y));
    assert_ok(polyop_conv_backward_data(y, filter, image, &plain, &gradient));
    assert_ok(polyop_conv_backward_filter(y, x, taps, &plain, &gradient));
    assert_ok(polyop_scope_end());
    polyop_device_close(device);
    ck_assert(ran == !_i);
}
END_TEST

START_TEST(mistakes_in_forcing_are_refused)
{
    static const char *const mistakes[] = {
        "gemm.til=a", "gem=a", "conv", "conv=", "=direct", "conv=0123456789abcdef0123456789abcdef"};
    PolyopDeviceOptions options = test_options();
    PolyopDevice *device = NULL;
    for (int i = 0; i < LENGTH(mistakes); i++) {
        options.force = mistakes[i];
        assert_fails(polyop_device_open_with(&options, &device), STATUS_INVALID_ARGUMENT,
                     mistakes[i], "gemm.tile");
    }
    device = open_tuned(MOCK_CARD, "off", "gemm.tile=huge");
    Tiles known = untuned(MOCK_CARD);
    assert_fails(square(device, TYPE_FLOAT32, 1024), STATUS_INVALID_ARGUMENT, "polyop_matmul",
                 "huge", known.usual);
    polyop_device_close(device);
}
END_TEST

static TuningWinner winner_at(int64_t size, const char *candidate)
{
    TuningWinner winner = {{DECIDE_CONV_FORWARD, TYPE_FLOAT32, {size}}, .percent = 50};
    snprintf(winner.candidate, sizeof winner.candidate, "%s", candidate);
    return winner;
}

START_TEST(two_tuners_keep_each_others_decisions)
{
    Path path = path_in(scratch_folder(), "file");
    PolyopDevice *first = open_tuned(MOCK_CARD, path.text, NULL);
    TuningWinner a[] = {winner_at(1, "old"), winner_at(2, "dropped")};
    assert_ok(library()->store_tuning("test", first, a, 2));
    PolyopDevice *second = open_tuned(MOCK_CARD, path.text, NULL);
    TuningWinner b[] = {winner_at(1, "new"), winner_at(3, "second")};
    assert_ok(library()->store_tuning("test", second, b, 2));
    assert_ok(library()->store_tuning("test", first,
                                      (TuningWinner[]){a[0], a[1], winner_at(4, "first")}, 3));

    const TuningFile *file = library()->tuning(first);
    ck_assert_int_eq(file->count, 3);
    ck_assert_str_eq(file->winners[0].candidate, "new");
    ck_assert_str_eq(file->winners[1].candidate, "second");
    ck_assert_str_eq(file->winners[2].candidate, "first");
    polyop_device_close(first);
    polyop_device_close(second);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, two_tuners_keep_each_others_decisions);
    tcase_add_test(tests, the_nearest_winner_within_reach_decides);
    tcase_add_loop_test(tests, a_winner_that_is_unknown_or_does_not_fit_is_passed_over, 0, 2);
    tcase_add_test(tests, unknown_lines_are_skipped);
    tcase_add_test(tests, no_damaged_foreign_or_newer_file_is_read);
    tcase_add_test(tests, each_device_has_its_own_file_in_the_cache);
    tcase_add_test(tests, what_is_forced_overrules_the_file);
    tcase_add_loop_test(tests, a_convolution_can_be_kept_direct, 0, 2);
    tcase_add_test(tests, mistakes_in_forcing_are_refused);
}
