/* One page that fetches nothing and has no script. */
#include "emit.h"
#include "formats.h"

enum {
    MAX_LISTED = 200 /* failures of a device */
};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>polyop conformance</title>\n<style>\n"
    ":root { color-scheme: light dark; --page: #fff; --ink: #1c2430; --dim: #5d6877;\n"
    "  --line: #d9dee5; --band: #f3f5f8; --good: #e1f3e6; --bad: #c62828; --warn: #fdf0cd }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #14181e; --ink: #e3e8ef;\n"
    "  --dim: #9aa5b4; --line: #323a46; --band: #1d232c; --good: #173524; --warn: #4a3b12 } }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto;\n"
    "  padding: 0 1rem; background: var(--page); color: var(--ink) }\n"
    "h2 { margin: 2.2rem 0 .3rem } h3 { margin: 0 0 .4rem; font-size: 1rem }\n"
    "p, dt, figcaption { color: var(--dim) } code { font-size: 13px }\n"
    ".grid { display: grid; gap: 1rem;\n"
    "  grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)) }\n"
    ".d0 { --own: #2a6fdb } .d1 { --own: #e08a00 } .d2 { --own: #0e9f8a }\n"
    ".d3 { --own: #b0519f } .d4 { --own: #7d8590 } .d5 { --own: #7a9a01 }\n"
    ".key { background: var(--own); color: #fff; border-radius: .3em; padding: 0 .45em }\n"
    ".card { border: 1px solid var(--line); border-radius: .5rem; padding: 1rem;\n"
    "  overflow-wrap: anywhere }\n"
    ".card p { padding: .3rem .6rem; border-radius: .3rem; margin: 0 0 .6rem }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 .8rem; margin: 0;\n"
    "  font-size: 13px } dd { margin: 0 }\n"
    ".pass { background: var(--good); color: var(--ink) }\n"
    ".unsupported { background: var(--warn); color: var(--ink) }\n"
    ".fail, .crash, .timeout { background: var(--bad); color: #fff; font-weight: 600 }\n"
    "table { border-collapse: separate; border-spacing: 1px; font-size: 13px; min-width: 60%;\n"
    "  font-variant-numeric: tabular-nums }\n"
    "thead { position: sticky; top: 0; background: var(--page) }\n"
    "th, td { padding: .1rem .5rem; text-align: center } td { white-space: nowrap }\n"
    "tbody th { text-align: left; font-weight: 400 }\n"
    ".family th { background: var(--band); font-weight: 600 }\n"
    ".edge { border-left: 8px solid var(--page) }\n"
    "#problems:checked ~ table .fine { display: none }\n"
    "details { margin: .5rem 0 } summary { cursor: pointer }\n"
    "li { margin: .5rem 0; overflow-wrap: anywhere } li span { padding: 0 .4em }\n"
    "li code { display: block; background: var(--band); padding: .2rem .5rem; user-select: all }\n"
    "figure { margin: 0 } svg { width: 100%; max-width: 40rem; font-size: 11px }\n"
    "svg text { fill: var(--dim) } svg line { stroke: var(--line) } .band { fill: var(--band) }\n"
    "svg .limit { stroke: var(--bad); stroke-dasharray: 4 3 }\n"
    "circle { fill: var(--own); fill-opacity: .6 }\n"
    "circle.over { stroke: var(--bad); stroke-width: 2; fill-opacity: 1 }\n"
    "polyline { fill: none; stroke: var(--own); stroke-width: 2; stroke-opacity: .8 }\n"
    ".plots { grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)) }\n"
    "</style>\n<h1>polyop conformance</h1>\n";

static void write_name(FILE *stream, const Matrix *matrix, int report)
{
    emit(stream, AS_XML, "<span class=\"key d%d\">%d</span> <bdi>%s</bdi>", report % DEVICE_COLOURS,
         report + 1, matrix->reports[report].device.name);
}

static void write_card(FILE *stream, const Matrix *matrix, int number)
{
    const Report *report = &matrix->reports[number];
    Tally tally = tally_of(report->cases, report->case_count);
    fputs("<section class=\"card\"><h3>", stream);
    write_name(stream, matrix, number);
    emit(stream, AS_XML, "</h3>\n<p class=\"%s\">%s%s%s</p>\n",
         report_passed(report) ? "pass" : "fail", tally_counts(&tally).text,
         *report->problem ? "; " : "", report->problem);
    emit(stream, AS_XML,
         "<dl><dt>device<dd>%s, %s<dt>driver<dd>%s<dt>kernels<dd>%s shape, %s GEMM, guards %s\n",
         report->device.selector, report->device.kind, report->device.driver,
         report->device.kernels, report->device.gemm, report->guards ? "on" : "off");
    if (*report->device.settings)
        emit(stream, AS_XML, "<dt>settings<dd>%s\n", report->device.settings);
    emit(stream, AS_XML,
         "<dt>version<dd>library %s, suite %s<dt>run<dd>%s, %.0f s, seed %s%s</dl></section>\n",
         report->library, report->suite, report->started, report->seconds, report->seed,
         report->strict ? ", strict" : "");
}

