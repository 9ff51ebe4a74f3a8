/* The fastest of many is partly the luckiest. So it is picked on some timings, and must then beat
 * the default on new ones, taken in pairs so that a drifting clock speed touches both alike. */
#include "tune_trial.h"

#include "allocate.h"
#include "base/numbers.h"
#include "system.h"

#include <stdlib.h>
#include <string.h>

enum {
    WARM_UP_CALLS = 2, /* the library keeps a filter's packed form only once it has seen it again */
    MAX_CALLS = 64,
    ROUNDS = 3,
    PAIRS = 9,
    MAX_LOST_PAIRS = 1 /* an equal does as well one time in 50 */
};

static const double sample_seconds = 0.005, hopeless = 1.5, worth_keeping = 0.95;

bool is_culprit(const Culprits *culprits, const TuningProblem *problem, const char *candidate)
{
    for (int i = 0; i < culprits->count; i++) {
        const TuningWinner *entry = &culprits->entries[i];
        if (entry->problem.decision == problem->decision &&
            entry->problem.dtype == problem->dtype && strcmp(entry->candidate, candidate) == 0)
            return true;
    }
    return false;
}

static TuningWinner entry_for(const Trial *trial, const char *candidate)
{
    TuningWinner entry = {.problem = trial->question.problem};
    snprintf(entry.candidate, sizeof entry.candidate, "%s", candidate);
    return entry;
}

static void force(const Trial *trial, int candidate)
{
    char text[256];
    snprintf(text, sizeof text, "%s,%s=%s", trial->also_forced,
             trial->library->decision_name(trial->decision),
             candidate < 0 ? TUNING_DEFAULT : trial->names[candidate]);
    trial->library->force("polyop tune", trial->operands->c.device, text);
}

static void hear(void *context, const TuningQuestion *question, int answer)
{
    (void)answer;
    Trial *trial = context;
    if (question->problem.decision != trial->decision || trial->question.count)
        return;
    trial->question = *question;
    trial->question.names = NULL;
    for (int i = 0; i < question->count; i++)
        snprintf(trial->names[i], sizeof trial->names[i], "%s", question->names[i]);
}

static bool fits(const Trial *trial, int candidate)
{
    return candidate == trial->question.usual ||
           (!(trial->question.unfit >> candidate & 1) &&
            !is_culprit(trial->culprits, &trial->question.problem, trial->names[candidate]));
}

bool trial_listen(Trial *trial)
{
    PolyopDevice *device = trial->operands->c.device;
    force(trial, -1);
    trial->library->listen(device, hear, trial);
    operands_run(trial->operands, 1);
    trial->library->listen(device, NULL, NULL);
    int fitting = 0;
    for (int i = 0; i < trial->question.count; i++)
        fitting += fits(trial, i);
    return fitting > 1;
}

typedef struct {
    Trial *trial;
    double least[TUNING_MAX_CANDIDATES]; /* seconds a call; INFINITY once it is out */
    TrialEnd end;
} Race;

static bool goes_on(Race *race)
{
    if (race->end == TRIAL_DECIDED &&
        (system_interrupted() || system_seconds() > race->trial->deadline))
        race->end = TRIAL_OUT_OF_TIME;
    return race->end == TRIAL_DECIDED;
}

static void reject(Race *race, int candidate, const Outcome *outcome)
{
    Trial *trial = race->trial;
    bool is_default = candidate == trial->question.usual;
    progress_clear(trial->progress);
    printf("rejected %s=%s%s in %s on %s\n", trial->library->decision_name(trial->decision),
           trial->names[candidate], is_default ? ", the default," : "",
           dtype_tag(trial->operands->c.dtype), outcome->message);
    race->least[candidate] = INFINITY;
    trial->default_is_wrong |= is_default;
    if (outcome->status == STATUS_DEVICE_LOST)
        race->end = TRIAL_DEVICE_LOST;
    if (outcome->status == STATUS_SUCCESS) {
        Culprits *all = trial->culprits;
        all->entries = must_resize(all->entries, all->count + 1, sizeof *all->entries);
        all->entries[all->count++] = entry_for(trial, trial->names[candidate]);
    }
}

