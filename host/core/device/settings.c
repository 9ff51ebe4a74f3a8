#include "core/device/settings.h"

#include "base/numbers.h"
#include "base/os.h"
#include "base/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* An enum's value: the option's, else the variable's. words spells the enum, from 0 up. */
static int resolve_choice(const char *option, int value, const char *name, const char *words,
                          Error *error)
{
    if (value < 0 || value >= words_count(words))
        error_set(error, STATUS_INVALID_ARGUMENT, "options->%s is %d; it must be 0 to %d", option,
                  value, words_count(words) - 1);
    const char *text = variable(name);
    if (value != 0 || !text)
        return value;
    value = words_find(words, text, strlen(text));
    if (value < 0)
        error_set(error, STATUS_INVALID_ARGUMENT, "%s is \"%s\"; it must be one of %s", name, text,
                  words);
    return value;
}

static PolyopLogLevel resolve_log_level(const PolyopDeviceOptions *options, Error *error)
{
    const char *text = variable("POLYOP_LOG");
    if (options->log_level == POLYOP_LOG_DEFAULT && text && strspn(text, "0123456789") > 0)
        return text[0] == '0' ? POLYOP_LOG_OFF : POLYOP_LOG_TRACE;
    int level = resolve_choice("log_level", (int)options->log_level, "POLYOP_LOG",
                               "default, off, error, info, trace", error);
    if (level == POLYOP_LOG_DEFAULT)
        return options->log_callback ? POLYOP_LOG_TRACE : POLYOP_LOG_OFF;
    return (PolyopLogLevel)level;
}

static uint32_t restrictions_from_environment(Error *error)
{
    static const char words[] =
        "phone, discrete, no-pool, staging, no-storage16, no-push-descriptors, no-float64, "
        "small-groups, small-range, short-submissions, no-subgroups, no-matrix-units";
    static const uint32_t presets[] = {POLYOP_RESTRICT_PHONE, POLYOP_RESTRICT_DISCRETE,
                                       POLYOP_RESTRICT_NO_POOL};
    uint32_t restrictions = 0;
    for (const char *text = variable("POLYOP_RESTRICT"); text && *text;
         text += strspn(text, ", ")) {
        size_t length = strcspn(text, ", ");
        int word = words_find(words, text, length), bit = word - (int)COUNT_OF(presets);
        if (word < 0)
            error_set(error, STATUS_INVALID_ARGUMENT, "POLYOP_RESTRICT has \"%.*s\"; it takes %s",
                      (int)length, text, words);
        else
            restrictions |= bit < 0 ? presets[word] : 1u << bit;
        text += length;
    }
    return restrictions;
}

static void resolve_cache_dir(const char *option, Settings *settings)
{
    char *path = settings->cache_dir;
    char *from_environment = os_environment("POLYOP_CACHE_DIR");
    const char *chosen = option ? option : from_environment;
    char user_cache[MAX_PATH_BYTES - sizeof "/polyop"];
    if (chosen && strlen(chosen) < MAX_PATH_BYTES)
        snprintf(path, MAX_PATH_BYTES, "%s", chosen);
    else if (!chosen && os_user_cache_dir(user_cache, sizeof user_cache))
        snprintf(path, MAX_PATH_BYTES, "%s/polyop", user_cache);
    free(from_environment);
}

/* The option, else the variable; false if there is neither. */
static bool resolve_text(const char *option, const char *name, char *text, size_t capacity,
                         Error *error)
{
    char *from_environment = os_environment(name);
    const char *chosen = option ? option : from_environment;
    bool given = chosen != NULL;
    if (given && (size_t)snprintf(text, capacity, "%s", chosen) >= capacity)
        error_set(error, STATUS_INVALID_ARGUMENT, "%s or its option has %zu bytes; the most is %zu",
                  name, strlen(chosen), capacity - 1);
    free(from_environment);
    return given;
}

static void resolve_tuning(Settings *settings, Error *error)
{
    PolyopDeviceOptions *own = &settings->options;
    char *file = settings->tuning_file;
    settings->tuning_is_off =
        resolve_text(own->tuning, "POLYOP_TUNING", file, sizeof settings->tuning_file, error) &&
        (!file[0] || strcmp(file, "off") == 0);
    if (settings->tuning_is_off)
        file[0] = '\0';
    resolve_text(own->force, "POLYOP_FORCE", settings->force, sizeof settings->force, error);
    own->tuning = own->force = NULL;
}

Status settings_resolve(const PolyopDeviceOptions *options, Settings *settings, Error *error)
{
    memset(settings, 0, sizeof *settings);
    PolyopDeviceOptions *own = &settings->options;
    error->status = STATUS_SUCCESS;
    if (options && versioned_read("options", options, own, sizeof *own, error))
        return error->status;

    const char *selector =
        own->selector && own->selector[0] ? own->selector : variable("POLYOP_DEVICE");
    snprintf(settings->selector, sizeof settings->selector, "%s", selector ? selector : "");
    resolve_cache_dir(own->cache_dir, settings);
    own->selector = own->cache_dir = NULL;
    resolve_tuning(settings, error);

    own->log_level = resolve_log_level(own, error);
    own->kernels = (PolyopKernelShape)resolve_choice("kernels", (int)own->kernels, "POLYOP_KERNELS",
                                                     "auto, gpu, cpu", error);
    own->gemm = (PolyopGemmProvider)resolve_choice("gemm", (int)own->gemm, "POLYOP_GEMM",
                                                   "auto, builtin, clblast", error);
    own->validation =
        resolve_choice("validation", own->validation, "POLYOP_VALIDATION", "0, 1", error);
    own->guards = resolve_choice("guards", own->guards, "POLYOP_GUARDS", "0, 1", error);
    own->timers = resolve_choice("timers", own->timers, "POLYOP_TIMERS", "0, 1", error);
    own->restrictions |= restrictions_from_environment(error);
    return error->status;
}

bool settings_equal(const Settings *a, const Settings *b)
{
    const PolyopDeviceOptions *x = &a->options, *y = &b->options;
    return strcmp(a->selector, b->selector) == 0 && strcmp(a->cache_dir, b->cache_dir) == 0 &&
           strcmp(a->tuning_file, b->tuning_file) == 0 && a->tuning_is_off == b->tuning_is_off &&
           strcmp(a->force, b->force) == 0 && x->log_callback == y->log_callback &&
           x->log_user_data == y->log_user_data && x->memory_budget == y->memory_budget &&
           x->log_level == y->log_level && x->kernels == y->kernels && x->gemm == y->gemm &&
           x->restrictions == y->restrictions && x->validation == y->validation &&
           x->guards == y->guards && x->timers == y->timers;
}
