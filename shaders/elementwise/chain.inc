/* A chain of element-wise operations, as a program in the kernel's constants, which the driver folds
 * into straight code; see engines/elementwise/chain.h. This is all that concerns reals. A bool is 0 or 1. */
@include elementwise/binary_floating.inc
@include elementwise/unary.inc
@include lib/activation.inc
@include lib/transpose.inc
@enum ChainOperation CHAIN_END CHAIN_CONSTANT CHAIN_UNARY CHAIN_ACTIVATION CHAIN_BINARY CHAIN_WHERE CHAIN_CAST
/* The long formulas. Those that a program lacks are gone before its loop is unrolled. */
@enum ChainFeature FEATURE_UNARY FEATURE_COSTLY_UNARY FEATURE_SMOOTH FEATURE_QUOTIENT FEATURE_POWER
@enum ChainFeature FEATURE_REMAINDER FEATURE_ROUNDING FEATURE_INTEGERS FEATURE_CONVERSION FEATURE_MEASURE
@define CHAIN_MAX_STEPS 64
@define CHAIN_MAX_REGISTERS 32
@define CHAIN_MAX_OPERANDS 8
@define CHAIN_EPILOGUE_OPERANDS 3
/* An operand's layout is its count of levels, and for each, innermost first, a Divisor and a stride. */
@define CHAIN_LAYOUT_WORDS 26
@constant CHAIN_LENGTH, CHAIN_FEATURES, CHAIN_REGISTERS, CHAIN_OPERANDS, CHAIN_BROADCASTS, CHAIN_STEP[CHAIN_MAX_STEPS]
/* The layouts, two words for the number of a record, and then the coefficients in the order of their use. */
@read uint chain_words
@include lib/measure.inc

#define OPERATION_OF(step) ((step) & 7u)
#define KIND_OF(step) ((step) >> 3u & 31u)
#define TYPE_OF(step) ((step) >> 8u & 15u)
#define REGISTER_OF(step, which) ((step) >> (12u + 5u * (which)) & 31u) /* 0 is the result's */
#define HAS_FEATURE(feature) ((CHAIN_FEATURES >> (feature) & 1u) != 0u)
#define FIRST_COEFFICIENT ((CHAIN_OPERANDS * CHAIN_LAYOUT_WORDS + 2u) / (REAL_TYPE == FLOAT64 ? 2u : 1u))
#define COEFFICIENTS_OF(step) (OPERATION_OF(step) == CHAIN_ACTIVATION ? 3u : OPERATION_OF(step) == CHAIN_CONSTANT ? 2u : OPERATION_OF(step) == CHAIN_UNARY ? 1u : 0u)

/* A vector of the dense result. `at` is only for lanes that are not adjacent. */
struct ChainPlaces {
    uint first, count;
    bool adjacent;
    uint at[MAX_LANES];
};

#define PLACE_OF_LANE(places, l) (places.adjacent ? places.first + min(l, places.count - 1u) : places.at[l])

/* Where a broadcast operand has the element for one of the result's. */
struct OperandPlace {
    uint at, stride, left; /* the last two along the innermost level */
};

OperandPlace operand_place(uint operand, uint index)
{
    OperandPlace place;
    uint start = operand * CHAIN_LAYOUT_WORDS;
    place.at = place.left = 0u;
    place.stride = load_uint(chain_words, start + 3u);
    NO_UNROLL for (uint level = 0u; level < load_uint(chain_words, start); level++) {
        Divisor extent;
        extent.value = load_uint(chain_words, start + 3u * level + 1u);
        extent.multiplier = load_uint(chain_words, start + 3u * level + 2u);
        uint above = divide(index, extent), position = index - above * extent.value;
        place.at += position * load_uint(chain_words, start + 3u * level + 3u);
        place.left = level == 0u ? extent.value - position : place.left;
        index = above;
    }
    return place;
}

#define OPERAND_PLACE(number, index) ((CHAIN_BROADCASTS >> (number) & 1u) != 0u ? operand_place(number, index).at : (index))
#define LOAD_OPERAND(NAME, number, places, into) \
    if (CHAIN_OPERANDS > number) { \
        bool is_broadcast = (CHAIN_BROADCASTS >> number & 1u) != 0u; \
        OperandPlace place; \
        if (is_broadcast) \
            place = operand_place(number, places.first); \
        if (!places.adjacent || (is_broadcast && place.left < places.count)) { \
            real elements[MAX_LANES]; \
            NO_UNROLL for (uint l = 0u; l < LANES; l++) \
                elements[l] = load(NAME, OPERAND_PLACE(number, PLACE_OF_LANE(places, l))); \
            into = vector_from(elements, 0u); \
        } else if (is_broadcast && place.stride == 0u) { \
            into = splat(load(NAME, place.at)); \
        } else { \
            into = loadv(NAME, is_broadcast ? place.at : places.first, places.count); \
        } \
    }

