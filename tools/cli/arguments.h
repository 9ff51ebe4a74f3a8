/* Reading a subcommand's arguments:
 *
 *     while (arguments_remain(&arguments))
 *         if (!take_flag(&arguments, "--strict", &strict) && !take_text(...))
 *             arguments_reject(&arguments);
 *     if (arguments.finished)
 *         return arguments.exit_code;
 *
 * A take_ function returns whether the next argument was its own. A value follows its option, as
 * the next argument or after "=". --help and the first mistake are printed, and finish the loop. */
#ifndef POLYOP_CLI_ARGUMENTS_H
#define POLYOP_CLI_ARGUMENTS_H

#include "selection.h"

typedef struct {
    const char *command; /* "conform" */
    const char *usage;
    int count; /* of the words that are left */
    char **words;
    bool finished;
    int exit_code;
} Arguments;

bool arguments_remain(Arguments *arguments);
void arguments_reject(Arguments *arguments);
void arguments_fail(Arguments *arguments, const char *format, ...);

bool take_flag(Arguments *arguments, const char *option, bool *value);
bool take_text(Arguments *arguments, const char *option, const char **value);
bool take_integer(Arguments *arguments, const char *option, uint64_t low, uint64_t high,
                  uint64_t *value);
/* A finite number that is not negative. */
bool take_seconds(Arguments *arguments, const char *option, double *value);
/* An argument that is no option, such as a file's name. */
bool take_operand(Arguments *arguments, const char **value);

/* The options that choose cases, and their part of a usage text. */
bool take_selection(Arguments *arguments, Selection *selection);
#define SELECTION_USAGE                                                                            \
    "  --op PATTERN      operators or families: relu, 'conv*', op_relu_forward, pooling\n"         \
    "  --family PATTERN  families, also where an operator has the same name\n"                     \
    "  --dtype TYPE      f32, f16, bf16, f64, or an integer type from i8 to u64\n"                 \
    "  --case ID         cases by id: conv2d_forward/f16/last/7, 'pool*/f32/*/0'\n"                \
    "                    (these four may be repeated, and take lists with commas)\n"               \
    "  --minimal         the standard's minimal set of 29 operators\n"                             \
    "  --cut CUT         full; paired (each case in f32 and one other floating type);\n"           \
    "                    or each case once: single (f32), narrow (f16 and the\n"                   \
    "                    small integers), thin (f32, every fourth in another type)\n"              \
    "  --first N         only the cases numbered below N; the first six are small\n"

/* The selected cases, which the caller frees; with none, a usage error. */
CaseList arguments_cases(Arguments *arguments, const Selection *selection);

#endif
