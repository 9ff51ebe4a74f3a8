/* Preparing a photo as for a model that was trained on ImageNet. */
#ifndef POLYOP_CLI_RUN_IMAGENET_H
#define POLYOP_CLI_RUN_IMAGENET_H

#include "host_tensor.h"
#include "photo.h"

/* Makes an input of the declared type and shape, in which -1 is what may vary. Every sample of its
 * batch is the photo. */
bool imagenet_prepare(const Photo *photo, PolyopDataType dtype, PolyopShape declared,
                      HostTensor *input, Explanation *why_not);

#endif
