/* What `polyop tune` found on one device, and the file that keeps it. docs/tuning.md has the
 * format.
 */
#ifndef POLYOP_CORE_DEVICE_TUNING_FILE_H
#define POLYOP_CORE_DEVICE_TUNING_FILE_H

#include "core/device/settings.h"

/* Files know these by the names in tuning_file.c, so their order is free. */
typedef enum {
    DECIDE_GEMM_PROVIDER,
    DECIDE_GEMM_TILE,
    DECIDE_CONV_FORWARD,
    DECIDE_CONV_BACKWARD_DATA,
    DECIDE_CONV_BACKWARD_FILTER,
    DECIDE_ATTENTION_FORWARD,
    DECIDE_ATTENTION_BACKWARD,
    DECISION_COUNT
} Decision;

enum {
    TUNING_SIZES = 4,
    TUNING_NAME_BYTES = 32, /* of a decision or a candidate, with its end */
    TUNING_MAX_WINNERS = 4096
};

/* Stands for whatever the operator would choose by itself. */
#define TUNING_DEFAULT "default"

typedef struct {
    Decision decision;
    DataType dtype;
    int64_t sizes[TUNING_SIZES]; /* what the best choice depends on most; 0 after the last */
} TuningProblem;

typedef struct {
    TuningProblem problem;
    char candidate[TUNING_NAME_BYTES];
    uint32_t percent; /* its time, of the default's */
} TuningWinner;

typedef enum {
    TUNING_OFF,
    TUNING_ABSENT,
    TUNING_LOADED,
    TUNING_DAMAGED,
    TUNING_NEWER,
    TUNING_FOREIGN
} TuningState;

typedef struct {
    char path[MAX_PATH_BYTES + 32]; /* empty if tuning is off */
    TuningState state;
    TuningWinner *winners; /* from malloc; none unless the file was loaded */
    int count;
} TuningFile;

/* "gemm.tile". */
const char *decision_name(Decision decision);

/* Such as "is damaged", to follow the file's path. */
const char *tuning_state_text(TuningState state);

/* Whatever is wrong with the file only leaves it without winners. */
void tuning_file_load(const Settings *settings, const PolyopDeviceProperties *device,
                      TuningFile *file);

/* Replaces the file at path, atomically. */
Status tuning_file_store(const Settings *settings, const PolyopDeviceProperties *device,
                         const char *path, const TuningWinner *winners, int count, Error *error);

#endif
