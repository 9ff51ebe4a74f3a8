#if GLSL
#define MAX_LANES 4
#else
#define MAX_LANES LANE_COUNT
#endif

/* Transposes LANES vectors: each round rotates the bits of an element's index by one. */
#define TRANSPOSE(square) \
    UNROLL for (uint width = LANES; width > 1u; width /= 2u) { \
        realv turned[MAX_LANES]; \
        UNROLL for (uint i = 0u; i < LANES / 2u; i++) { \
            turned[i] = even_lanes(square[2u * i], square[2u * i + 1u]); \
            turned[i + LANES / 2u] = odd_lanes(square[2u * i], square[2u * i + 1u]); \
        } \
        UNROLL for (uint i = 0u; i < LANES; i++) \
            square[i] = turned[i]; \
    }
