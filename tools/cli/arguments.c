#include "arguments.h"

#include "commands.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *next_word(Arguments *arguments)
{
    arguments->count--;
    return *arguments->words++;
}

bool arguments_remain(Arguments *arguments)
{
    if (arguments->finished || arguments->count == 0)
        return false;
    if (strcmp(*arguments->words, "--help") == 0 || strcmp(*arguments->words, "-h") == 0) {
        fputs(arguments->usage, stdout);
        arguments->finished = true;
    }
    return !arguments->finished;
}

void arguments_fail(Arguments *arguments, const char *format, ...)
{
    if (arguments->finished)
        return;
    va_list list;
    va_start(list, format);
    fprintf(stderr, "polyop %s: ", arguments->command);
    vfprintf(stderr, format, list);
    fprintf(stderr, "\nTry 'polyop %s --help'.\n", arguments->command);
    va_end(list);
    arguments->finished = true;
    arguments->exit_code = EXIT_USAGE;
}

void arguments_reject(Arguments *arguments)
{
    arguments_fail(arguments, "unexpected argument '%s'", *arguments->words);
}

bool take_flag(Arguments *arguments, const char *option, bool *value)
{
    if (strcmp(*arguments->words, option) != 0)
        return false;
    next_word(arguments);
    return *value = true;
}

bool take_text(Arguments *arguments, const char *option, const char **value)
{
    size_t length = strcspn(*arguments->words, "=");
    if (length != strlen(option) || strncmp(*arguments->words, option, length) != 0)
        return false;
    const char *rest = next_word(arguments) + length;
    if (*rest == '=')
        *value = rest + 1;
    else if (arguments->count > 0 && strncmp(*arguments->words, "--", 2) != 0)
        *value = next_word(arguments);
    else
        *value = "";
    if (!**value)
        arguments_fail(arguments, "%s needs a value", option);
    return true;
}

bool take_integer(Arguments *arguments, const char *option, uint64_t low, uint64_t high,
                  uint64_t *value)
{
    const char *text;
    if (!take_text(arguments, option, &text))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *value < low || *value > high)
        arguments_fail(arguments,
                       "%s is '%s'; it must be a whole number from %" PRIu64 " to %" PRIu64, option,
                       text, low, high);
    return true;
}

bool take_seconds(Arguments *arguments, const char *option, double *value)
{
    const char *text;
    if (!take_text(arguments, option, &text))
        return false;
    char *end;
    *value = strtod(text, &end);
    if (*end || !isfinite(*value) || *value < 0)
        arguments_fail(arguments, "%s is '%s'; it must be a number of seconds", option, text);
    return true;
}

bool take_operand(Arguments *arguments, const char **value)
{
    if (**arguments->words == '-')
        return false;
    *value = next_word(arguments);
    return true;
}

static bool take_patterns(Arguments *arguments, const char *option, Patterns *patterns)
{
    const char *text;
    if (!take_text(arguments, option, &text))
        return false;
    if (!patterns_add(patterns, text))
        arguments_fail(arguments, "%s is '%s'; it takes up to %d patterns of 1 to %d characters",
                       option, text, MAX_PATTERNS, PATTERN_BYTES - 1);
    return true;
}

bool take_selection(Arguments *arguments, Selection *selection)
{
    const char *cut;
    uint64_t first;
    if (take_text(arguments, "--cut", &cut)) {
        if (!cut_parse(cut, &selection->cut))
            arguments_fail(arguments,
                           "--cut is '%s'; it must be full, paired, thin, single or narrow", cut);
        return true;
    }
    if (take_integer(arguments, "--first", 1, INT_MAX, &first)) {
        selection->first = (int)first;
        return true;
    }
    return take_patterns(arguments, "--op", &selection->operators) ||
           take_patterns(arguments, "--family", &selection->families) ||
           take_patterns(arguments, "--dtype", &selection->dtypes) ||
           take_patterns(arguments, "--case", &selection->ids) ||
           take_flag(arguments, "--minimal", &selection->minimal);
}

CaseList arguments_cases(Arguments *arguments, const Selection *selection)
{
    CaseList list = {0};
    char error[SELECTION_ERROR_BYTES];
    if (!arguments->finished && !selection_list(selection, &list, error))
        arguments_fail(arguments, "%s", error);
    return list;
}
