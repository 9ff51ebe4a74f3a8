/* What the depthwise kernels for a CPU share. */
@include conv/depthwise.inc
/* A tile is a band of the result's rows, cut into pieces if they are long. */
@param Divisor pieces, uint result_size[2], uint tile_size[2]

/* These take any element's address, and a constant offset folds into the instruction. */
#ifdef __clang__
#define load_vector_at(NAME, base, offset) NAME##_load_pack(ADDRESS(NAME, ELEMENT(NAME, base), offset))
#define store_vector_at(NAME, base, offset, value) NAME##_store_strided(ELEMENT(NAME, base), offset, 1u, LANES, value)
#define to_offset(at) ((size_t)(at))
#define own_vector_at(array, base, offset) (*(double_or_float_pack *)((array) + (base) + (offset)))
#define set_own_vector(array, at, value) own_vector_at(array, at, 0) = (value)
#define own_lane(vector, index) (vector)[index]
#else
#define own_lane lane
#define load_vector_at(NAME, base, offset) loadv(NAME, (base) + (offset), LANES)
#define store_vector_at(NAME, base, offset, value) storev(NAME, (base) + (offset), LANES, value)
#define to_offset(at) (at)
#define own_vector_at(array, base, offset) vector_from(array, (base) + (offset))
#define set_own_vector(array, at, value) for (uint l = 0u; l < LANES; l++) array[(at) + l] = lane(value, l)
#endif
