/* The text at the start of a .npy file: a Python dictionary that describes the array. */
#ifndef POLYOP_CLI_RUN_NPY_HEADER_H
#define POLYOP_CLI_RUN_NPY_HEADER_H

#include "explanation.h"

#include <polyop/types.h>

typedef struct {
    PolyopDataType dtype; /* never bfloat16, which NumPy lacks */
    PolyopShape shape;
    bool other_byte_order; /* than this machine's */
    bool fortran_order;
} NpyHeader;

/* The array that it describes is within a tensor's limits. */
bool npy_header_parse(const char *text, NpyHeader *header, Explanation *why_not);

typedef struct {
    char text[256];
} NpyHeaderText;

/* For an array in C order and this machine's byte order. */
NpyHeaderText npy_header_text(PolyopDataType dtype, PolyopShape shape);

#endif
