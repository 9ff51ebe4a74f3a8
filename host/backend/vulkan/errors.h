#ifndef POLYOP_VULKAN_ERRORS_H
#define POLYOP_VULKAN_ERRORS_H

#include "base/error.h"

#include <volk.h>

/* Success for VK_SUCCESS; else the matching status, with the call and the result's name. */
Status vulkan_status(const char *call, VkResult result, Error *error);

#endif
