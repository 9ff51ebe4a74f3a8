/* A CPU's tiles are `tallest` rows high or one less, the tall ones first. Together they fit all but
 * the smallest counts exactly, and either keeps the multipliers busy. */
uint tile_height(uint rows_left, uint tallest)
{
    uint tiles = (rows_left + tallest - 1u) / tallest;
    return GLSL == 0 && rows_left <= tiles * (tallest - 1u) ? tallest - 1u : tallest;
}

/* For a tile's loop, where fewer instructions matter most on a core that is shared. */
#if GLSL
#define ALONG_K NO_UNROLL
#else
#define ALONG_K _Pragma("unroll 4")
#endif
