/* Reports side by side: a row for each operator that any of them has. */
#ifndef POLYOP_CLI_MATRIX_H
#define POLYOP_CLI_MATRIX_H

#include "report.h"

typedef struct {
    Tally types[TYPE_COLUMNS], all;
} Cell;

typedef struct {
    const char *family, *op;
    Cell *cells; /* one for each report */
} MatrixRow;

typedef struct {
    const Report *reports;
    int report_count;
    MatrixRow *rows; /* a family's lie together */
    int row_count;
} Matrix;

/* The reports must outlive it. */
Matrix matrix_of(const Report *reports, int report_count);
void matrix_free(Matrix *matrix);

void cell_add(Cell *cell, const CaseResult *result);

bool matrix_starts_family(const Matrix *matrix, int row);
/* Whether a case of the row counts against one of the runs. */
bool matrix_row_has_problem(const Matrix *matrix, int row);

/* Why the reports' results are not of the same cases, or NULL. */
const char *matrix_caveat(const Matrix *matrix);

#endif
