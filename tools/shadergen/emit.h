/* The three things made from a template: GLSL, OpenCL C and the host's launch table. */
#ifndef SHADERGEN_EMIT_H
#define SHADERGEN_EMIT_H

#include "template.h"

#define GLSL_PRELUDE "shaders/prelude.glsl"
#define OPENCL_PRELUDE "cl_kernels/prelude.cl"

/* A SPIR-V module says which features it needs, so 16-bit stores take a module of their own. */
typedef struct {
    int type;
    bool storage16;
} Variant;

bool variant_is_needed(const Kernel *kernel, Variant variant);

/* The first lines of the next. */
Text emit_glsl_requirements(const Kernel *kernel, Variant variant);
Text emit_glsl(const Kernel *kernel, Variant variant, const char *prelude);

/* One text for all types. */
Text emit_opencl(const Kernel *kernel, const char *prelude);

typedef struct {
    Text opencl;                      /* empty where not needed */
    Text spirv[KERNEL_TYPE_COUNT][2]; /* by type and storage16; empty where not needed */
} KernelCode;

Text emit_host_header(const Template *template, const char *stem);

Text emit_host_table(const Template *template, const char *stem, const KernelCode *code);

/* The enums and defines alone, which need no other header. */
Text emit_host_names(const Template *template);

#endif
