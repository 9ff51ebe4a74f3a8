/* `polyop conform`: runs the operators against the float64 reference. */
#include "arguments.h"
#include "commands.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: polyop conform [OPTIONS]\n\n" SELECTION_USAGE
    "  --list            print the ids of the cases, and run nothing\n"
    "  --device D        a selector from `polyop devices`, or part of a name\n"
    "  --seed N          other operands and random shapes; the default is 0\n"
    "  --strict          what is unsupported fails too\n";

static int run_cases(CaseList cases, const char *selector, uint64_t seed, bool strict)
{
    PolyopDevice *device = NULL;
    if (polyop_device_open(selector, &device) != STATUS_SUCCESS) {
        fprintf(stderr, "polyop conform: %s\n", polyop_last_error());
        return EXIT_FAILURE;
    }
    int counts[VERDICT_UNSUPPORTED + 1] = {0};
    for (int i = 0; i < cases.count; i++) {
        Outcome outcome = catalog_run(&cases.keys[i], seed, device);
        counts[outcome.verdict]++;
        if (outcome.verdict == VERDICT_FAIL)
            printf("FAIL %s\n", outcome.message);
    }
    polyop_device_close(device);
    printf("%d passed, %d failed, %d unsupported\n", counts[VERDICT_PASS], counts[VERDICT_FAIL],
           counts[VERDICT_UNSUPPORTED]);
    bool failed = counts[VERDICT_FAIL] || (strict && counts[VERDICT_UNSUPPORTED]);
    return failed || !counts[VERDICT_PASS] ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_conform(int argc, char **argv)
{
    static Selection selection;
    const char *selector = NULL;
    uint64_t seed = 0;
    bool list = false, strict = false;
    Arguments arguments = {.command = "conform", .usage = usage, .count = argc, .words = argv};
    while (arguments_remain(&arguments))
        if (!take_selection(&arguments, &selection) && !take_flag(&arguments, "--list", &list) &&
            !take_text(&arguments, "--device", &selector) &&
            !take_integer(&arguments, "--seed", 0, UINT64_MAX, &seed) &&
            !take_flag(&arguments, "--strict", &strict))
            arguments_reject(&arguments);
    CaseList cases = arguments_cases(&arguments, &selection);
    if (arguments.finished)
        return arguments.exit_code;

    for (int i = 0; list && i < cases.count; i++)
        puts(cases.keys[i].id);
    int exit_code = list ? EXIT_SUCCESS : run_cases(cases, selector, seed, strict);
    free(cases.keys);
    return exit_code;
}
