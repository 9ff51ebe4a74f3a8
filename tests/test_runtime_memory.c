/* References, scopes and the pool. */
#include "support.h"

#define MIB (1u << 20)

static uint64_t in_use(void)
{
    return memory_of(test_device()).bytes_in_use;
}

static Status create_bytes(PolyopDevice *device, int64_t bytes, Tensor *tensor)
{
    return polyop_tensor_create(device, TYPE_UINT8, (Shape){.ndim = 1, .dims = {bytes}}, NULL,
                                tensor);
}

START_TEST(a_tensor_lives_until_its_last_reference_goes)
{
    uint64_t before = in_use();
    Tensor x = polyop_tensor_keep(tensor_of("2", 1, 2));
    ck_assert_ptr_eq(polyop_tensor_retain(x), x);
    polyop_tensor_release(x);
    assert_values(x, "2", 1, 2);
    ck_assert_uint_gt(in_use(), before);
    polyop_tensor_release(x);
    ck_assert_uint_eq(in_use(), before);
    ck_assert(!polyop_tensor_retain(NULL) && !polyop_tensor_keep(NULL));
    polyop_tensor_release(NULL);
}
END_TEST

START_TEST(scopes_nest_and_spare_what_was_taken_out)
{
    uint64_t before = in_use();
    assert_ok(polyop_scope_begin());
    Tensor outer = tensor_of("2", 1), slot = NULL;
    uint64_t each = in_use() - before;

    assert_ok(polyop_scope_begin());
    Tensor kept = polyop_tensor_keep(tensor_of("2", 2));
    Tensor retained = polyop_tensor_retain(tensor_of("2", 3));
    polyop_tensor_release(tensor_of("2", 4));
    polyop_tensor_replace(&slot, tensor_of("2", 5));
    polyop_tensor_replace(&slot, tensor_of("2", 6));
    assert_values(tensor_of("2", 7), "2", 7);
    assert_ok(polyop_scope_end());
    ck_assert_uint_eq(in_use(), before + 4 * each);
    assert_values(outer, "2", 1);

    assert_ok(polyop_scope_end());
    ck_assert_uint_eq(in_use(), before + 3 * each);
    assert_values(kept, "2", 2);
    assert_values(retained, "2", 3);
    assert_values(slot, "2", 6);
    polyop_tensor_release(kept);
    polyop_tensor_release(retained);
    polyop_tensor_replace(&slot, NULL);
    ck_assert_ptr_null(slot);
}
END_TEST

START_TEST(a_scope_cannot_end_before_it_begins)
{
    assert_ok(polyop_scope_end()); /* the one that every test runs in */
    assert_fails(polyop_scope_end(), STATUS_INVALID_ARGUMENT, "polyop_scope_end");
    assert_ok(polyop_scope_begin());
}
END_TEST

START_TEST(a_tensor_keeps_its_device_alive)
{
    PolyopDevice *device = open_device(test_options());
    Tensor x = tensor_on(device, TYPE_FLOAT32, "2", 1, 2), sum = NULL;
    polyop_device_close(device);
    assert_ok(polyop_add(x, x, &sum));
    polyop_tensor_release(x);
    assert_values(sum, "2", 2, 4);
}
END_TEST

START_TEST(statistics_follow_the_pool_and_trim_empties_it)
{
    PolyopDevice *device = open_device(test_options());
    PolyopMemoryStats fresh = memory_of(device);
    ck_assert_uint_eq(fresh.bytes_in_use, 0);
    Tensor big = NULL, small = tensor_on(device, TYPE_FLOAT32, "2", 1, 2);
    assert_ok(create_bytes(device, 3 * MIB, &big));
    PolyopMemoryStats full = memory_of(device);
    ck_assert_uint_ge(full.bytes_in_use, 3 * MIB + 8);
    ck_assert_uint_ge(full.bytes_reserved, full.bytes_in_use);
    ck_assert_uint_gt(full.driver_allocations, fresh.driver_allocations);

    polyop_tensor_release(big);
    ck_assert_uint_lt(memory_of(device).bytes_in_use, MIB);
    ck_assert_uint_eq(memory_of(device).peak_bytes_in_use, full.bytes_in_use);
    assert_ok(polyop_memory_trim(device));
    assert_values(small, "2", 1, 2);
    polyop_tensor_release(small);
    assert_ok(polyop_memory_trim(device));
    ck_assert_uint_eq(memory_of(device).bytes_reserved, 0);
    assert_values(tensor_on(device, TYPE_FLOAT32, "2", 3), "2", 3);
    polyop_device_close(device);
}
END_TEST

