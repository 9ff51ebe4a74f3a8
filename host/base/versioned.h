/* Structs that begin with struct_size may be older, and shorter, than ours, or newer and longer.
 * Reading fills what is missing with zeros and refuses fields that we do not know. */
#ifndef POLYOP_BASE_VERSIONED_H
#define POLYOP_BASE_VERSIONED_H

#include "base/error.h"

Status versioned_read(const char *name, const void *theirs, void *ours, size_t size, Error *error);
Status versioned_write(const char *name, void *theirs, const void *ours, size_t size, Error *error);

#endif
