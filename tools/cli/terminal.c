#include "terminal.h"

#include "emit.h"

#include <string.h>

enum {
    CELL_WIDTH = 11,
    MAX_NAMED = 12
};

void print_device(FILE *stream, const Report *report, const char *indent)
{
    emit(stream, AS_TERMINAL, "%s (%s, %s)\n%sdriver %s\n", report->device.name,
         report->device.selector, report->device.kind, indent, report->device.driver);
    emit(stream, AS_TERMINAL, "%spolyop %s, suite %s, seed %s, %s kernels, %s GEMM, guards %s\n",
         indent, report->library, report->suite, report->seed, report->device.kernels,
         report->device.gemm, report->guards ? "on" : "off");
    if (*report->device.settings)
        emit(stream, AS_TERMINAL, "%swith %s\n", indent, report->device.settings);
}

/* Pads a text only when another follows, so that no line ends in spaces. */
static void print_line(const Table *table, const char *name, const Cell *cell)
{
    Phrase text;
    snprintf(text.text, sizeof text.text, "%s", name);
    int width = table->name_width;
    for (int type = 0; type < TYPE_COLUMNS; type++) {
        if (!table->has_type[type])
            continue;
        emit(table->stream, AS_TERMINAL, "%-*s ", width, text.text);
        if (cell)
            text = tally_brief(&cell->types[type]);
        else
            snprintf(text.text, sizeof text.text, "%s", type_column_names[type]);
        width = CELL_WIDTH;
    }
    emit(table->stream, AS_TERMINAL, "%s\n", text.text);
}

void print_row(Table *table, const char *name, const Cell *cell)
{
    if (!table->has_heading) {
        fputs("\nEach number is the worst error, as a fraction of its tolerance.\n", table->stream);
        print_line(table, "operator", NULL);
        table->has_heading = true;
    }
    print_line(table, name, cell);
}

void print_case(FILE *stream, const Report *report, const CaseResult *result)
{
    Tally tally = tally_of(result, 1);
    emit(stream, AS_TERMINAL, "  %s %s%s%s\n",
         result->verdict == VERDICT_FAIL ? "FAIL" : tally_brief(&tally).text, result->id,
         *result->message ? ": " : "", result->message);
    if (report_rejects(report, result->verdict))
        emit(stream, AS_TERMINAL, "    replay: %s%s\n", report->replay, result->id);
}

static void print_operators_at_fault(FILE *stream, const Report *report, const char *indent)
{
    const char *last = "";
    int count = 0;
    for (int i = 0; i < report->case_count; i++) {
        const CaseResult *result = &report->cases[i];
        if (!report_rejects(report, result->verdict) || strcmp(result->op, last) == 0)
            continue;
        last = result->op;
        if (count++ == 0)
            emit(stream, AS_TERMINAL, "%sat fault: %s", indent, last);
        else if (count <= MAX_NAMED)
            emit(stream, AS_TERMINAL, ", %s", last);
    }
    if (count > MAX_NAMED)
        fprintf(stream, " and %d more", count - MAX_NAMED);
    if (count > 0)
        fputc('\n', stream);
}

void print_summary(FILE *stream, const Report *report, const char *indent)
{
    Tally tally = tally_of(report->cases, report->case_count);
    print_operators_at_fault(stream, report, indent);
    if (*report->problem)
        emit(stream, AS_TERMINAL, "%s%s\n", indent, report->problem);
    if (report->selected > report->case_count)
        fprintf(stream, "%s%d of %d cases were not run\n", indent,
                report->selected - report->case_count, report->selected);
    fprintf(stream, "%s%s: %s, in %.1f s\n", indent, report_passed(report) ? "PASSED" : "FAILED",
            tally_counts(&tally).text, report->seconds);
}