/* By the host's clock, as a candidate's launches cost time too. */
static double time_calls(Race *race, int candidate, int calls)
{
    force(race->trial, candidate);
    double start = system_seconds();
    if (operands_run(race->trial->operands, calls))
        return fmax(system_seconds() - start, 1e-9) / calls;
    reject(race, candidate, &race->trial->operands->c.outcome);
    return INFINITY;
}

static int fastest(const Race *race)
{
    int best = race->trial->question.usual;
    for (int i = 0; i < race->trial->question.count; i++)
        best = race->least[i] < race->least[best] ? i : best;
    return best;
}

static int calls_for(const Race *race)
{
    return (int)fmin(sample_seconds / race->least[fastest(race)] + 1, MAX_CALLS);
}

static void check_each(Race *race)
{
    Trial *trial = race->trial;
    for (int i = 0; i < trial->question.count; i++) {
        race->least[i] = INFINITY;
        if (!fits(trial, i) || !goes_on(race))
            continue;
        force(trial, i);
        if (operands_check(trial->operands))
            race->least[i] = time_calls(race, i, WARM_UP_CALLS);
        else
            reject(race, i, &trial->operands->c.outcome);
    }
}

static void screen(Race *race)
{
    for (int round = 0; round < ROUNDS; round++) {
        int calls = calls_for(race);
        double limit = (round ? hopeless : 4 * hopeless) * race->least[fastest(race)];
        for (int i = 0; i < race->trial->question.count; i++) {
            if (race->least[i] < limit && goes_on(race)) {
                double seconds = time_calls(race, i, calls);
                race->least[i] =
                    round && isfinite(seconds) ? fmin(race->least[i], seconds) : seconds;
            }
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The challenger's median time over the default's, or 1 if it is not clearly less. */
static double duel(Race *race, int challenger)
{
    int usual = race->trial->question.usual, calls = calls_for(race), lost = 0;
    double ratios[PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        bool leads = pair % 2;
        if (!goes_on(race))
            return 1;
        double first = time_calls(race, leads ? challenger : usual, calls);
        double second = time_calls(race, leads ? usual : challenger, calls);
        ratios[pair] = leads ? first / second : second / first;
        lost += ratios[pair] >= 1;
        if (lost > MAX_LOST_PAIRS || isinf(first) || isinf(second))
            return 1;
    }
    qsort(ratios, PAIRS, sizeof *ratios, ascending);
    return ratios[PAIRS / 2] <= worth_keeping ? ratios[PAIRS / 2] : 1;
}

/* A winner also gets sizes that fill no tile or vector, which take other paths. */
static bool is_right_when_ragged(Race *race, int candidate)
{
    const Operands *usual = race->trial->operands;
    TuneWorkload workload = workload_made_ragged(usual->workload);
    Operands ragged;
    force(race->trial, candidate);
    bool right = operands_make(&ragged, &workload, usual->c.device, usual->c.dtype) &&
                 operands_check(&ragged);
    if (!right)
        reject(race, candidate, &ragged.c.outcome);
    operands_release(&ragged);
    return right;
}

TrialEnd trial_run(Trial *trial)
{
    Race race = {.trial = trial};
    check_each(&race);
    screen(&race);
    int usual = trial->question.usual, best = fastest(&race);
    double ratio = 1;
    for (; best != usual && race.end == TRIAL_DECIDED; best = fastest(&race)) {
        ratio = trial->default_is_wrong ? 1 : duel(&race, best);
        if (ratio == 1 && !trial->default_is_wrong)
            race.least[best] = INFINITY;
        else if (isfinite(race.least[best]) && is_right_when_ragged(&race, best))
            break;
    }
    if (race.end != TRIAL_DECIDED)
        return race.end;
    if (isinf(race.least[best]))
        return TRIAL_NONE_RIGHT;
    trial->seconds = race.least[best];
    trial->winner = entry_for(trial, best == usual ? TUNING_DEFAULT : trial->names[best]);
    trial->winner.percent = best == usual ? 100 : (uint32_t)MAX(lround(100 * ratio), 1);
    return TRIAL_DECIDED;
}
