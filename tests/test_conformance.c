/* Runs the cases of tools/conform on the device, one test per operator. */
#include "support.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PRINTED = 10,
    EXIT_NOTHING_MATCHED = 77
};

static const char *family_name, *filter;
static Cut cut;
static unsigned long long seed;

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static void read_settings(void)
{
    const char *cut_name = setting("POLYOP_TEST_CUT", "full");
    family_name = setting("POLYOP_TEST_FAMILY", NULL);
    filter = setting("POLYOP_TEST_FILTER", NULL);
    seed = strtoull(setting("POLYOP_TEST_SEED", "0"), NULL, 0);
    if (filter || strcmp(setting("POLYOP_TEST_ALL", "0"), "0") != 0)
        cut = CUT_FULL;
    else if (strcmp(cut_name, "thin") == 0)
        cut = CUT_THIN;
    else if (strcmp(cut_name, "single") == 0)
        cut = CUT_SINGLE;
    else
        cut = strcmp(cut_name, "narrow") == 0 ? CUT_NARROW : CUT_FULL;
}

static bool next_case(const Operator *op, int *position, CaseKey *key)
{
    while (catalog_next(op, cut, position, key))
        if (!filter || fnmatch(filter, key->id, 0) == 0)
            return true;
    return false;
}

/* Counts the operators that have a case to run; NULL after the last. */
static const Operator *selected_operator(int number)
{
    for (const Family *const *family = catalog_families; *family; family++) {
        if (family_name && strcmp(family_name, (*family)->name) != 0)
            continue;
        for (int i = 0; i < (*family)->operator_count; i++) {
            int position = 0;
            CaseKey key;
            if (next_case(&(*family)->operators[i], &position, &key) && number-- == 0)
                return &(*family)->operators[i];
        }
    }
    return NULL;
}

static Outcome run_watched(const CaseKey *key)
{
    uint64_t bytes = memory_of(test_device()).bytes_in_use;
    int complaints = driver_complaints();
    Outcome outcome = catalog_run(key, seed, test_device());
    bool leaked = memory_of(test_device()).bytes_in_use != bytes;
    if (outcome.verdict != VERDICT_FAIL && (leaked || driver_complaints() != complaints)) {
        outcome.verdict = VERDICT_FAIL;
        snprintf(outcome.message, sizeof outcome.message, "%s: %s", key->id,
                 leaked ? "device memory leaked" : "the driver complained");
    }
    return outcome;
}

START_TEST(operator_matches_its_reference)
{
    const Operator *op = selected_operator(_i);
    bool has_float64 = properties_of(test_device()).float64;
    int passed = 0, failed = 0, unsupported = 0;
    double worst = 0;
    CaseKey key;
    for (int position = 0; next_case(op, &position, &key);) {
        Outcome outcome = run_watched(&key);
        worst = fmax(worst, outcome.worst);
        if (outcome.verdict == VERDICT_PASS)
            passed++;
        else if (outcome.verdict == VERDICT_UNSUPPORTED && key.dtype == TYPE_FLOAT64 &&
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
    read_settings();
    int count = 0;
    while (selected_operator(count))
        count++;
    if (count == 0) {
        puts("No case matches POLYOP_TEST_FAMILY and POLYOP_TEST_FILTER.");
        exit(filter ? EXIT_NOTHING_MATCHED : EXIT_FAILURE);
    }
    tcase_add_loop_test(tests, operator_matches_its_reference, 0, count);
}
