/* A row that a team holds in its registers, HELD vectors each, so that memory is read once. An item is a
 * row; see engines/reduce/held_rows.h. */
@include lib/team.inc
@constant HELD
@param uint row_length

#define held_place(i) ((team_rank + (i) * TEAM) * LANES)
#define held_count(i) (args.row_length - held_place(i))
#define FOR_EACH_HELD(i) UNROLL for (uint i = 0u; i < HELD; i++) if (held_place(i) < args.row_length)
#define held_load(x, row, i) loadv(x, (row) * args.row_length + held_place(i), held_count(i))
#define held_store(x, row, i, value) storev(x, (row) * args.row_length + held_place(i), held_count(i), value)
#define held_inside(value, i, neutral) first_lanes(value, held_count(i), neutral)
#define row_total(sums) team_sum(sum_of_lanes(sums))

#define DECLARE_HELD(row) \
    realv row[HELD]; \
    UNROLL for (uint i = 0u; i < HELD; i++) \
        row[i] = splat(0.0)
