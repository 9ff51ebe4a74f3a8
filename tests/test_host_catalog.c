/* The case lists, and the references' gradients. */
#include "support.h"

static void for_each_operator(void (*visit)(const Operator *))
{
    ck_assert_ptr_nonnull(catalog_families[0]);
    for (const Family *const *family = catalog_families; *family; family++)
        for (int i = 0; i < (*family)->operator_count; i++)
            visit(&(*family)->operators[i]);
}

START_TEST(reference_gradients_match_finite_differences)
{
    for (const Family *const *family = catalog_families; *family; family++)
        for (int i = 0; i < (*family)->gradient_check_count; i++) {
            CaseKey key;
            for (int at = 0; catalog_next(&(*family)->gradient_checks[i], CUT_FULL, &at, &key);) {
                if (key.dtype != TYPE_FLOAT64)
                    continue;
                Outcome outcome = catalog_run(&key, 0, NULL);
                ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s", outcome.message);
            }
        }
}
END_TEST

static void assert_name_is_unique(const Operator *op)
{
    int uses = 0;
    for (const Family *const *family = catalog_families; *family; family++)
        for (int i = 0; i < (*family)->operator_count; i++)
            uses += strcmp((*family)->operators[i].name, op->name) == 0;
    ck_assert_msg(uses == 1, "%d operators are named %s", uses, op->name);
}

START_TEST(operator_names_are_unique)
{
    for_each_operator(assert_name_is_unique);
}
END_TEST

static int floating_cases(const Operator *op, Cut cut)
{
    int count = 0;
    CaseKey key;
    for (int at = 0; catalog_next(op, cut, &at, &key);)
        count += dtype_is_floating(key.dtype);
    return count;
}

static void assert_cuts_are_as_stated(const Operator *op)
{
    int layouts = op->flags & BOTH_LAYOUTS ? 2 : 1;
    ck_assert_int_gt(op->case_count, 0);
    ck_assert_int_eq(floating_cases(op, CUT_FULL), op->case_count * 4 * layouts);
    ck_assert_int_eq(floating_cases(op, CUT_PAIRED), op->case_count * 2 * layouts);
    ck_assert_int_eq(floating_cases(op, CUT_THIN), op->case_count);
    ck_assert_int_eq(floating_cases(op, CUT_SINGLE), op->case_count);
    ck_assert_int_eq(floating_cases(op, CUT_NARROW), op->case_count);
}

START_TEST(every_cut_runs_every_case)
{
    for_each_operator(assert_cuts_are_as_stated);
}
END_TEST

/* Checks nothing, on purpose. */
static double drawn;
static void draw_one_number(Case *c)
{
    drawn = draw_real(c, 0, 1);
}

static double number_for(int index, uint64_t seed)
{
    static const Operator op = {"draw", draw_one_number, 2, 0, 0};
    CaseKey key = catalog_key(&op, TYPE_FLOAT16, LAYOUT_CHANNELS_LAST, index);
    Outcome outcome = catalog_run(&key, seed, NULL);
    ck_assert_int_eq(outcome.verdict, VERDICT_FAIL);
    assert_contains(outcome.message, "draw/f16/last/");
    return drawn;
}

START_TEST(id_and_seed_alone_decide_a_case)
{
    double first = number_for(0, 0);
    ck_assert(number_for(1, 0) != first);
    ck_assert(number_for(0, 1) != first);
    ck_assert(number_for(0, 0) == first);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reference_gradients_match_finite_differences);
    tcase_add_test(tests, operator_names_are_unique);
    tcase_add_test(tests, every_cut_runs_every_case);
    tcase_add_test(tests, id_and_seed_alone_decide_a_case);
}
