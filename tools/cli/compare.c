/* `polyop compare`: reports from `polyop conform --json`, side by side. */
#include "allocate.h"
#include "commands.h"
#include "emit.h"
#include "outputs.h"
#include "system.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: polyop compare [OPTIONS] REPORT.json...\n\n"
    "Sets reports from `polyop conform --json` side by side. The exit status is 0\n"
    "if they could be read, whatever they say. A FILE may be - for standard output.\n\n"
    "  --quiet           print only the operators that fail somewhere\n"
    "  --html FILE       one page with the table and plots of the errors\n"
    "  --markdown FILE   a table of the types in which each operator passes\n";

static void add_words(Phrase *phrase, const char *separator, const char *words)
{
    size_t length = strlen(phrase->text);
    snprintf(phrase->text + length, sizeof phrase->text - length, "%s%s", length ? separator : "",
             words);
}

/* "pass 0.50", "pass 0.50; unsupported f64", "CRASH f32; FAIL f16 bf16" */
static Phrase describe_cell(const Cell *cell)
{
    static const char *const labels[VERDICT_COUNT] = {[VERDICT_FAIL] = "FAIL",
                                                      [VERDICT_UNSUPPORTED] = "unsupported",
                                                      [VERDICT_CRASH] = "CRASH",
                                                      [VERDICT_TIMEOUT] = "TIMEOUT"};
    Tally passes = {.counts[VERDICT_PASS] = cell->all.counts[VERDICT_PASS],
                    .worst = cell->all.worst};
    bool only_unsupported = tally_total(&cell->all) > 0 && tally_total(&passes) == 0;
    Phrase phrase =
        tally_failures(&cell->all) || only_unsupported ? (Phrase){""} : tally_brief(&passes);
    for (const Verdict *next = verdicts_gravest_first; *next != VERDICT_PASS; next++) {
        Verdict verdict = *next;
        if (cell->all.counts[verdict])
            add_words(&phrase, "; ", labels[verdict]);
        for (int type = 0; type < TYPE_COLUMNS; type++)
            if (cell->types[type].counts[verdict])
                add_words(&phrase, " ", type_column_names[type]);
    }
    return phrase;
}

/* Row -1 is the heading, and column 0 the operators. */
static Phrase text_at(const Matrix *matrix, int row, int column)
{
    if (row >= 0 && column > 0)
        return describe_cell(&matrix->rows[row].cells[column - 1]);
    Phrase phrase;
    if (column == 0)
        snprintf(phrase.text, sizeof phrase.text, "%s",
                 row < 0 ? "operator" : matrix->rows[row].op);
    else
        snprintf(phrase.text, sizeof phrase.text, "[%d] %s", column,
                 matrix->reports[column - 1].device.selector);
    return phrase;
}

static bool is_shown(const Matrix *matrix, int row, bool quiet)
{
    return row < 0 || !quiet || matrix_row_has_problem(matrix, row);
}

static void print_matrix(FILE *stream, const Matrix *matrix, bool quiet)
{
    int last = matrix->report_count, shown = 0;
    int *widths = must_allocate(last, sizeof *widths);
    for (int row = -1; row < matrix->row_count; row++) {
        shown += is_shown(matrix, row, quiet);
        for (int column = 0; column < last && is_shown(matrix, row, quiet); column++) {
            int width = text_width(text_at(matrix, row, column).text);
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    fputs(shown > 1 ? "Each number is the worst error, as a fraction of its tolerance.\n"
                    : "No case failed.\n",
          stream);
    for (int row = -1; shown > 1 && row < matrix->row_count; row++) {
        if (!is_shown(matrix, row, quiet))
            continue;
        for (int column = 0; column < last; column++)
            emit(stream, AS_TERMINAL, "%-*s   ", widths[column], text_at(matrix, row, column).text);
        emit(stream, AS_TERMINAL, "%s\n", text_at(matrix, row, last).text);
    }
    free(widths);
}

static int compare(const Report *reports, int count, const Output *outputs, bool quiet)
{
    Matrix matrix = matrix_of(reports, count);
    bool written = outputs_write(outputs, &matrix);
    FILE *stream = outputs_terminal(outputs);
    print_matrix(stream, &matrix, quiet);
    for (int i = 0; i < count; i++) {
        fprintf(stream, "\n[%d] ", i + 1);
        print_device(stream, &reports[i], "    ");
        print_summary(stream, &reports[i], "    ");
    }
    const char *caveat = matrix_caveat(&matrix);
    if (caveat)
        fprintf(stream, "\n%s\n", caveat);
    matrix_free(&matrix);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int read_and_compare(const char **paths, int count, const Output *outputs, bool quiet)
{
    Report *reports = must_allocate(count, sizeof *reports);
    bool all_read = true;
    for (int i = 0; i < count; i++) {
        Explanation why_not;
        if (!read_json(paths[i], &reports[i], &why_not)) {
            emit(stderr, AS_TERMINAL, "polyop compare: cannot read '%s': %s\n", paths[i],
                 why_not.text);
            all_read = false;
        }
        for (const Output *output = outputs; output->option; output++)
            if (output->path && system_path_kind(paths[i]) == PATH_FILE &&
                system_same_file(output->path, paths[i])) {
                emit(stderr, AS_TERMINAL, "polyop compare: %s would replace the report '%s'\n",
                     output->option, paths[i]);
                all_read = false;
            }
    }
    int exit_code = all_read ? compare(reports, count, outputs, quiet) : EXIT_FAILURE;
    for (int i = 0; i < count; i++)
        report_free(&reports[i]);
    free(reports);
    return exit_code;
}

/* As happens when the option's file is forgotten: `--html a.json b.json`. */
static void refuse_to_overwrite_reports(Arguments *arguments, const Output *outputs)
{
    for (; outputs->option; outputs++) {
        const char *extension = outputs->path ? strrchr(outputs->path, '.') : NULL;
        if (extension && strcmp(extension, ".json") == 0)
            arguments_fail(arguments, "%s is '%s', a report's name; it takes the file to write",
                           outputs->option, outputs->path);
    }
}

int command_compare(int argc, char **argv)
{
    Output outputs[] = {{"--html", write_html, NULL}, {"--markdown", write_markdown, NULL}, {0}};
    const char **paths = must_allocate(argc, sizeof *paths);
    int count = 0;
    bool quiet = false;
    Arguments arguments = {.command = "compare", .usage = usage, .count = argc, .words = argv};
    while (arguments_remain(&arguments)) {
        if (take_operand(&arguments, &paths[count]))
            count++;
        else if (!take_output(&arguments, outputs) && !take_flag(&arguments, "--quiet", &quiet))
            arguments_reject(&arguments);
    }
    refuse_to_overwrite_reports(&arguments, outputs);
    if (count == 0)
        arguments_fail(&arguments, "no report was given");
    int exit_code =
        arguments.finished ? arguments.exit_code : read_and_compare(paths, count, outputs, quiet);
    free(paths);
    return exit_code;
}
