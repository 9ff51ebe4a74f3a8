#include "report.h"

#include "allocate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const type_column_names[TYPE_COLUMNS] = {"f32", "f16", "bf16", "f64", "integers"};

const char *const verdict_names[VERDICT_COUNT] = {[VERDICT_PASS] = "pass",
                                                  [VERDICT_FAIL] = "fail",
                                                  [VERDICT_UNSUPPORTED] = "unsupported",
                                                  [VERDICT_CRASH] = "crash",
                                                  [VERDICT_TIMEOUT] = "timeout"};

const Verdict verdicts_gravest_first[VERDICT_COUNT] = {VERDICT_CRASH, VERDICT_TIMEOUT, VERDICT_FAIL,
                                                       VERDICT_UNSUPPORTED, VERDICT_PASS};

struct KeptText {
    KeptText *older;
    char text[];
};

static const char *keep_start(Report *report, const char *text, size_t length)
{
    if (length == 0)
        return "";
    KeptText *kept = must_allocate(1, sizeof *kept + length + 1);
    memcpy(kept->text, text, length);
    kept->older = report->texts;
    report->texts = kept;
    return kept->text;
}

const char *report_keep(Report *report, const char *text)
{
    return keep_start(report, text, strlen(text));
}

int type_column_of(const char *id)
{
    const char *rest = id + strcspn(id, "/");
    const char *type = rest + (*rest == '/');
    size_t length = strcspn(type, "/");
    int column = 0;
    while (column < FLOATING_COLUMNS && (strlen(type_column_names[column]) != length ||
                                         strncmp(type, type_column_names[column], length) != 0))
        column++;
    return column;
}

void report_add(Report *report, CaseResult result)
{
    size_t op_length = strcspn(result.id, "/");
    result.op = keep_start(report, result.id, op_length);
    result.type_column = type_column_of(result.id);
    result.id = report_keep(report, result.id);
    result.family = report_keep(report, result.family);
    result.message = report_keep(report, result.message);
    if (report->case_count == report->case_capacity) {
        report->case_capacity = 2 * report->case_capacity + 64;
        report->cases = must_resize(report->cases, report->case_capacity, sizeof result);
    }
    report->cases[report->case_count++] = result;
}

void report_free(Report *report)
{
    while (report->texts) {
        KeptText *kept = report->texts;
        report->texts = kept->older;
        free(kept);
    }
    free(report->cases);
    *report = (Report){0};
}

bool report_rejects(const Report *report, Verdict verdict)
{
    return verdict != VERDICT_PASS && (verdict != VERDICT_UNSUPPORTED || report->strict);
}

bool report_passed(const Report *report)
{
    Tally tally = tally_of(report->cases, report->case_count);
    return tally.counts[VERDICT_PASS] > 0 && !*report->problem &&
           !report_rejects(report, tally_verdict(&tally));
}

void tally_add(Tally *tally, const CaseResult *result)
{
    tally->counts[result->verdict]++;
    tally->worst = fmax(tally->worst, result->worst);
}

Tally tally_of(const CaseResult *results, int count)
{
    Tally tally = {0};
    for (int i = 0; i < count; i++)
        tally_add(&tally, &results[i]);
    return tally;
}

int tally_failures(const Tally *tally)
{
    return tally->counts[VERDICT_FAIL] + tally->counts[VERDICT_CRASH] +
           tally->counts[VERDICT_TIMEOUT];
}

int tally_total(const Tally *tally)
{
    return tally_failures(tally) + tally->counts[VERDICT_PASS] + tally->counts[VERDICT_UNSUPPORTED];
}

Verdict tally_verdict(const Tally *tally)
{
    const Verdict *verdict = verdicts_gravest_first;
    while (*verdict != VERDICT_PASS && !tally->counts[*verdict])
        verdict++;
    return *verdict;
}

Phrase tally_brief(const Tally *tally)
{
    Phrase brief = {"-"};
    if (tally_total(tally) == 0)
        return brief;
    switch (tally_verdict(tally)) {
    case VERDICT_CRASH: return (Phrase){"CRASH"};
    case VERDICT_TIMEOUT: return (Phrase){"TIMEOUT"};
    case VERDICT_UNSUPPORTED:
        return tally->counts[VERDICT_PASS] ? (Phrase){"part unsup."} : (Phrase){"unsupported"};
    case VERDICT_FAIL:
        if (tally->worst <= 1) /* it was not a value that failed */
            return (Phrase){"FAIL"};
        snprintf(brief.text, sizeof brief.text, tally->worst < 1e4 ? "FAIL %.1f" : "FAIL %.0e",
                 tally->worst);
        return brief;
    default: snprintf(brief.text, sizeof brief.text, "pass %.2f", tally->worst); return brief;
    }
}

Phrase tally_counts(const Tally *tally)
{
    const int *counts = tally->counts;
    char causes[64] = "";
    if (counts[VERDICT_CRASH] || counts[VERDICT_TIMEOUT])
        snprintf(causes, sizeof causes, " (%d crashed, %d timed out)", counts[VERDICT_CRASH],
                 counts[VERDICT_TIMEOUT]);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%d passed, %d failed%s, %d unsupported",
             counts[VERDICT_PASS], tally_failures(tally), causes, counts[VERDICT_UNSUPPORTED]);
    return phrase;
}
