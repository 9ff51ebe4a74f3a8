/* The results of one run of `polyop conform`, just made or read from a file. */
#ifndef POLYOP_CLI_REPORT_H
#define POLYOP_CLI_REPORT_H

#include "case.h"

/* Results are summed up by the four floating types, and all the others together. */
enum {
    FLOATING_COLUMNS = 4,
    TYPE_COLUMNS = 5
};
extern const char *const type_column_names[TYPE_COLUMNS];
int type_column_of(const char *id);

typedef struct {
    const char *id, *family, *op;
    int type_column;
    Verdict verdict;
    double worst; /* as a fraction of the tolerance; may be INFINITY */
    double seconds;
    const char *message; /* empty for a pass */
} CaseResult;

typedef struct KeptText KeptText;

/* No text is NULL. */
typedef struct {
    const char *library, *suite; /* their versions */
    const char *started, *seed;
    double seconds;
    bool strict, guards;
    int selected;        /* cases, of which fewer may have run */
    const char *problem; /* what went wrong outside any case, or nothing */
    const char *replay;  /* a command that a case's id completes */
    struct {
        const char *selector, *name, *kind, *driver, *kernels, *gemm, *settings;
    } device;

    CaseResult *cases;
    int case_count, case_capacity;
    KeptText *texts;
} Report;

/* A copy that lasts until report_free. */
const char *report_keep(Report *report, const char *text);
/* Copies the texts, and fills in op and type_column from the id. */
void report_add(Report *report, CaseResult result);
void report_free(Report *report);

/* "pass", "fail", "unsupported", "crash", "timeout" */
extern const char *const verdict_names[VERDICT_COUNT];
extern const Verdict verdicts_gravest_first[VERDICT_COUNT];

/* Whether a case counts against the run. */
bool report_rejects(const Report *report, Verdict verdict);
/* Cases ran, one at least passed, and nothing went wrong. */
bool report_passed(const Report *report);

typedef struct {
    int counts[VERDICT_COUNT];
    double worst;
} Tally;

void tally_add(Tally *tally, const CaseResult *result);
Tally tally_of(const CaseResult *results, int count);
int tally_total(const Tally *tally);
int tally_failures(const Tally *tally); /* crashes and timeouts too */
/* The gravest of a tally that is not empty. */
Verdict tally_verdict(const Tally *tally);

typedef struct {
    char text[160];
} Phrase;

/* "pass 0.25", "FAIL 1.2e+03", "CRASH", "unsupported"; "-" for no cases. */
Phrase tally_brief(const Tally *tally);
/* "12 passed, 2 failed (1 crashed), 0 unsupported" */
Phrase tally_counts(const Tally *tally);

#endif
