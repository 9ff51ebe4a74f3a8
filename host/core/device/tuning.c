#include "core/device/tuning.h"

#include "base/numbers.h"
#include "core/device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A winner speaks for problems none of whose sizes differs from its own by a larger factor. */
static const double reach = 3;

/* The product of the factors by which the sizes differ, or 0 if they are out of reach. */
static double distance(const TuningProblem *a, const TuningProblem *b)
{
    double product = a->decision == b->decision && a->dtype == b->dtype;
    for (int i = 0; i < TUNING_SIZES && product > 0; i++) {
        double x = (double)MAX(a->sizes[i], 1), y = (double)MAX(b->sizes[i], 1);
        double factor = MAX(x, y) / MIN(x, y);
        product *= factor <= reach ? factor : 0;
    }
    return product;
}

static const char *nearest_winner(const TuningFile *file, const TuningProblem *problem)
{
    const char *name = TUNING_DEFAULT;
    double least = 0;
    for (int i = 0; i < file->count; i++) {
        double own = distance(&file->winners[i].problem, problem);
        if (own > 0 && (least == 0 || own < least)) {
            least = own;
            name = file->winners[i].candidate;
        }
    }
    return name;
}

typedef struct {
    char text[512];
} NameList;

static void list_name(NameList *list, const char *name)
{
    size_t length = strlen(list->text);
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? ", " : "", name);
}

static void refuse_candidate(const TuningQuestion *question, const char *forced, Error *error)
{
    NameList list = {TUNING_DEFAULT};
    for (int i = 0; i < question->count; i++)
        list_name(&list, question->names[i]);
    error_set(error, STATUS_INVALID_ARGUMENT,
              "POLYOP_FORCE or options->force sets %s to \"%s\"; it must be one of %s",
              decision_name(question->problem.decision), forced, list.text);
}

static const char *wanted_name(const Tuning *tuning, const TuningProblem *problem)
{
    const char *forced = tuning->forced[problem->decision];
    return forced[0] ? forced : nearest_winner(&tuning->file, problem);
}

bool tuning_may_overrule(const PolyopDevice *device, const TuningProblem *problem)
{
    return device->tuning.listener ||
           strcmp(wanted_name(&device->tuning, problem), TUNING_DEFAULT) != 0;
}

int tuning_choose(PolyopDevice *device, const TuningQuestion *question, Error *error)
{
    const Tuning *tuning = &device->tuning;
    const char *forced = tuning->forced[question->problem.decision];
    const char *name = wanted_name(tuning, &question->problem);
    int answer = question->usual;
    if (strcmp(name, TUNING_DEFAULT) != 0) {
        int named = 0;
        while (named < question->count && strcmp(name, question->names[named]) != 0)
            named++;
        if (named < question->count && !(question->unfit >> named & 1))
            answer = named;
        else if (named == question->count && forced[0] && !error->status)
            refuse_candidate(question, forced, error);
    }
    if (tuning->listener)
        tuning->listener(tuning->listener_context, question, answer);
    return answer;
}

/* "conv" stands for every decision whose name begins with "conv.". */
static bool force_matching(Tuning *tuning, const char *key, size_t key_length, const char *value,
                           size_t value_length)
{
    bool found = false;
    for (int decision = 0; decision < DECISION_COUNT; decision++) {
        const char *name = decision_name((Decision)decision);
        if (strncmp(name, key, key_length) == 0 && (!name[key_length] || name[key_length] == '.')) {
            snprintf(tuning->forced[decision], TUNING_NAME_BYTES, "%.*s", (int)value_length, value);
            found = true;
        }
    }
    return found;
}

