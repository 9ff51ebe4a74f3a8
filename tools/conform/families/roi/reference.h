#ifndef CONFORM_ROI_REFERENCE_H
#define CONFORM_ROI_REFERENCE_H

#include "array.h"

#include <polyop/vision.h>

Array *reference_roi_align(const Array *input, const Array *boxes, const Array *images,
                           const PolyopRoiOptions *options);

#endif
