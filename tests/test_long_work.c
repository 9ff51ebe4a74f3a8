/* Work that a watchdog would end is cut into pieces, which give the same bits as the whole. */
#include "support.h"

enum {
    SIDE = 300
};

/* Returns how many launches the product took. */
static uint64_t multiply(uint32_t restrictions, float *product)
{
    PolyopDeviceOptions options = test_options();
    options.kernels = POLYOP_KERNELS_GPU;
    options.restrictions = restrictions;
    PolyopDevice *device = open_device(options);
    Tensor a = tensor_on(device, TYPE_FLOAT32, "300x300", 1, -2, 3, 5, -7, 11, 13), c = NULL;
    assert_ok(polyop_matmul(a, a, false, false, &c));
    assert_ok(polyop_tensor_read(c, product, sizeof *product * SIDE * SIDE));
    uint64_t launches = kernels_of(device).launches;
    polyop_device_close(device);
    return launches;
}

START_TEST(a_long_product_is_launched_in_pieces)
{
    static float whole[SIDE * SIDE], pieces[SIDE * SIDE];
    uint64_t plain = multiply(0, whole);
    ck_assert_uint_ge(multiply(POLYOP_RESTRICT_SHORT_SUBMISSIONS, pieces), plain + 2);
    int wrong = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        wrong += whole[i] != pieces[i];
    ck_assert_int_eq(wrong, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_long_product_is_launched_in_pieces);
}