START_TEST(the_budget_holds_and_freed_memory_serves_again)
{
    PolyopDeviceOptions options = test_options();
    options.memory_budget = 8 * MIB;
    PolyopDevice *device = open_device(options);
    Tensor first = NULL, second = NULL;
    assert_ok(create_bytes(device, 5 * MIB, &first));
    assert_fails(create_bytes(device, 5 * MIB, &second), STATUS_ALLOC_FAILED,
                 "polyop_tensor_create", "budget");
    ck_assert_ptr_null(second);
    polyop_tensor_release(first);
    assert_ok(create_bytes(device, 7 * MIB, &second));
    polyop_tensor_release(second);

    Tensor column = tensor_on(device, TYPE_FLOAT32, "2048x1", 1), product = column;
    uint64_t before = memory_of(device).bytes_in_use;
    assert_fails(polyop_matmul(column, column, false, true, &product), STATUS_ALLOC_FAILED,
                 "polyop_matmul");
    ck_assert_ptr_eq(product, column);
    ck_assert_uint_eq(memory_of(device).bytes_in_use, before);
    ck_assert_uint_le(memory_of(device).bytes_reserved, options.memory_budget);
    polyop_device_close(device);
}
END_TEST

static void step(Tensor *total)
{
    Tensor product = NULL, next = NULL;
    assert_ok(polyop_scope_begin());
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(polyop_matmul(tensor_of("65x4", 1), tensor_of("4x67", 1), false, false, &product));
    assert_ok(polyop_add(*total, product, &next));
    polyop_tensor_replace(total, next);
    assert_ok(polyop_batch_end(test_device()));
    assert_ok(polyop_scope_end());
}

START_TEST(a_steady_loop_asks_the_driver_for_nothing)
{
    Tensor total = tensor_of("65x67", 0);
    step(&total);
    PolyopMemoryStats warm = memory_of(test_device());
    for (int i = 1; i < 50; i++)
        step(&total);
    ck_assert_uint_eq(memory_of(test_device()).driver_allocations, warm.driver_allocations);
    ck_assert_uint_eq(memory_of(test_device()).bytes_reserved, warm.bytes_reserved);
    ck_assert_uint_eq(in_use(), warm.bytes_in_use);
    assert_values(total, "65x67", 200);
    polyop_tensor_release(total);
}
END_TEST

START_TEST(a_batch_reuses_its_released_temporaries)
{
    PolyopDeviceOptions options = test_options();
    options.memory_budget = 4 * MIB;
    PolyopDevice *device = open_device(options);
    Tensor one = tensor_on(device, TYPE_FLOAT32, "65536", 1);
    Tensor total = tensor_on(device, TYPE_FLOAT32, "65536", 0), next = NULL;
    assert_ok(polyop_batch_begin(device));
    for (int i = 0; i < 40; i++) {
        assert_ok(polyop_add(total, one, &next));
        polyop_tensor_replace(&total, next);
    }
    assert_ok(polyop_batch_end(device));
    assert_values(total, "65536", 40);
    polyop_tensor_release(total);
    polyop_device_close(device);
}
END_TEST

START_TEST(without_the_pool_each_tensor_is_a_buffer_of_its_own_size)
{
    PolyopDeviceOptions options = test_options();
    options.restrictions = POLYOP_RESTRICT_NO_POOL;
    PolyopDevice *device = open_device(options);
    const uint8_t bytes[] = {1, 2, 3, 4, 250};
    int32_t widened[5];
    Tensor x = NULL, y = NULL;
    assert_ok(polyop_tensor_create(device, TYPE_UINT8, (Shape){.ndim = 1, .dims = {5}}, bytes, &x));
    assert_ok(polyop_cast(x, TYPE_INT32, &y));
    ck_assert_uint_eq(memory_of(device).bytes_reserved, sizeof bytes + sizeof widened);
    polyop_tensor_release(x);
    ck_assert_uint_eq(memory_of(device).bytes_reserved, sizeof widened);
    assert_ok(polyop_tensor_read(y, widened, sizeof widened));
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(widened[i], bytes[i]);
    polyop_tensor_release(y);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_tensor_lives_until_its_last_reference_goes);
    tcase_add_test(tests, scopes_nest_and_spare_what_was_taken_out);
    tcase_add_test(tests, a_scope_cannot_end_before_it_begins);
    tcase_add_test(tests, a_tensor_keeps_its_device_alive);
    tcase_add_test(tests, statistics_follow_the_pool_and_trim_empties_it);
    tcase_add_test(tests, the_budget_holds_and_freed_memory_serves_again);
    tcase_add_test(tests, a_steady_loop_asks_the_driver_for_nothing);
    tcase_add_test(tests, a_batch_reuses_its_released_temporaries);
    tcase_add_test(tests, without_the_pool_each_tensor_is_a_buffer_of_its_own_size);
}
