/* Choosing cases from the catalog, for the polyop command and for the tests. */
#ifndef CONFORM_SELECTION_H
#define CONFORM_SELECTION_H

#include "catalog.h"

enum {
    MAX_PATTERNS = 256,
    PATTERN_BYTES = 128,
    SELECTION_ERROR_BYTES = 320
};

/* Alternatives, in which * is any text and ? any character. An empty list matches everything. */
typedef struct {
    char items[MAX_PATTERNS][PATTERN_BYTES];
    int count;
} Patterns;

/* A case is selected if it passes every field. {0} selects them all. */
typedef struct {
    Patterns operators; /* "relu", "conv*", "op_relu_forward", or else a family */
    Patterns families;
    Patterns dtypes; /* as in ids */
    Patterns ids;
    bool minimal; /* the standard's minimal set */
    Cut cut;
    int first; /* only cases numbered below this; 0: all */
} Selection;

/* In the catalog's order, so an operator's cases lie together, type by type. */
typedef struct {
    CaseKey *keys; /* the caller frees it */
    int count;
} CaseList;

/* Adds patterns separated by commas. False if one is empty or too long, or there are too many. */
bool patterns_add(Patterns *patterns, const char *text);

/* "full", "paired", "thin", "single" or "narrow". */
const char *cut_name(Cut cut);
bool cut_parse(const char *name, Cut *cut);

/* Whether the standard's minimal set has it, such as "relu_backward". */
bool operator_is_minimal(const char *name);

/* False, with the reason, if any one pattern matches nothing or no case is left. */
bool selection_list(const Selection *selection, CaseList *list, char error[SELECTION_ERROR_BYTES]);

#endif
