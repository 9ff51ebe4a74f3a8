/* What libpolyop offers the libraries and the command that are built with it, and nobody else. Each
 * has a table of its own, which may change in any release, and so is handed only to the same
 * version; any other gets NULL. Failures leave their message in polyop_last_error, under the given
 * function's name. */
#ifndef POLYOP_PRIVATE_INTERFACE_H
#define POLYOP_PRIVATE_INTERFACE_H

#include "base/error.h"

#include <polyop/types.h>

#define PRIVATE_INTERFACE_VERSION                                                                  \
    (POLYOP_VERSION_MAJOR * 1000000 + POLYOP_VERSION_MINOR * 1000 + POLYOP_VERSION_PATCH)

#endif
