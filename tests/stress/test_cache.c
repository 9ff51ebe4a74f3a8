/* The kernel caches under pressure, on the mock, which survives fork and checks each binary. */
#include "faults.h"
#include "mock_backend.h"
#include "scenario.h"

#include "base/os.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    PROCESSES = 6
};

static PolyopDevice *open_mock(const char *model, const char *folder)
{
    PolyopDeviceOptions options = test_options();
    options.selector = model;
    options.cache_dir = folder;
    return open_device(options);
}

static bool run_scenario(const Operands *operands)
{
    bool sound = true;
    for (const Step *step = scenario; sound && step->name; step++) {
        Tensor result;
        sound = step->run(operands, &result) == STATUS_SUCCESS;
    }
    return sound;
}

static void run_on(PolyopDevice *device, Extents extents)
{
    assert_ok(polyop_scope_begin());
    Operands operands = operands_create(device, extents, false);
    ck_assert_msg(run_scenario(&operands), "%s", polyop_last_error());
    assert_ok(polyop_scope_end());
}

static const Extents small = {2, 4, 3, 5, 3};

static PolyopKernelStats run_with_cache(const char *model, Path folder)
{
    PolyopDevice *device = open_mock(model, folder.text);
    run_on(device, small);
    PolyopKernelStats stats = kernels_of(device);
    polyop_device_close(device);
    return stats;
}

/* The child asserts nothing: Check's record of the run is the parent's. */
static pid_t run_in_child(Path folder, Fault fault)
{
    PolyopDevice *device = open_mock(MOCK_CARD, folder.text);
    Operands operands = operands_create(device, small, false);
    pid_t child = fork();
    if (child == 0) {
        fault_arm(fault);
        _exit(!run_scenario(&operands));
    }
    ck_assert_int_gt(child, 0);
    polyop_device_close(device);
    return child;
}

static int status_of(pid_t child)
{
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

typedef struct {
    uint64_t entries, others, bytes;
} Contents;

static void count_file(const OsFile *file, void *context)
{
    Contents *contents = context;
    const char *extension = strrchr(file->name, '.');
    ++*(extension && strcmp(extension, ".kernel") == 0 ? &contents->entries : &contents->others);
    contents->bytes += file->bytes;
}

static Contents contents_of(Path folder)
{
    Contents contents = {0};
    os_folder_visit(folder.text, count_file, &contents);
    return contents;
}

static void set_age(Path file, int seconds)
{
    const struct timespec then = {.tv_sec = time(NULL) - seconds}, both[] = {then, then};
    ck_assert_int_eq(utimensat(AT_FDCWD, file.text, both, 0), 0);
}

static void age_by_a_day(const OsFile *file, void *folder)
{
    set_age(path_in(*(Path *)folder, file->name), 86400);
}

/* Sparse, so it takes no room. */
static Path plant(Path folder, const char *name, off_t bytes, int age_seconds)
{
    Path path = path_in(folder, name);
    int file = open(path.text, O_CREAT | O_WRONLY, 0600);
    ck_assert(file >= 0 && ftruncate(file, bytes) == 0 && close(file) == 0);
    set_age(path, age_seconds);
    return path;
}

START_TEST(several_processes_fill_one_cache)
{
    Path folder = path_in(scratch_folder(), "not/made/yet");
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++)
        children[i] = run_in_child(folder, (Fault){0});
    for (int i = 0; i < PROCESSES; i++)
        ck_assert_int_eq(status_of(children[i]), 0);
    PolyopKernelStats stats = run_with_cache(MOCK_CARD, folder);
    ck_assert_uint_eq(stats.compiled, 0);
    ck_assert_uint_eq(stats.loaded, contents_of(folder).entries);
    ck_assert_uint_eq(contents_of(folder).others, 0);
}
END_TEST

