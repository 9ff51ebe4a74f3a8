/* A session's options may replace the file's weights, by AddInitializer. ONNX Runtime's graphs do
 * not show that, and it drops such a value from the host if a device's node reads it. */
#ifndef POLYOP_PROVIDER_WEIGHTS_H
#define POLYOP_PROVIDER_WEIGHTS_H

#include "values.h"

/* As value_constant, with the options' value in place of the file's. Fails for a replacement that
 * only the CPU can use. */
const OrtValue *value_weight(Job *job, const OrtSessionOptions *options, const OrtValueInfo *value);

#endif
