#ifndef CONFORM_ATTENTION_REFERENCE_H
#define CONFORM_ATTENTION_REFERENCE_H

#include "array.h"

#include <polyop/attention.h>

/* mask may be NULL. */
Array *reference_attention(const Array *query, const Array *key, const Array *value,
                           const Array *mask, const PolyopAttentionOptions *options);

#endif
