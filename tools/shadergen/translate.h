/* The few rewrites that let one text be both GLSL and OpenCL C. */
#ifndef SHADERGEN_TRANSLATE_H
#define SHADERGEN_TRANSLATE_H

#include "text.h"

typedef enum {
    LANGUAGE_GLSL_FLOAT,
    LANGUAGE_GLSL_DOUBLE,
    LANGUAGE_OPENCL
} Language;

/* Appends code to out, line for line. A floating literal without a suffix becomes a `real`.
 * In OpenCL C, where only the entry point sees the buffers and parameters, every function is
 * passed them as a first argument, and a struct's name becomes a type. */
void translate(Text *out, const char *code, Language language);

#endif
