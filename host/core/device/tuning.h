/* Choices that depend on the device. An operator names its candidates and says which it would take;
 * it is overruled by what the user has forced, or else by what `polyop tune` found for a problem of
 * about that size. The answer depends on nothing else, so results repeat.
 *
 *     static const char *const names[] = {"direct", "winograd"};
 *     TuningQuestion question = {{DECIDE_CONV_FORWARD, dtype, {pixels, inputs, outputs}},
 *                                .names = names, .count = 2, .usual = is_worth_it};
 *     bool winograd = tuning_choose(call->device, &question, &call->error) == 1;
 */
#ifndef POLYOP_CORE_DEVICE_TUNING_H
#define POLYOP_CORE_DEVICE_TUNING_H

#include "core/device/tuning_file.h"

enum {
    TUNING_MAX_CANDIDATES = 64
};

typedef struct {
    TuningProblem problem;
    /* Single words, shorter than TUNING_NAME_BYTES. Files hold them, so one
     * that comes to mean something else must change. */
    const char *const *names;
    int count;
    uint64_t unfit; /* bit i: candidate i cannot do this problem on this device */
    int usual;
} TuningQuestion;

/* Hears each question with the device locked, and must not call polyop. */
typedef void (*TuningListener)(void *context, const TuningQuestion *question, int answer);

typedef struct {
    TuningFile file;
    char forced[DECISION_COUNT][TUNING_NAME_BYTES];
    TuningListener listener;
    void *listener_context;
} Tuning;

/* The index of a candidate: `usual`, or another that fits. Only a forced name that no candidate has
 * is an error; an earlier one in *error stays. The caller holds the device's lock. */
int tuning_choose(PolyopDevice *device, const TuningQuestion *question, Error *error);

/* False if tuning_choose would return `usual`: for questions that are costly to put. */
bool tuning_may_overrule(const PolyopDevice *device, const TuningProblem *problem);

/* Replaces what is forced by text, such as "conv=direct,gemm.tile=registers-8x8". */
Status tuning_force(Tuning *tuning, const char *text, Error *error);

/* For a device that is otherwise open. */
void tuning_load(PolyopDevice *device);
/* Replaces the device's file, or with no winners removes it, and uses the result from now on. */
Status tuning_store(PolyopDevice *device, const TuningWinner *winners, int count, Error *error);
void tuning_clear(Tuning *tuning);

#endif
