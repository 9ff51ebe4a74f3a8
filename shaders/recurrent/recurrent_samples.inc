/* Samples do not depend on each other. So where a CPU has several for each core, an item takes a
 * group of them through many steps, products and all, and the cores never wait for each other.
 * `weights` is then packed as a GEMM's b is, in panels of PANEL_VECTORS, which is 0 on other devices.
 *
 * The kernel says what is multiplied: factor_at(row_start, k), and where it goes: RESULT_SO_FAR and
 * STORE_RESULT. */
@include lib/row_tiles.inc
@define MAX_GROUP 48
@constant PANEL_VECTORS
@param Divisor groups /* of a direction's samples */
@param uint step_count /* 0 if an item is just one vector of units, in one step */

#define TAKES_SAMPLES (PANEL_VECTORS != 0u && args.step_count != 0u)
#define STEP_COUNT (TAKES_SAMPLES ? args.step_count : 1u)
#define TILE_ROWS 6u
#define PANEL_WIDTH (PANEL_VECTORS * LANES)
#define SLAB_DEPTH (16384u / TYPE_BYTES(REAL_TYPE) / PANEL_WIDTH)

struct Group {
    uint direction, first_row, end_row;
    uint first_units, end_units; /* for units_of */
};

Group group_of(uint item)
{
    Group group;
    group.direction = divide(item, args.groups);
    uint place = item - group.direction * args.groups.value, size = divide(args.batch.value, args.groups);
    uint larger_groups = args.batch.value - size * args.groups.value;
    group.first_row = group.direction * args.batch.value + place * size + min(place, larger_groups);
    group.end_row = group.first_row + size + to_uint(place < larger_groups);
    group.first_units = TAKES_SAMPLES ? group.first_row * args.vectors.value : item;
    group.end_units = TAKES_SAMPLES ? group.end_row * args.vectors.value : item + 1u;
    return group;
}

#define MULTIPLY(height) \
    ALONG_K for (size_t k = 0u; k < depth; k++) { \
        realv columns[PANEL_VECTORS]; \
        UNROLL for (uint v = 0u; v < PANEL_VECTORS; v++) \
            columns[v] = load_pack_at(weights, first_pack, k * PANEL_VECTORS + v); \
        UNROLL for (uint r = 0u; r < (height); r++) { \
            realv element = splat(factor_at(starts[row + r], slab + k)); \
            UNROLL for (uint v = 0u; v < PANEL_VECTORS; v++) \
                sums[r * PANEL_VECTORS + v] += element * columns[v]; \
        } \
    }

/* The group's rows of the factor, args.depth long, times the weights, which are `length` wide. */
void multiply(Group group, uint factor_pitch, uint length, uint result_pitch)
{
#if !GLSL
#if PANEL_VECTORS
    uint rows = group.end_row - group.first_row, starts[MAX_GROUP + TILE_ROWS];
    NO_UNROLL for (uint row = 0u; row < rows + TILE_ROWS; row++)
        starts[row] = (group.first_row + min(row, rows - 1u)) * factor_pitch;
    NO_UNROLL for (uint column = 0u; column < length; column += PANEL_WIDTH) {
        NO_UNROLL for (uint slab = 0u; slab < args.depth; slab += SLAB_DEPTH) {
            uint depth = min(args.depth - slab, to_uint(SLAB_DEPTH));
            uint first_pack = (group.direction * args.weight_stride + column * args.depth) / LANES + slab * PANEL_VECTORS;
            NO_UNROLL for (uint row = 0u, height; row < rows; row += height) {
                height = tile_height(rows - row, TILE_ROWS);
                realv sums[TILE_ROWS * PANEL_VECTORS];
                UNROLL for (uint i = 0u; i < TILE_ROWS * PANEL_VECTORS; i++)
                    sums[i] = splat(0.0);
                if (height == TILE_ROWS) {
                    MULTIPLY(TILE_ROWS)
                } else {
                    MULTIPLY(TILE_ROWS - 1u)
                }
                realv tile[TILE_ROWS * PANEL_VECTORS]; /* so that the sums stay in registers */
                UNROLL for (uint i = 0u; i < TILE_ROWS * PANEL_VECTORS; i++)
                    tile[i] = sums[i];
                NO_UNROLL for (uint r = 0u; r < min(height, rows - row); r++) {
                    NO_UNROLL for (uint v = 0u, n = column; v < PANEL_VECTORS && n < length; v++, n += LANES) {
                        uint at = (group.first_row + row + r) * result_pitch + n;
                        STORE_RESULT(at, length - n, RESULT_SO_FAR(at, length - n, n, slab) + tile[r * PANEL_VECTORS + v]);
                    }
                }
            }
        }
    }
#endif
#endif
}
