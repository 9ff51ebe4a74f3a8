#ifndef CONFORM_RESIZE_REFERENCE_H
#define CONFORM_RESIZE_REFERENCE_H

#include "array.h"

#include <polyop/vision.h>

/* Along one axis, by the scale above / below. Both are whole, so that ties are exact. */
Array *reference_resize(const Array *x, int axis, int64_t above, int64_t below,
                        const PolyopResizeOptions *options);

#endif
