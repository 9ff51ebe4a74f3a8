/* What a device may do, as both backends report and enforce it. */
#ifndef POLYOP_BACKEND_LIMITS_H
#define POLYOP_BACKEND_LIMITS_H

#include "backend/backend.h"

/* Takes away what the PolyopRestriction bits rule out. Backends choose their paths by the result.
 */
void limits_restrict(BackendInfo *info, uint32_t restrictions);

Status limits_check_buffer(const BackendInfo *info, size_t bytes, Error *error);
/* Whether the range, rounded up to whole steps, is inside a buffer of this size. */
Status limits_check_foreign(const ForeignBuffer *foreign, uint64_t buffer_bytes, int step,
                            Error *error);
Status limits_check_group(const KernelSpec *spec, size_t max_group_size, Error *error);

#endif