#if REAL_TYPE == FLOAT64
#define rounded_to(type, x) (x)
#define words_of_coefficient(i) make_uint2(load_uint(chain_words, 2u * (i)), load_uint(chain_words, 2u * (i) + 1u))
#if GLSL
#define coefficient(i) packDouble2x32(words_of_coefficient(i))
#else
#define coefficient(i) as_double(words_of_coefficient(i))
#endif
#else
#if GLSL
#define words_of_reals floatBitsToUint
#define reals_of_words uintBitsToFloat
#else
#define words_of_reals WIDE(as_uint)
#define reals_of_words WIDE(as_float)
#endif
#define coefficient(i) real_of_word(load_uint(chain_words, i))

/* To the nearest value of a 16-bit type, as storing and loading it would give. */
realv rounded_to(uint type, realv x)
{
    uint dropped = type == FLOAT16 ? 13u : 16u;
    uintv bits = words_of_reals(x), sign_bit = bits & 0x80000000u;
    realv y = reals_of_words((bits + ((1u << (dropped - 1u)) - 1u) + (bits >> dropped & 1u)) >> dropped << dropped);
    if (type == FLOAT16) {
        realv size = where(is_less(fabs(x), 0.00006103515625), rint(fabs(x) * 16777216.0) * (1.0 / 16777216.0), fabs(y));
        y = reals_of_words(words_of_reals(where(is_less(65504.0, size), REAL_INFINITY, size)) | sign_bit);
    }
    return where(is_nan(x), x, y);
}
#endif

void measure_chain(realv results, uint count)
{
    if (HAS_FEATURE(FEATURE_MEASURE))
        measure(load_uint(chain_words, CHAIN_OPERANDS * CHAIN_LAYOUT_WORDS), results, count);
}

/* Each operation rounds by itself, as it does in a kernel of its own. */
realv binary_of_reals(uint kind, realv x, realv y)
{
    PRECISE realv value = kind == BINARY_ADD ? x + y : kind == BINARY_SUB ? x - y : x * y;
    if (HAS_FEATURE(FEATURE_QUOTIENT) && kind == BINARY_DIV)
        return exact_quotient(x, y);
    if (HAS_FEATURE(FEATURE_POWER) && kind == BINARY_POW)
        return power_of(x, y);
    if (HAS_FEATURE(FEATURE_REMAINDER) && (kind == BINARY_MOD || kind == BINARY_FMOD))
        return remainder_of(kind, x, y);
    if (IS_COMPARISON(kind))
        return comparison_of(kind, x, y);
    if (kind == BINARY_MIN)
        return min_keeping_nan(x, y);
    if (kind == BINARY_MAX || kind == BINARY_OR)
        return max_keeping_nan(x, y);
    return kind == BINARY_XOR ? fabs(x - y) : value;
}

/* `next` is where its coefficients are. */
realv step_on_reals(uint step, uint next, realv x, realv y, realv z)
{
    uint operation = OPERATION_OF(step), kind = KIND_OF(step), type = TYPE_OF(step);
    real a = COEFFICIENTS_OF(step) > 0u ? coefficient(next) : 0.0;
    realv value = x;
    if (operation == CHAIN_CONSTANT) {
        return splat(a);
    } else if (operation == CHAIN_BINARY) {
        value = binary_of_reals(kind, x, y);
    } else if (operation == CHAIN_WHERE) {
        return where(is_equal(x, 0.0), z, y);
    } else if (operation == CHAIN_ACTIVATION) {
        real b = coefficient(next + 1u);
        value = HAS_FEATURE(FEATURE_SMOOTH) && kind >= ACTIVATION_SIGMOID ? smooth_activation(kind, x, a, b) : piecewise_activation(kind, x, a, b, coefficient(next + 2u));
    } else if (HAS_FEATURE(FEATURE_COSTLY_UNARY) && operation == CHAIN_UNARY && (kind == UNARY_SIN || kind == UNARY_COS || kind == UNARY_POWER)) {
        value = costly_unary(kind, x, false, a, 0.0);
    } else if (HAS_FEATURE(FEATURE_UNARY) && operation == CHAIN_UNARY) {
        value = IS_EXACT_UNARY(kind) ? exact_unary(kind, x) : plain_unary(kind, x, a);
    } else if (type == BOOL) {
        value = where(either(is_nan(x), is_less(0.0, fabs(x))), 1.0, 0.0);
    }
    return HAS_FEATURE(FEATURE_ROUNDING) && (type == FLOAT16 || type == BFLOAT16) ? rounded_to(type, value) : value;
}

/* glslc would repeat all formulas for every step, where an OpenCL compiler might not unroll. */
#if GLSL
#define RUN_PROGRAM(RUN_STEP) \
    const uint program[CHAIN_MAX_STEPS] = {ALL_OF_CHAIN_STEP}; \
    UNROLL for (uint index = 0u; index < CHAIN_LENGTH; index++) \
        RUN_STEP(program[index])
#else
#define RUN_PROGRAM(RUN_STEP) FOR_ALL_OF_CHAIN_STEP(RUN_STEP)
#endif