START_TEST(a_killed_writer_spoils_nothing_and_its_file_is_swept_up)
{
    Path folder = scratch_folder();
    for (int i = 0; i < PROCESSES; i++) {
        int status = status_of(run_in_child(folder, (Fault){.sites = SITE_FILE, .position = 1}));
        ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    ck_assert_uint_eq(contents_of(folder).entries, PROCESSES);
    ck_assert_uint_eq(contents_of(folder).others, PROCESSES); /* their writers might be alive */

    os_folder_visit(folder.text, age_by_a_day, &folder);
    ck_assert_uint_eq(run_with_cache(MOCK_CARD, folder).loaded, PROCESSES);
    ck_assert_uint_eq(contents_of(folder).others, 0);
    ck_assert_uint_eq(run_with_cache(MOCK_CARD, folder).compiled, 0);
}
END_TEST

START_TEST(a_full_cache_loses_its_least_recently_used_entries_and_nothing_else)
{
    Path folder = scratch_folder(), planted[30];
    run_with_cache(MOCK_CARD, folder);
    os_folder_visit(folder.text, age_by_a_day, &folder);
    for (int i = 0; i < LENGTH(planted); i++) {
        char name[64];
        snprintf(name, sizeof name, "%032x.kernel", i);
        planted[i] = plant(folder, name, (off_t)10 * MIB, 3600 - 10 * i);
    }
    const Path foreign[] = {
        plant(folder, "notes.txt", 1, 999999),
        plant(folder, "my.kernel", 1, 999999),
        plant(folder, "my.kernel.backup", 1, 999999),
        plant(folder, "0123456789abcdef0123456789abcdef.kernels", 1, 999999),
    };
    ck_assert_uint_eq(run_with_cache(MOCK_CARD, folder).compiled, 0);

    ck_assert_uint_gt(run_with_cache(MOCK_PHONE, folder).compiled, 0);
    ck_assert_uint_le(contents_of(folder).bytes, 256 * MIB);
    ck_assert_int_ne(access(planted[0].text, F_OK), 0);
    ck_assert_int_eq(access(planted[15].text, F_OK), 0);
    for (int i = 0; i < LENGTH(foreign); i++)
        ck_assert_int_eq(access(foreign[i].text, F_OK), 0);
    ck_assert_uint_eq(run_with_cache(MOCK_CARD, folder).compiled, 0);
    ck_assert_uint_eq(run_with_cache(MOCK_PHONE, folder).compiled, 0);
}
END_TEST

START_TEST(writing_an_entry_fails_at_each_allocation)
{
    long before = live_host_blocks();
    Fault fault = {.sites = SITE_HOST};
    for (const char *struck = ""; struck; fault.position++) {
        Path folder = scratch_folder();
        plant(folder, "0123456789abcdef0123456789abcdef.kernel", 1, 0);
        PolyopDevice *device = open_mock(MOCK_CARD, folder.text);
        Tensor x = tensor_on(device, TYPE_FLOAT32, "1", 1), y = NULL;
        fault_arm(fault);
        Status status = op_relu_forward(x, &y);
        struck = fault_disarm();
        ck_assert(status == STATUS_SUCCESS || (struck && status == STATUS_ALLOC_FAILED));
        ck_assert_uint_eq(contents_of(folder).others, 0);
        polyop_tensor_release(x);
        polyop_tensor_release(y);
        polyop_device_close(device);
        ck_assert_int_eq(live_host_blocks(), before);
    }
}
END_TEST

/* As likely to be near 1 as near 10 or 100. */
static int64_t draw_extent(Case *c, int low, int high)
{
    return (int64_t)exp(draw_real(c, log(low), log(high + 1)));
}

static void run_new_shapes(PolyopDevice *device, Case *c, int count)
{
    for (int i = 0; i < count; i++) {
        Extents extents;
        extents.batch = draw_extent(c, 1, 64);
        extents.channels = draw_extent(c, 1, 256);
        extents.height = draw_extent(c, 2, 32);
        extents.width = draw_extent(c, 2, 48);
        extents.outputs = draw_extent(c, 1, 256);
        run_on(device, extents);
    }
}

/* Extents choose among a few tiles and teams, so warming up takes more than one shape. But it ends:
 * a thousand new shapes in a row compile nothing. */
START_TEST(ever_new_shapes_compile_nothing_after_warming_up)
{
    static const char *const models[] = {MOCK_CPU, MOCK_CARD, MOCK_PHONE};
    Path folder = scratch_folder();
    PolyopDevice *device = open_mock(models[_i], folder.text);
    Case stream = {.random_state = 1};
    uint64_t kernels;
    long blocks;
    int rounds = 0;
    do {
        ck_assert_int_lt(rounds++, 10);
        kernels = kernels_of(device).compiled;
        assert_ok(polyop_memory_trim(device));
        blocks = live_host_blocks();
        run_new_shapes(device, &stream, 1000);
    } while (kernels_of(device).compiled > kernels);
    ck_assert_uint_lt(kernels, 100);
    ck_assert_uint_eq(contents_of(folder).entries, kernels);
    PolyopMemoryStats memory = memory_of(device);
    ck_assert_uint_le(memory.bytes_reserved, 2 * memory.peak_bytes_in_use + 512 * MIB);
    assert_ok(polyop_memory_trim(device));
    ck_assert_int_eq(live_host_blocks(), blocks);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, several_processes_fill_one_cache);
    tcase_add_test(tests, a_killed_writer_spoils_nothing_and_its_file_is_swept_up);
    tcase_add_test(tests, a_full_cache_loses_its_least_recently_used_entries_and_nothing_else);
    tcase_add_test(tests, writing_an_entry_fails_at_each_allocation);
    tcase_add_loop_test(tests, ever_new_shapes_compile_nothing_after_warming_up, 0, 3);
}