Status tuning_force(Tuning *tuning, const char *text, Error *error)
{
    memset(tuning->forced, 0, sizeof tuning->forced);
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        size_t length = strcspn(text, ", "), key = strcspn(text, "=, ");
        if (key + 1 >= length || length - key > TUNING_NAME_BYTES ||
            !force_matching(tuning, text, key, text + key + 1, length - key - 1)) {
            NameList list = {""};
            for (int decision = 0; decision < DECISION_COUNT; decision++)
                list_name(&list, decision_name((Decision)decision));
            return error_set(error, STATUS_INVALID_ARGUMENT,
                             "POLYOP_FORCE or options->force has \"%.*s\"; it takes "
                             "DECISION=CANDIDATE, and the decisions are %s",
                             (int)length, text, list.text);
        }
        text += length;
    }
    return STATUS_SUCCESS;
}

void tuning_load(PolyopDevice *device)
{
    TuningFile *file = &device->tuning.file;
    tuning_file_load(&device->settings, &device->info.properties, file);
    bool expected = file->state != TUNING_ABSENT || device->settings.tuning_file[0];
    if (file->state != TUNING_OFF && expected)
        device_log(device, POLYOP_LOG_INFO, "the tuning in %s %s", file->path,
                   tuning_state_text(file->state));
}

/* The winner of the same problem, or NULL. */
static const TuningWinner *rival_among(const TuningWinner *winners, int count,
                                       const TuningWinner *winner)
{
    const TuningProblem *wanted = &winner->problem;
    for (int i = 0; i < count; i++) {
        const TuningProblem *own = &winners[i].problem;
        if (own->decision == wanted->decision && own->dtype == wanted->dtype &&
            memcmp(own->sizes, wanted->sizes, sizeof own->sizes) == 0)
            return &winners[i];
    }
    return NULL;
}

static bool is_among(const TuningWinner *winners, int count, const TuningWinner *winner)
{
    const TuningWinner *rival = rival_among(winners, count, winner);
    return rival && rival->percent == winner->percent &&
           !strcmp(rival->candidate, winner->candidate);
}

/* Makes in `latest` the changes that lead from `old` to `winners`. Returns how many that leaves. */
static int merge(const TuningFile *old, const TuningWinner *winners, int count,
                 const TuningFile *latest, TuningWinner *merged)
{
    int kept = 0;
    for (int i = 0; i < latest->count; i++) {
        const TuningWinner *theirs = &latest->winners[i];
        const TuningWinner *ours = rival_among(winners, count, theirs);
        if (ours ? is_among(old->winners, old->count, ours)
                 : !is_among(old->winners, old->count, theirs))
            merged[kept++] = *theirs;
    }
    for (int i = 0; i < count; i++)
        if (!is_among(old->winners, old->count, &winners[i]))
            merged[kept++] = winners[i];
    return kept;
}

/* Another tuner may have written the file since this one read it. */
static Status store_changes(PolyopDevice *device, const TuningWinner *winners, int count,
                            Error *error)
{
    TuningFile *file = &device->tuning.file, latest;
    const PolyopDeviceProperties *properties = &device->info.properties;
    tuning_file_load(&device->settings, properties, &latest);
    TuningWinner *merged = calloc((size_t)latest.count + (size_t)count + 1, sizeof *merged);
    Status status = merged ? STATUS_SUCCESS : error_out_of_host_memory(error);
    count = merged ? merge(file, winners, count, &latest, merged) : 0;
    if (count > 0)
        status = tuning_file_store(&device->settings, properties, file->path, merged, count, error);
    else if (merged)
        os_file_remove(file->path);
    free(merged);
    free(latest.winners);
    if (status)
        return status;
    tuning_clear(&device->tuning);
    tuning_file_load(&device->settings, properties, file);
    if (file->state != (count ? TUNING_LOADED : TUNING_ABSENT))
        return error_set(error, STATUS_INVALID_ARGUMENT, "cannot change %.700s", file->path);
    return STATUS_SUCCESS;
}

Status tuning_store(PolyopDevice *device, const TuningWinner *winners, int count, Error *error)
{
    intptr_t lock = os_path_lock(device->tuning.file.path);
    Status status = store_changes(device, winners, count, error);
    os_path_unlock(lock);
    return status;
}

void tuning_clear(Tuning *tuning)
{
    free(tuning->file.winners);
}
