/* The kernel cache, in memory and on disk. */
#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opens a device, checks an addition on it and says where the kernel came from. */
static PolyopKernelStats add_with_cache(const char *folder)
{
    PolyopDeviceOptions options = test_options();
    options.cache_dir = folder;
    PolyopDevice *device = open_device(options);
    assert_ok(polyop_scope_begin());
    Tensor x = tensor_on(device, TYPE_FLOAT32, "3", 1, 2, 3), sum = NULL;
    assert_ok(polyop_add(x, x, &sum));
    assert_values(sum, "3", 2, 4, 6);
    assert_ok(polyop_scope_end());
    PolyopKernelStats stats = kernels_of(device);
    polyop_device_close(device);
    return stats;
}

static void assert_compiles(const char *folder)
{
    PolyopKernelStats stats = add_with_cache(folder);
    ck_assert_uint_gt(stats.compiled, 0);
    ck_assert_uint_eq(stats.loaded, 0);
}

static void assert_loads(const char *folder)
{
    PolyopKernelStats stats = add_with_cache(folder);
    ck_assert_uint_eq(stats.compiled, 0);
    ck_assert_uint_gt(stats.loaded, 0);
}

typedef enum {
    EMPTIED,
    TRUNCATED,
    GARBAGE,
    ONE_BYTE_CHANGED,
    DAMAGE_KINDS
} Damage;

/* nftw passes no context. */
static Damage damage;
static int damaged_files;

static int invert_bytes(const char *path, long from, long count)
{
    FILE *file = fopen(path, "r+b");
    if (!file)
        return -1;
    for (long at = from; at < from + count; at++) {
        fseek(file, at, SEEK_SET);
        int byte = fgetc(file);
        fseek(file, at, SEEK_SET);
        fputc(~byte, file);
    }
    return fclose(file);
}

static int damage_file(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)place;
    if (type != FTW_F)
        return 0;
    damaged_files++;
    switch (damage) {
    case EMPTIED: return truncate(path, 0);
    case TRUNCATED: return truncate(path, info->st_size / 2);
    case GARBAGE: return invert_bytes(path, 0, info->st_size < 4096 ? info->st_size : 4096);
    default: return invert_bytes(path, info->st_size / 2, 1);
    }
}

START_TEST(reopening_compiles_nothing_and_damage_is_repaired)
{
    Path folder = path_in(scratch_folder(), "not/made/yet");
    assert_compiles(folder.text);
    PolyopDeviceProperties device = properties_of(test_device());
    if (device.backend == POLYOP_BACKEND_VULKAN && strstr(device.name, "llvmpipe") &&
        access(folder.text, F_OK) != 0) {
        /* lavapipe's pipeline caches are empty, so nothing is stored and it compiles again. */
        assert_compiles(folder.text);
        return;
    }
    assert_loads(folder.text);
    for (damage = EMPTIED; damage < DAMAGE_KINDS; damage++) {
        damaged_files = 0;
        ck_assert_int_eq(nftw(folder.text, damage_file, 8, FTW_PHYS), 0);
        ck_assert_int_gt(damaged_files, 0);
        assert_compiles(folder.text);
        assert_loads(folder.text);
    }
}
END_TEST

/* A file in the folder's way stops root too, as permissions would not. */
START_TEST(an_unusable_folder_or_none_costs_only_time)
{
    Path obstacle = path_in(scratch_folder(), "file"), below = path_in(obstacle, "cache");
    FILE *file = fopen(obstacle.text, "w");
    ck_assert(file && fclose(file) == 0);
    assert_compiles(below.text);
    assert_compiles("");
    assert_compiles("");
}
END_TEST

static void add_matrices(int rows, int columns)
{
    Shape shape = {.ndim = 2, .dims = {rows, columns}};
    Tensor x = make_tensor(test_device(), TYPE_FLOAT32, shape, VALUES(1)), sum = NULL;
    assert_ok(polyop_add(x, x, &sum));
}

START_TEST(new_extents_build_nothing)
{
    add_matrices(3, 5);
    PolyopKernelStats warm = kernels_of(test_device());
    for (int rows = 2; rows < 300; rows += 37)
        add_matrices(rows, rows + 6);
    PolyopKernelStats after = kernels_of(test_device());
    ck_assert_uint_gt(after.launches, warm.launches);
    ck_assert_uint_eq(after.compiled + after.loaded, warm.compiled + warm.loaded);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reopening_compiles_nothing_and_damage_is_repaired);
    tcase_add_test(tests, an_unusable_folder_or_none_costs_only_time);
    tcase_add_test(tests, new_extents_build_nothing);
}
