/* Fits a kernel's SPIR-V to its constants and to a device.
 *
 * A module that declares a feature is invalid on a device without it, even if a constant keeps the
 * code from running. Taking it out here spares building and shipping each module several times.
 * Constants are folded here too, as MoltenVK before 1.4 cannot size a shared array by one. */
#ifndef POLYOP_VULKAN_ADAPT_MODULE_H
#define POLYOP_VULKAN_ADAPT_MODULE_H

#include "backend/backend.h"

typedef struct {
    bool shuffles; /* without them, each becomes a copy of its operand */
    bool preserves_float32, preserves_float64; /* SignedZeroInfNanPreserve */
    bool dot_products;                         /* as with shuffles */
} ModuleFeatures;

/* *features goes in as what the device has, and comes out as what the module uses of that. */
Status adapt_module(const KernelSpec *spec, ModuleFeatures *features, Blob *adapted, Error *error);

#endif
