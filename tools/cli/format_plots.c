/* The page's plots, in SVG: for each floating type, errors as fractions of their tolerance. */
#include "emit.h"
#include "formats.h"

/* The axis is logarithmic between two places of its own, for no error and for a huge one. */
enum {
    LOWEST_POWER = -3,
    HIGHEST_POWER = 1,
    DECADE = 80,
    EXACT_X = 124,
    LOWEST_X = EXACT_X + 44,
    HIGHEST_X = LOWEST_X + (HIGHEST_POWER - LOWEST_POWER) * DECADE,
    BEYOND_X = HIGHEST_X + 40,
    WIDTH = BEYOND_X + 20,
    TOP = 20,
    CURVE_HEIGHT = 72,
    GAP = 14
};

static double x_of(double error)
{
    if (error == 0)
        return EXACT_X;
    double power = fmax(log10(error), LOWEST_POWER);
    return power > HIGHEST_POWER ? BEYOND_X : LOWEST_X + (power - LOWEST_POWER) * DECADE;
}

/* A case that crashed, or whose call failed, has no error to show. */
static bool was_measured(const CaseResult *result, int type)
{
    return result->type_column == type && (result->verdict == VERDICT_PASS || result->worst > 1);
}

static bool has_points(const Tally *tally)
{
    return tally->counts[VERDICT_PASS] > 0 || tally->worst > 1;
}

static void write_label(FILE *stream, double y, const char *text)
{
    emit(stream, AS_XML, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n", EXACT_X - 14,
         y + 4, text);
}

static void write_axis(FILE *stream, int bottom)
{
    static const struct {
        double error;
        const char *label;
    } ticks[] = {{0, "exact"},      {1e-3, "&#8804; 0.001"}, {1e-2, "0.01"},
                 {0.1, "0.1"},      {1, "tolerance"},        {10, "10"},
                 {INFINITY, "more"}};
    for (int i = 0; i < LENGTH(ticks); i++) {
        double x = x_of(ticks[i].error);
        fprintf(stream,
                "<line x1=\"%.0f\" x2=\"%.0f\" y1=\"%d\" y2=\"%d\"%s/>"
                "<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                x, x, TOP - 4, bottom, ticks[i].error == 1 ? " class=\"limit\"" : "", x, TOP - 9,
                ticks[i].label);
    }
}

/* The share of a device's cases whose error is at most x. */
static void write_curve(FILE *stream, const Matrix *matrix, int number, int type)
{
    const Report *report = &matrix->reports[number];
    int at_x[BEYOND_X + 1] = {0}, total = 0;
    for (int i = 0; i < report->case_count; i++) {
        if (was_measured(&report->cases[i], type)) {
            at_x[(int)ceil(x_of(report->cases[i].worst))]++;
            total++;
        }
    }
    if (total == 0)
        return;
    fprintf(stream, "<polyline class=\"d%d\" points=\"", number % DEVICE_COLOURS);
    for (int x = EXACT_X, sum = 0; x <= BEYOND_X; sum += at_x[x++])
        for (int step = 0; step < 2 && (at_x[x] || x == BEYOND_X); step++)
            fprintf(stream, "%d,%.1f ", x,
                    TOP + CURVE_HEIGHT * (1 - (double)(sum + step * at_x[x]) / total));
    fputs("\"/>\n", stream);
}

static void write_dots(FILE *stream, const Matrix *matrix, const MatrixRow *row, int type,
                       double top, int height)
{
    for (int report = 0; report < matrix->report_count; report++) {
        const Tally *tally = &row->cells[report].types[type];
        if (has_points(tally))
            emit(stream, AS_XML,
                 "<circle class=\"d%d%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"3\">"
                 "<title>%s on %d: %.3g</title></circle>\n",
                 report % DEVICE_COLOURS, tally->worst > 1 ? " over" : "", x_of(tally->worst),
                 top + height * (report + 1.0) / (matrix->report_count + 1), row->op, report + 1,
                 tally->worst);
    }
}

static void write_plot(FILE *stream, const Matrix *matrix, int type)
{
    int band = 11 + 4 * matrix->report_count, first_band = TOP + CURVE_HEIGHT + GAP, families = 0;
    for (int i = 0; i < matrix->row_count; i++)
        families += matrix_starts_family(matrix, i);
    int bottom = first_band + families * band;
    fprintf(stream,
            "<figure><h3>%s</h3><svg viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"errors in %s\">\n",
            type_column_names[type], WIDTH, bottom + 2, type_column_names[type]);
    for (int family = 0; family < families; family += 2)
        fprintf(stream, "<rect class=\"band\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n",
                first_band + family * band, WIDTH, band);
    write_axis(stream, bottom);
    static const char *const shares[] = {"all cases", "half", "none"};
    for (int i = 0; i < LENGTH(shares); i++) {
        int y = TOP + i * CURVE_HEIGHT / 2;
        fprintf(stream, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", EXACT_X, BEYOND_X, y, y);
        write_label(stream, y, shares[i]);
    }
    for (int report = 0; report < matrix->report_count; report++)
        write_curve(stream, matrix, report, type);
    for (int i = 0, top = first_band - band; i < matrix->row_count; i++) {
        if (matrix_starts_family(matrix, i)) {
            top += band;
            write_label(stream, top + band / 2.0, matrix->rows[i].family);
        }
        write_dots(stream, matrix, &matrix->rows[i], type, top, band);
    }
    fputs("</svg></figure>\n", stream);
}

void write_error_plots(FILE *stream, const Matrix *matrix)
{
    fputs("<h2>Errors</h2>\n<p>As fractions of the tolerance. A curve is the share of a device's "
          "cases with at most that error; a dot is an operator's worst. A correctly rounded result "
          "counts as exact.</p>\n<div class=\"grid plots\">\n",
          stream);
    for (int type = 0; type < FLOATING_COLUMNS; type++) {
        bool wanted = false;
        for (int i = 0; i < matrix->row_count; i++)
            for (int report = 0; report < matrix->report_count; report++)
                wanted |= has_points(&matrix->rows[i].cells[report].types[type]);
        if (wanted)
            write_plot(stream, matrix, type);
    }
    fputs("</div>\n", stream);
}
