#include "replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Named one by one, because reports are passed around and an environment may hold secrets. */
static const char *const variables[] = {
    "POLYOP_KERNELS",          "POLYOP_RESTRICT", "POLYOP_GEMM",       "POLYOP_VALIDATION",
    "POLYOP_GUARDS",           "POLYOP_FORCE",    "POLYOP_TUNING",     "VK_ICD_FILENAMES",
    "VK_DRIVER_FILES",         "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "POCL_WORK_GROUP_METHOD",
    "POCL_MAX_WORK_GROUP_SIZE"};

static void append(Line *line, const char *text)
{
    size_t length = strlen(line->text);
    snprintf(line->text + length, sizeof line->text - length, "%s", text);
}

static void append_word(Line *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/";
#ifdef _WIN32
    const char *quote = "\"", *apostrophe = "'";
#else
    const char *quote = "'", *apostrophe = "'\\''";
#endif
    if (*word && word[strspn(word, plain)] == '\0')
        quote = "";
    append(line, quote);
    for (; *word; word++)
        append(line, *word == '\'' ? apostrophe : (const char[]){*word, '\0'});
    append(line, quote);
}

static void append_assignment(Line *line, const char *name, const char *value)
{
#ifdef _WIN32
    const char *const parts[] = {"set \"", name, "=", value, "\" &&"};
    for (int i = 0; i < LENGTH(parts); i++)
        append(line, parts[i]);
#else
    append(line, name);
    append(line, "=");
    append_word(line, value);
#endif
}

Line replay_settings(void)
{
    Line line = {""};
    for (int i = 0; i < LENGTH(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value) {
            append(&line, *line.text ? " " : "");
            append_assignment(&line, variables[i], value);
        }
    }
    return line;
}

Line replay_command(const Runner *runner)
{
    Line line = replay_settings();
    append(&line, *line.text ? " " : "");
    append_word(&line, program_name);
    append(&line, " conform --device ");
    append_word(&line, runner->properties.selector);
    char option[64];
    snprintf(option, sizeof option, " --seed %" PRIu64, runner->settings.seed);
    append(&line, option);
    snprintf(option, sizeof option, " --timeout %g", isinf(runner->timeout) ? 0 : runner->timeout);
    append(&line, runner->timeout != DEFAULT_TIMEOUT_SECONDS ? option : "");
    append(&line, runner->settings.guards ? "" : " --no-guards");
    append(&line, runner->in_process ? " --in-process" : "");
    append(&line, " --case ");
    return line;
}
