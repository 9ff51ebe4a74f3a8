/* A process in which neither loader finds a driver. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

/* The loaders read these once, so this must precede every call that looks for a device. */
static void hide_drivers(void)
{
    Path empty = scratch_folder(), missing = path_in(empty, "missing.json");
    setenv("VK_ICD_FILENAMES", missing.text, 1);
    setenv("VK_DRIVER_FILES", missing.text, 1);
    setenv("OCL_ICD_VENDORS", empty.text, 1);
    unsetenv("OCL_ICD_FILENAMES");
    unsetenv("POLYOP_DEVICE");
    unsetenv("POLYOP_VALIDATION");
}

START_TEST(every_way_in_says_what_to_install)
{
    hide_drivers();
    int count = -1;
    PolyopDevice *device = NULL;
    Tensor tensor = NULL;
    assert_fails(polyop_device_count(&count), STATUS_NOT_SUPPORTED, "polyop_device_count",
                 "nstall");
    ck_assert_int_eq(count, 0);
    assert_fails(polyop_device_open(NULL, &device), STATUS_NOT_SUPPORTED, "nstall");
    assert_fails(polyop_device_open("vulkan", &device), STATUS_NOT_SUPPORTED, "nstall");
    assert_fails(polyop_device_open("opencl", &device), STATUS_NOT_SUPPORTED, "nstall");
    assert_fails(polyop_tensor_create(NULL, TYPE_FLOAT32, shape_parse("2"), NULL, &tensor),
                 STATUS_NOT_SUPPORTED, "polyop_tensor_create", "nstall");
    ck_assert(!device && !tensor);
}
END_TEST

START_TEST(names_and_version_need_no_driver)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", POLYOP_VERSION_MAJOR, POLYOP_VERSION_MINOR,
             POLYOP_VERSION_PATCH);
    ck_assert_str_eq(polyop_version(), version);
    ck_assert_str_eq(polyop_status_name(STATUS_SUCCESS), "STATUS_SUCCESS");
    ck_assert_str_eq(polyop_status_name(STATUS_DEVICE_LOST), "STATUS_DEVICE_LOST");
    ck_assert_str_eq(polyop_status_name((Status)99), "STATUS_UNKNOWN");
    ck_assert_str_eq(polyop_dtype_name(TYPE_FLOAT32), "float32");
    ck_assert_str_eq(polyop_dtype_name((DataType)99), "unknown");
    ck_assert_uint_eq(polyop_dtype_size((DataType)99), 0);
    for (DataType dtype = TYPE_INT8; dtype <= TYPE_BOOL; dtype++)
        ck_assert_uint_eq(polyop_dtype_size(dtype), dtype_bytes(dtype));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_way_in_says_what_to_install);
    tcase_add_test(tests, names_and_version_need_no_driver);
}
