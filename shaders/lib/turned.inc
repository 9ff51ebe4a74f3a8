/* LOAD_TURNED(four, NAME, start, stride, k) is for a CPU under OpenCL, and a buffer of `real`. Lane l
 * of four[i] becomes the element at start + l stride + k + i. Loading by fours spares the slow
 * shuffles, those that cross from one group of four lanes to another. */
#if GLSL
#define LOAD_TURNED(four, NAME, start, stride, k) \
    UNROLL for (uint turn = 0u; turn < 4u; turn++) \
        four[turn] = splat(0.0);
#else

#if LANE_COUNT == 4
#define EACH_FOUR(F, l, NAME, start, stride, k) F(l, NAME, start, stride, k)
#elif LANE_COUNT == 8
#define EACH_FOUR(F, l, NAME, start, stride, k) F(l, NAME, start, stride, k), F(l + 4, NAME, start, stride, k)
#else
#define EACH_FOUR(F, l, NAME, start, stride, k) F(l, NAME, start, stride, k), F(l + 4, NAME, start, stride, k), F(l + 8, NAME, start, stride, k), F(l + 12, NAME, start, stride, k)
#endif

#define FOUR_AT(l, NAME, start, stride, k) AS(FourReals, ADDRESS(NAME, ELEMENT(NAME, (start) + (l) * (stride)), k))
#define EVERY_OTHER(l, NAME, start, stride, k) l, l + 2, l + LANE_COUNT, l + 2 + LANE_COUNT

#ifdef __clang__
#define PICK(x, y, first) __builtin_shufflevector(x, y, EACH_FOUR(EVERY_OTHER, first, 0, 0, 0, 0))
#elif REAL_TYPE == FLOAT64
#define PICK(x, y, first) shuffle2(x, y, (WIDE(ulong))(EACH_FOUR(EVERY_OTHER, first, 0, 0, 0, 0)))
#else
#define PICK(x, y, first) shuffle2(x, y, (WIDE(uint))(EACH_FOUR(EVERY_OTHER, first, 0, 0, 0, 0)))
#endif

#define LOAD_TURNED(four, NAME, start, stride, k) \
    typedef JOIN(double_or_float, 4) __attribute__((aligned(sizeof(real)))) FourReals; \
    UNROLL for (uint turn = 0u; turn < 4u; turn++) \
        four[turn] = (realv)(EACH_FOUR(FOUR_AT, turn, NAME, start, stride, k)); \
    UNROLL for (uint turn = 0u; turn < 2u; turn++) { \
        realv low_evens = PICK(four[0], four[1], 0), low_odds = PICK(four[0], four[1], 1); \
        four[1] = PICK(four[2], four[3], 0); \
        four[3] = PICK(four[2], four[3], 1); \
        four[0] = low_evens; \
        four[2] = low_odds; \
    }

#endif
