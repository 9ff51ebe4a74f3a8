/* The names that a graph or a function's body defines. */
#ifndef POLYOP_ONNX_NAMES_H
#define POLYOP_ONNX_NAMES_H

#include "onnx/graph/graph.h"

typedef struct {
    const char *name;
    void *meaning;
} Definition;

typedef struct Names Names;
struct Names {
    Definition *definitions;
    size_t count;
    const Names *outer; /* or NULL */
};

/* All are added, and then sorted, before any is looked up. Sorting refuses a repeated one. */
Names names_create(Context *c, size_t capacity, const Names *outer);
void names_add(Names *names, const char *name, void *meaning);
void names_sort(Context *c, Names *names);

const Definition *names_find(const Names *names, const char *name); /* or NULL */

#endif
