/* Writing code as host/core/device/packed_code.h describes it. Each adds an array of that name to
 * `out`, and gives the initializer of each PackedCode. */
#ifndef SHADERGEN_PACK_H
#define SHADERGEN_PACK_H

#include "text.h"

const char *pack_source(Text *out, const char *name, const char *source);
void pack_modules(Text *out, const char *name, const Text *modules, int count,
                  const char **initializers);

#endif
