#include "matrix.h"

#include "allocate.h"

#include <stdlib.h>
#include <string.h>

void cell_add(Cell *cell, const CaseResult *result)
{
    tally_add(&cell->types[result->type_column], result);
    tally_add(&cell->all, result);
}

static MatrixRow *row_for(Matrix *matrix, const CaseResult *result)
{
    int place = matrix->row_count;
    for (int i = 0; i < matrix->row_count; i++) {
        if (strcmp(matrix->rows[i].op, result->op) == 0)
            return &matrix->rows[i];
        if (strcmp(matrix->rows[i].family, result->family) == 0)
            place = i + 1;
    }
    matrix->rows = must_resize(matrix->rows, matrix->row_count + 1, sizeof *matrix->rows);
    MatrixRow *row = &matrix->rows[place];
    memmove(row + 1, row, (size_t)(matrix->row_count++ - place) * sizeof *row);
    *row = (MatrixRow){result->family, result->op,
                       must_allocate(matrix->report_count, sizeof *row->cells)};
    return row;
}

Matrix matrix_of(const Report *reports, int report_count)
{
    Matrix matrix = {.reports = reports, .report_count = report_count};
    MatrixRow *row = NULL;
    for (int report = 0; report < report_count; report++) {
        for (int i = 0; i < reports[report].case_count; i++) {
            const CaseResult *result = &reports[report].cases[i];
            if (!row || strcmp(row->op, result->op) != 0)
                row = row_for(&matrix, result);
            cell_add(&row->cells[report], result);
        }
    }
    return matrix;
}

void matrix_free(Matrix *matrix)
{
    for (int i = 0; i < matrix->row_count; i++)
        free(matrix->rows[i].cells);
    free(matrix->rows);
}

bool matrix_starts_family(const Matrix *matrix, int row)
{
    return row == 0 || strcmp(matrix->rows[row].family, matrix->rows[row - 1].family) != 0;
}

bool matrix_row_has_problem(const Matrix *matrix, int row)
{
    for (int report = 0; report < matrix->report_count; report++)
        if (report_rejects(&matrix->reports[report],
                           tally_verdict(&matrix->rows[row].cells[report].all)))
            return true;
    return false;
}

static bool same_cases(const Report *a, const Report *b)
{
    bool same = a->case_count == b->case_count;
    for (int i = 0; same && i < a->case_count; i++)
        same = strcmp(a->cases[i].id, b->cases[i].id) == 0;
    return same;
}

const char *matrix_caveat(const Matrix *matrix)
{
    const Report *first = matrix->reports;
    for (const Report *other = first + 1; other < first + matrix->report_count; other++) {
        if (strcmp(other->suite, first->suite) != 0)
            return "The reports are from different versions of the suite.";
        if (strcmp(other->seed, first->seed) != 0)
            return "The reports have different seeds, and so different operands.";
        if (!same_cases(first, other))
            return "The reports do not hold the same cases.";
    }
    return NULL;
}
