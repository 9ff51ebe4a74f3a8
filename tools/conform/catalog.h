/* Listing cases and running them. */
#ifndef CONFORM_CATALOG_H
#define CONFORM_CATALOG_H

#include "case.h"

/* Ends with NULL. */
extern const Family *const catalog_families[];

/* From CUT_THIN on, each case of each operator runs once, in one type and one layout. */
typedef enum {
    CUT_FULL,
    CUT_PAIRED, /* float32, and each of the other floating types in turn */
    CUT_THIN,   /* float32, and every fourth case in one other floating type */
    CUT_SINGLE, /* float32 */
    CUT_NARROW  /* float16, and the cases in 8- and 16-bit integers */
} Cut;

typedef struct {
    const Family *family; /* only in a key from a selection */
    const Operator *op;
    PolyopDataType dtype;
    PolyopLayout layout;
    int index;
    char id[96]; /* such as "conv2d_backward_data/f16/last/7" */
} CaseKey;

CaseKey catalog_key(const Operator *op, PolyopDataType dtype, PolyopLayout layout, int index);

/* Steps through an operator's cases: for (int at = 0; catalog_next(op, cut, &at, &key);) */
bool catalog_next(const Operator *op, Cut cut, int *position, CaseKey *key);

/* polyop's version and a hash of the operators and their numbers of cases: "0.1.0+89abcdef". */
typedef struct {
    char text[48];
} CatalogVersion;
CatalogVersion catalog_version(void);

/* The id and the seed alone decide the operands. A case that checks nothing fails, and so does one
 * that leaves device memory in use. A gradient check takes a NULL device, and does not use it. */
Outcome catalog_run(const CaseKey *key, uint64_t seed, PolyopDevice *device);

#endif
