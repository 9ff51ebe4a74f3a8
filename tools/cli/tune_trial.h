/* One decision on one workload: which candidates are right, and whether any beats the default. */
#ifndef POLYOP_CLI_TUNE_TRIAL_H
#define POLYOP_CLI_TUNE_TRIAL_H

#include "private/tuner.h"
#include "progress.h"
#include "tune_workloads.h"

/* Candidates that have given a wrong result, and are not trusted at any other size either. */
typedef struct {
    TuningWinner *entries; /* from malloc */
    int count;
} Culprits;

bool is_culprit(const Culprits *culprits, const TuningProblem *problem, const char *candidate);

typedef struct {
    const TunerInterface *library;
    Operands *operands;
    Decision decision;
    const char *also_forced; /* what makes the workload come to that decision */
    double deadline;         /* by system_seconds */
    Progress *progress;
    Culprits *culprits; /* the trial adds to them */

    /* The first such question that the workload puts; count is 0 if there is none. */
    TuningQuestion question;
    char names[TUNING_MAX_CANDIDATES][TUNING_NAME_BYTES];

    TuningWinner winner;
    double seconds;        /* of one call, with the winner */
    bool default_is_wrong; /* or failed */
} Trial;

typedef enum {
    TRIAL_DECIDED,
    TRIAL_NONE_RIGHT,
    TRIAL_OUT_OF_TIME, /* or interrupted */
    TRIAL_DEVICE_LOST
} TrialEnd;

/* Runs the workload once, to learn the question. False if it has no two candidates. */
bool trial_listen(Trial *trial);

/* Prints why any candidate was rejected. */
TrialEnd trial_run(Trial *trial);

#endif
