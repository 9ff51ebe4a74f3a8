/* Runs the cases of tools/conform on the device, one test per operator. */
#include "selection.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PRINTED = 10,
    EXIT_NOTHING_MATCHED = 77
};

static CaseList cases;
static unsigned long long seed;

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static void stop(const char *why, int exit_code)
{
    puts(why);
    exit(exit_code);
}

static void select_cases(void)
{
    static Selection selection;
    const char *family = setting("POLYOP_TEST_FAMILY", "*");
    const char *filter = setting("POLYOP_TEST_FILTER", NULL);
    if (!cut_parse(setting("POLYOP_TEST_CUT", "full"), &selection.cut) ||
        !patterns_add(&selection.families, family) ||
        (filter && !patterns_add(&selection.ids, filter)))
        stop("POLYOP_TEST_CUT, POLYOP_TEST_FAMILY or POLYOP_TEST_FILTER is malformed",
             EXIT_FAILURE);
    if (filter || strcmp(setting("POLYOP_TEST_ALL", "0"), "0") != 0)
        selection.cut = CUT_FULL;
    else
        selection.first = (int)strtol(setting("POLYOP_TEST_FIRST", "0"), NULL, 10);
    char error[SELECTION_ERROR_BYTES];
    if (!selection_list(&selection, &cases, error))
        stop(error, filter ? EXIT_NOTHING_MATCHED : EXIT_FAILURE);
}

/* Counts the operators that have a case to run; NULL after the last. */
static const Operator *selected_operator(int number)
{
    for (int i = 0; i < cases.count; i++)
        if ((i == 0 || cases.keys[i].op != cases.keys[i - 1].op) && number-- == 0)
            return cases.keys[i].op;
    return NULL;
}

static Outcome run_watched(const CaseKey *key)
{
    int complaints = driver_complaints();
    Outcome outcome = catalog_run(key, seed, test_device());
    if (outcome.verdict != VERDICT_FAIL && driver_complaints() != complaints) {
        outcome.verdict = VERDICT_FAIL;
        snprintf(outcome.message, sizeof outcome.message, "%s: the driver complained", key->id);
    }
    return outcome;
}

START_TEST(operator_matches_its_reference)
{
    const Operator *op = selected_operator(_i);
    bool has_float64 = properties_of(test_device()).float64;
    int passed = 0, failed = 0, unsupported = 0;
    double worst = 0;
    for (const CaseKey *key = cases.keys; key < cases.keys + cases.count; key++) {
        if (key->op != op)
            continue;
        Outcome outcome = run_watched(key);
        worst = fmax(worst, outcome.worst);
        if (outcome.verdict == VERDICT_PASS)
            passed++;
        else if (outcome.verdict == VERDICT_UNSUPPORTED && key->dtype == TYPE_FLOAT64 &&
                 !has_float64)
            unsupported++;
        else if (failed++ < MAX_PRINTED)
            printf("FAIL %s\n", outcome.message);
    }
    printf("%s: %d passed, %d failed, %d need float64; worst error %.2f of its tolerance\n",
           op->name, passed, failed, unsupported, worst);
    fflush(stdout);
    ck_assert_msg(failed == 0,
                  "%s: %d cases failed; POLYOP_TEST_FILTER=ID POLYOP_TEST_SEED=%llu "
                  "replays one",
                  op->name, failed, seed);
}
END_TEST

void add_tests(TCase *tests)
{
    select_cases();
    seed = strtoull(setting("POLYOP_TEST_SEED", "0"), NULL, 0);
    int count = 0;
    while (selected_operator(count))
        count++;
    tcase_add_loop_test(tests, operator_matches_its_reference, 0, count);
}
