#include "onnx/read/names.h"

#include <stdlib.h>
#include <string.h>

Names names_create(Context *c, size_t capacity, const Names *outer)
{
    return (Names){SCRATCH(c, Definition, capacity), 0, outer};
}

void names_add(Names *names, const char *name, void *meaning)
{
    names->definitions[names->count++] = (Definition){name, meaning};
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Definition *)a)->name, ((const Definition *)b)->name);
}

void names_sort(Context *c, Names *names)
{
    Definition *all = names->definitions;
    qsort(all, names->count, sizeof *all, by_name);
    for (size_t i = 1; i < names->count; i++)
        REQUIRE(c, by_name(&all[i - 1], &all[i]), "\"%s\" is defined twice", all[i].name);
}

const Definition *names_find(const Names *names, const char *name)
{
    const Definition key = {name, NULL}, *found = NULL;
    for (; names && !found; names = names->outer)
        found = bsearch(&key, names->definitions, names->count, sizeof key, by_name);
    return found;
}
