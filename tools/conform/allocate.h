/* Host memory for the tools. Running out of it ends the program. */
#ifndef CONFORM_ALLOCATE_H
#define CONFORM_ALLOCATE_H

#include <stddef.h>
#include <stdint.h>

/* All zeros. */
void *must_allocate(int64_t count, size_t size);
void *must_resize(void *memory, int64_t count, size_t size);

#endif
