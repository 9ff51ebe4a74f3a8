/* Every operator gives its reference's results when its inputs and outputs are random views, and
 * when it is recorded and replayed. */
#include "disguise.h"
#include "selection.h"
#include "support.h"

#include <stdlib.h>

enum {
    CASES_PER_OPERATOR = 3,
    DISGUISES = 4
};

static CaseList cases;

START_TEST(views_give_what_dense_tensors_do)
{
    const CaseKey *key = &cases.keys[_i];
    const char *text = getenv("POLYOP_TEST_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 0) : 0;
    begin_plain_run();
    Outcome outcome = catalog_run(key, seed, test_device());
    ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s", outcome.message);
    for (int round = 0; round < DISGUISES; round++) {
        begin_disguised_run(seed + (uint64_t)(_i * DISGUISES + round));
        outcome = catalog_run(key, seed, test_device());
        ck_assert_msg(outcome.verdict == VERDICT_PASS, "on views: %s", outcome.message);
    }
    ck_assert(disguised_output_count() > 0 || strstr(key->id, "optimizer_") == key->id);
}
END_TEST

START_TEST(a_replay_gives_what_the_call_does)
{
    begin_recorded_run();
    Outcome outcome = catalog_run(&cases.keys[_i], 0, test_device());
    /* The standard's backward calls cannot be in a recording without their forward ones. */
    bool is_refused = strstr(outcome.message, "it and its forward call must be in one recording") ||
                      strstr(outcome.message, "op_auc: it cannot be recorded");
    ck_assert_msg(outcome.verdict == VERDICT_PASS || is_refused, "%s", outcome.message);
}
END_TEST

void add_tests(TCase *tests)
{
    static Selection selection = {.cut = CUT_SINGLE, .first = CASES_PER_OPERATOR};
    char error[SELECTION_ERROR_BYTES];
    if (!selection_list(&selection, &cases, error))
        abort();
    tcase_add_loop_test(tests, views_give_what_dense_tensors_do, 0, cases.count);
    tcase_add_loop_test(tests, a_replay_gives_what_the_call_does, 0, cases.count);
}