static void write_failures(FILE *stream, const Matrix *matrix, int number, int count)
{
    const Report *report = &matrix->reports[number];
    fputs(count <= 10 ? "<details open><summary>" : "<details><summary>", stream);
    write_name(stream, matrix, number);
    fprintf(stream, ": %d</summary><ul>\n", count);
    for (int i = 0, listed = 0; i < report->case_count && listed < MAX_LISTED; i++) {
        const CaseResult *result = &report->cases[i];
        if (!report_rejects(report, result->verdict))
            continue;
        const char *verdict = verdict_names[result->verdict];
        emit(stream, AS_XML, "<li><span class=\"%s\">%s</span> <b>%s</b>: %s<code>%s%s</code>\n",
             verdict, verdict, result->id, result->message, report->replay, result->id);
        listed++;
    }
    if (count > MAX_LISTED)
        fprintf(stream, "<li>and %d more, which the JSON report has\n", count - MAX_LISTED);
    fputs("</ul></details>\n", stream);
}

static void write_all_failures(FILE *stream, const Matrix *matrix)
{
    const char *heading = "<h2>Failures</h2>\n";
    for (int number = 0; number < matrix->report_count; number++) {
        const Report *report = &matrix->reports[number];
        int count = 0;
        for (int i = 0; i < report->case_count; i++)
            count += report_rejects(report, report->cases[i].verdict);
        if (count > 0) {
            fputs(heading, stream);
            heading = "";
            write_failures(stream, matrix, number, count);
        }
    }
}

static void write_tally(FILE *stream, const Tally *tally, const char *edge)
{
    Verdict verdict = tally_verdict(tally);
    if (tally_total(tally) == 0) {
        emit(stream, AS_XML, "<td class=\"%s\">", edge);
        return;
    }
    emit(stream, AS_XML, "<td class=\"%s %s\" title=\"%s\">", verdict_names[verdict], edge,
         tally_counts(tally).text);
    if (verdict == VERDICT_PASS)
        fprintf(stream, "%.2f", tally->worst);
    else
        emit(stream, AS_XML, "%s", tally_brief(tally).text);
}

static bool family_has_problem(const Matrix *matrix, int row)
{
    bool found = matrix_row_has_problem(matrix, row);
    while (!found && ++row < matrix->row_count && !matrix_starts_family(matrix, row))
        found = matrix_row_has_problem(matrix, row);
    return found;
}

static void write_matrix(FILE *stream, const Matrix *matrix)
{
    fputs("<h2>Operators</h2>\n<p>A number alone is a pass: the worst error, as a fraction of its "
          "tolerance.</p>\n<input type=\"checkbox\" id=\"problems\"> <label for=\"problems\">only "
          "operators that fail</label>\n<table><thead><tr><td>",
          stream);
    for (int report = 0; report < matrix->report_count; report++) {
        fprintf(stream, "<th class=\"edge\" colspan=\"%d\">", TYPE_COLUMNS);
        write_name(stream, matrix, report);
    }
    fputs("\n<tr><td>", stream);
    for (int column = 0; column < matrix->report_count * TYPE_COLUMNS; column++)
        fprintf(stream, column % TYPE_COLUMNS ? "<th>%s" : "<th class=\"edge\">%s",
                type_column_names[column % TYPE_COLUMNS]);
    fputs("\n<tbody>\n", stream);
    for (int i = 0; i < matrix->row_count; i++) {
        const MatrixRow *row = &matrix->rows[i];
        if (matrix_starts_family(matrix, i))
            emit(stream, AS_XML, "<tr class=\"family%s\"><th colspan=\"%d\">%s\n",
                 family_has_problem(matrix, i) ? "" : " fine",
                 1 + matrix->report_count * TYPE_COLUMNS, row->family);
        emit(stream, AS_XML, "<tr class=\"%s\"><th>%s",
             matrix_row_has_problem(matrix, i) ? "problem" : "fine", row->op);
        for (int report = 0; report < matrix->report_count; report++)
            for (int type = 0; type < TYPE_COLUMNS; type++)
                write_tally(stream, &row->cells[report].types[type], type ? "" : "edge");
        fputc('\n', stream);
    }
    fputs("</table>\n", stream);
}

void write_html(FILE *stream, const Matrix *matrix)
{
    fputs(head, stream);
    const char *caveat = matrix_caveat(matrix);
    emit(stream, AS_XML,
         "<p>Each operator's results on the device, against a float64 reference. <b>%s</b></p>\n"
         "<div class=\"grid\">\n",
         caveat ? caveat : "");
    for (int report = 0; report < matrix->report_count; report++)
        write_card(stream, matrix, report);
    fputs("</div>\n", stream);
    write_all_failures(stream, matrix);
    write_error_plots(stream, matrix);
    write_matrix(stream, matrix);
    fputs("</html>\n", stream);
}
