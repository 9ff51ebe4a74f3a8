/* Data that is worked out from a tensor's contents, such as a packed filter, and kept with it.
 *
 * It is kept only from the second time that it is asked for, so weights that change at every step
 * cost no memory. By then a model has asked for all of its own, and a large one, which would
 * double in size, keeps only the smallest pieces and those of polyop_tensor_allow_packing. It goes
 * when the tensor is written or released, or when memory runs short. A block's derived_at tells
 * which version of the tensor it was filled from. The device's lock guards it.
 */
#ifndef POLYOP_CORE_EXEC_DERIVED_H
#define POLYOP_CORE_EXEC_DERIVED_H

#include "core/exec/call.h"

/* Memory for what `key` stands for, derived from all of `source`. Unless *is_filled, the caller
 * fills it. It lasts as scratch memory does, and is just that unless source is one of the call's
 * first inputs. */
Span call_derived(Call *call, Span source, uint64_t key, DataType dtype, int64_t count,
                  bool *is_filled);

/* For a caller that can do without: whether call_derived, given the same, would keep the data or
 * has it already. This counts as asking for it. */
bool call_would_keep(Call *call, Span source, uint64_t key, DataType dtype, int64_t count);

/* Whether source is an input that polyop_tensor_allow_packing was given. */
bool call_allows_packing(const Call *call, Span source);

/* For building keys. */
static inline uint64_t key_with(uint64_t key, int64_t value)
{
    key = (key ^ (uint64_t)value) * 0x9e3779b97f4a7c15u;
    return key ^ key >> 29;
}

/* For replays. The first asks for the data, and gives a reference to the block that is kept for it,
 * or NULL if none is; that is no failure. The second tells whether the caller must fill the block.
 */
Block *derived_take(PolyopDevice *device, Storage *source, uint64_t key, uint64_t bytes,
                    Error *error);
bool derived_renew(Block *block, const Storage *source);

void derived_drop(PolyopDevice *device, Storage *storage);

#endif
