/* Has a SPIR-V module ask for SignedZeroInfNanPreserve, without which a driver may take x * 0 for
 * 0, or x != x for false. The GLSL cannot ask: glslc gives up most of its optimiser's passes in a
 * module with that extension, which then has twice the size. The backend takes it out where it is
 * lacking. */
#ifndef SHADERGEN_SPECIAL_VALUES_H
#define SHADERGEN_SPECIAL_VALUES_H

#include "text.h"

#include <stdint.h>

Text preserve_special_values(const Text *module, uint32_t float_bits);

#endif
