/* The support table: the types in which each operator passes on each device. */
#include "emit.h"
#include "formats.h"
#include "selection.h"

/* A type that is unsupported, or was not run, is left out. */
static void write_cell(FILE *stream, const Cell *cell)
{
    bool empty = true;
    for (int type = 0; type < TYPE_COLUMNS; type++) {
        const Tally *tally = &cell->types[type];
        const char *format = tally_failures(tally)                ? " ~~%s~~"
                             : tally->counts[VERDICT_UNSUPPORTED] ? " (%s)"
                                                                  : " %s";
        if (tally_failures(tally) || tally->counts[VERDICT_PASS]) {
            fprintf(stream, format, type_column_names[type]);
            empty = false;
        }
    }
    fputs(empty ? " - |" : " |", stream);
}

static void write_devices(FILE *stream, const Matrix *matrix)
{
    fputs("| | device | kind | driver | settings | suite | cases |\n"
          "|---|---|---|---|---|---|---|\n",
          stream);
    for (int i = 0; i < matrix->report_count; i++) {
        const Report *report = &matrix->reports[i];
        Tally tally = tally_of(report->cases, report->case_count);
        emit(stream, AS_MARKDOWN, "| %d | %s | %s | %s | %s | %s | %s%s%s |\n", i + 1,
             report->device.name, report->device.kind, report->device.driver,
             report->device.settings, report->suite, tally_counts(&tally).text,
             *report->problem ? "; " : "", report->problem);
    }
}

void write_markdown(FILE *stream, const Matrix *matrix)
{
    fputs("# Support\n\n"
          "Written by `polyop compare --markdown`. A cell has the types in which every case that\n"
          "was run passed. A type is in brackets if some cases are unsupported, and struck out if\n"
          "one failed. Operators in bold are in the standard's minimal set.\n\n",
          stream);
    write_devices(stream, matrix);
    fputs("\n| family | operator |", stream);
    for (int i = 0; i < matrix->report_count; i++)
        emit(stream, AS_MARKDOWN, " %d, %s |", i + 1, matrix->reports[i].device.selector);
    fputs("\n|---|---|", stream);
    for (int i = 0; i < matrix->report_count; i++)
        fputs("---|", stream);
    for (int i = 0; i < matrix->row_count; i++) {
        const MatrixRow *row = &matrix->rows[i];
        emit(stream, AS_MARKDOWN,
             operator_is_minimal(row->op) ? "\n| %s | **%s** |" : "\n| %s | %s |",
             matrix_starts_family(matrix, i) ? row->family : "", row->op);
        for (int report = 0; report < matrix->report_count; report++)
            write_cell(stream, &row->cells[report]);
    }
    fputc('\n', stream);
}
