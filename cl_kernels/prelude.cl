/* The kernel language in OpenCL C 1.2; shaders/prelude.glsl is its twin, and docs/kernels.md its
 * manual. shadergen defines the element types, and the host GROUP_SIZE, TEAM, CPU_SHAPE, LANE_COUNT
 * and T_TYPE. */
#define GLSL 0

#define UINT_TYPE UINT32

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WIDE(name) JOIN(name, LANE_COUNT)
#define LANES ((uint)LANE_COUNT)
#define FUNCTION static inline __attribute__((always_inline))

/* PoCL 3 spends a third of a kernel's compilation on reading the declarations of every built-in
 * function. The host has it skip them, and these are the ones in use, in 1 to 16 lanes. */
#ifdef DECLARE_BUILT_INS
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
/* clang-format off */
#define OVERLOADED __attribute__((overloadable))
#define OF_VALUES __attribute__((overloadable, const))
#define OF_MEMORY __attribute__((overloadable, pure))
#define EACH_VECTOR(F, ...) F(2, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)
#define EACH_WIDTH(F, ...) F(, __VA_ARGS__) EACH_VECTOR(F, __VA_ARGS__)
#define ONE_OPERAND(n, T, name) OF_VALUES T##n name(T##n);
#define TWO_OPERANDS(n, T, name) OF_VALUES T##n name(T##n, T##n);
#define CONVERSION(n, T, to) OF_VALUES to##n convert_##to##n(T##n);
#define FOR_NUMBERS(n, T)                                                                          \
    TWO_OPERANDS(n, T, min) TWO_OPERANDS(n, T, max) OF_VALUES T##n clamp(T##n, T##n, T##n);        \
    CONVERSION(n, T, char) CONVERSION(n, T, uchar) CONVERSION(n, T, short)                         \
    CONVERSION(n, T, ushort) CONVERSION(n, T, int) CONVERSION(n, T, uint) CONVERSION(n, T, long)   \
    CONVERSION(n, T, ulong) CONVERSION(n, T, float) CONVERSION(n, T, double)
#define FOR_VECTORS(n, T, Picks)                                                                   \
    OF_VALUES T##n min(T##n, T); OF_VALUES T##n max(T##n, T); OF_VALUES T##n clamp(T##n, T, T);    \
    OF_VALUES T##n shuffle(T##n, Picks##n); OF_VALUES T##n shuffle2(T##n, T##n, Picks##n);         \
    OF_MEMORY T##n vload##n(size_t, const private T *);                                            \
    OF_MEMORY T##n vload##n(size_t, const local T *);
#define FOR_INTEGERS(n, T) FOR_NUMBERS(n, T) ONE_OPERAND(n, T, clz) TWO_OPERANDS(n, T, mul_hi)
#define FOR_MASKS(n, T) OF_VALUES int any(T##n); OF_VALUES int all(T##n);
#define FOR_REALS(n, T)                                                                            \
    FOR_NUMBERS(n, T) ONE_OPERAND(n, T, fabs) ONE_OPERAND(n, T, sqrt) ONE_OPERAND(n, T, floor)     \
    ONE_OPERAND(n, T, ceil) ONE_OPERAND(n, T, rint) ONE_OPERAND(n, T, exp) ONE_OPERAND(n, T, log)  \
    ONE_OPERAND(n, T, sin) ONE_OPERAND(n, T, cos) ONE_OPERAND(n, T, erf) ONE_OPERAND(n, T, erfc)   \
    ONE_OPERAND(n, T, atanh)
#define FOR_HALVES(n, space)                                                                       \
    OF_MEMORY float##n vload_half##n(size_t, const space half *);                                  \
    OVERLOADED void vstore_half##n##_rte(float##n, size_t, space half *);
#define DECLARE_INTEGERS(T)                                                                        \
    EACH_WIDTH(FOR_INTEGERS, T) EACH_WIDTH(FOR_INTEGERS, u##T) EACH_WIDTH(FOR_MASKS, T)            \
    EACH_VECTOR(FOR_VECTORS, T, u##T) EACH_VECTOR(FOR_VECTORS, u##T, u##T)
DECLARE_INTEGERS(char) DECLARE_INTEGERS(short) DECLARE_INTEGERS(int) DECLARE_INTEGERS(long)
EACH_WIDTH(FOR_REALS, float) EACH_VECTOR(FOR_VECTORS, float, uint)
EACH_WIDTH(FOR_REALS, double) EACH_VECTOR(FOR_VECTORS, double, ulong)
EACH_WIDTH(FOR_HALVES, global) EACH_WIDTH(FOR_HALVES, private)
OF_VALUES size_t get_local_id(uint);
OF_VALUES size_t get_group_id(uint); OF_VALUES size_t get_num_groups(uint);
OVERLOADED __attribute__((convergent)) void barrier(cl_mem_fence_flags);
OVERLOADED uint atomic_add(volatile global uint *, uint);
OVERLOADED uint atomic_min(volatile global uint *, uint);
OVERLOADED uint atomic_max(volatile global uint *, uint);
OVERLOADED uint atomic_cmpxchg(volatile global uint *, uint, uint);
/* clang-format on */
#endif

#if T_TYPE == FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL_TYPE FLOAT64
typedef double real;
typedef WIDE(double) realv;
typedef WIDE(long) maskv;
#define REAL(literal) literal
#define to_realv WIDE(convert_double)
#else
#define REAL_TYPE FLOAT32
typedef float real;
typedef WIDE(float) realv;
typedef WIDE(int) maskv;
#define REAL(literal) literal##f
#define to_realv WIDE(convert_float)
#endif
#define REAL_INFINITY ((real)INFINITY)
#define REAL_NAN ((real)NAN)
#define make_uint2(a, b) ((uint2)(a, b))
#define make_uint4(a, b, c, d) ((uint4)(a, b, c, d))
#define to_real(x) ((real)(x))
#define to_uint(x) ((uint)(x))
#define to_int(x) ((int)(x))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define PRECISE

/* Where the work is */

#define args (*context->parameters)
#define team_rank (TEAM == 1 ? 0u : local_id % TEAM)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define BYTE_OFFSET(words) ((((size_t)(words).y << 16) << 16) | (words).x)

#if CPU_SHAPE
/* Each invocation is a workgroup, and takes a run of consecutive items. */
#define local_id 0u
#define group_barrier() ((void)0)
#define team_is_live true

/* PoCL copies a kernel into two launchers and compiles all three, so the work stays out of line. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define BODY static __attribute__((noinline))
#else
#define BODY FUNCTION
#endif

/* The parameters come by value, so that no store can be taken to change them. */
#define ENTRY_POINT                                                                                \
    BODY void run_items(Context given, Parameters parameters, uint runs, uint own_run)             \
    {                                                                                              \
        Context own_context = given;                                                               \
        own_context.parameters = &parameters;                                                      \
        const Context *context = &own_context;                                                     \
        uint length = args.item_count / runs, longer_runs = args.item_count % runs;                \
        uint item = own_run * length + min(own_run, longer_runs);                                  \
        NO_UNROLL for (uint end = item + length + (own_run < longer_runs); item < end; item++)     \
            run(CONTEXT, item);                                                                    \
    }                                                                                              \
    KERNEL
#define RUN_ITEMS run_items(*context, args, get_num_groups(0), get_group_id(0));
#else
#define local_id ((uint)get_local_id(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define ENTRY_POINT KERNEL
#define first_grid_row (args.launch_flags >> 15 & 0xffffu) /* see core/exec/launch.c */
#define group_id ((uint)((first_grid_row + get_group_id(1)) * get_num_groups(0) + get_group_id(0)))
#define own_item (group_id * (GROUP_SIZE / TEAM) + (TEAM == GROUP_SIZE ? 0u : local_id / TEAM))
#define team_is_live (own_item < args.item_count)
/* A spare team repeats the last item, as its group's barriers wait for it. */
#define RUN_ITEMS                                                                                  \
    if (team_is_live || (TEAM > 1 && TEAM < GROUP_SIZE))                                           \
        run(CONTEXT, min(own_item, args.item_count - 1u));
#endif

typedef struct {
    uint value;
    uint multiplier;
} Divisor;

#if CPU_SHAPE && defined(__clang__) && !defined(__EMBEDDED_PROFILE__)
/* PoCL's own are spelt out in 16-bit halves and in bit tricks. */
#undef mul_hi
#define mul_hi(a, b) ((uint)(((ulong)(uint)(a) * (uint)(b)) >> 32))
#define divisor_shift(value) (31u - __builtin_clz(2u * (value)-1u))
#else
#define divisor_shift(value) (32u - clz((value)-1u))
#endif

FUNCTION uint divide(uint dividend, Divisor divisor)
{
    return (mul_hi(dividend, divisor.multiplier) + dividend) >> divisor_shift(divisor.value);
}

/* Vectors */

#define splat(x) ((realv)(x))
#define first_lane(v) (v).s0
#define even_lanes(a, b) ((realv)((a).even, (b).even))
#define odd_lanes(a, b) ((realv)((a).odd, (b).odd))
#define vector_from(array, start) WIDE(vload)(0, (array) + (start))
#define is_less(a, b) (splat(a) < splat(b))
#define is_at_most(a, b) (splat(a) <= splat(b))
#define is_equal(a, b) (splat(a) == splat(b))
#define is_nan(v) (splat(v) != splat(v))
#define both(a, b) ((a) & (b))
#define either(a, b) ((a) | (b))
#define not(mask) (~(mask))
#define where(mask, a, b) ((mask) ? splat(a) : splat(b))
#define multiply_add(a, b, c) ((a) * (b) + (c))
#if LANE_COUNT == 4
#define lane_numbers ((realv)(0, 1, 2, 3))
#elif LANE_COUNT == 8
#define lane_numbers ((realv)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define lane_numbers ((realv)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif

typedef union {
    realv vector;
    real lanes[LANE_COUNT];
} Lanes;

FUNCTION real lane(realv vector, uint index)
{
#if LANE_COUNT == 4 /* selects, as an indexed array would go to a GPU's scratch memory */
    return index == 0 ? vector.x : index == 1 ? vector.y : index == 2 ? vector.z : vector.w;
#else
    Lanes all = {vector};
    return all.lanes[index];
#endif
}

/* Element formats */

/* A CPU loads a vector from any element's address; a GPU wants it aligned. */
#if CPU_SHAPE && defined(__clang__)
#define PACK_TYPE(element)                                                                         \
    typedef WIDE(element) __attribute__((aligned(sizeof(element)))) element##_pack;
#define IS_WHOLE_PACK(i, count) ((count) >= LANES)
#else
#define PACK_TYPE(element) typedef WIDE(element) element##_pack;
#define IS_WHOLE_PACK(i, count) ((count) >= LANES && (i) % LANES == 0)
#endif
PACK_TYPE(float)
PACK_TYPE(int)
PACK_TYPE(uint)
PACK_TYPE(short)
PACK_TYPE(ushort)
PACK_TYPE(char)
PACK_TYPE(uchar)
#if REAL_TYPE == FLOAT64
PACK_TYPE(double)
#define double_or_float double
#define double_or_float_pack double_pack
#else
#define double_or_float float
#define double_or_float_pack float_pack
#endif
#define AS(type, address) (*(global type *)(address))

#define BFLOAT_BITS(bits)                                                                          \
    (((bits)&0x7fffffffu) > 0x7f800000u ? 0x7fc0u                                                  \
                                        : ((bits) + 0x7fffu + (((bits) >> 16) & 1u)) >> 16)

/* Through private memory: PoCL's vector forms crash on an address that is only element-aligned. */
FUNCTION WIDE(ushort) halves_from(realv value)
{
    WIDE(ushort) bits;
    JOIN(WIDE(vstore_half), _rte)(WIDE(convert_float)(value), 0, (private half *)&bits);
    return bits;
}

FUNCTION realv from_halves(WIDE(ushort) bits)
{
    return to_realv(WIDE(vload_half)(0, (const private half *)&bits));
}

FUNCTION uint2 widen_integer(uint2 bits, uint type)
{
    int low = type == INT8 ? (char)bits.x : type == INT16 ? (short)bits.x : (int)bits.x;
    return TYPE_IS_SIGNED_INTEGER(type) && type != INT64 ? (uint2)(low, low >> 31) : bits;
}

FUNCTION int saturate_integer(uint2 bits, uint type)
{
    bool negative = type != UINT64 && (int)bits.y < 0;
    bool fits = bits.y == (negative ? 0xffffffffu : 0u) && ((int)bits.x < 0) == negative;
    return fits ? (int)bits.x : negative ? INT_MIN : INT_MAX;
}

FUNCTION real decode_integer(uint2 bits, uint type)
{
    bits = widen_integer(bits, type);
    if (type == INT64) /* the low word is taken as signed, so that small negatives do not cancel */
        return ((real)(int)bits.y + (real)(bits.x >> 31)) * REAL(4294967296.0) + (real)(int)bits.x;
    if (type == UINT64)
        return (real)bits.y * REAL(4294967296.0) + (real)bits.x;
    return TYPE_IS_SIGNED_INTEGER(type) ? (real)(int)bits.x : (real)bits.x;
}

/* x86 reads and writes the first lanes of a vector in one instruction. */
#if CPU_SHAPE && REAL_TYPE == FLOAT32 && LANE_COUNT == 16 && defined(__AVX512F__) &&               \
    defined(__clang__)
#define HAS_MASKED_FLOATS 1
#define load_masked(at, count)                                                                     \
    __builtin_ia32_loadups512_mask((const float *)(size_t)(at), splat(0), (1u << (count)) - 1u)
#define store_masked(at, count, value)                                                             \
    __builtin_ia32_storeups512_mask((float *)(size_t)(at), value, (1u << (count)) - 1u)
#elif CPU_SHAPE && REAL_TYPE == FLOAT32 && LANE_COUNT >= 8 && defined(__AVX__) && defined(__clang__)
#define HAS_MASKED_FLOATS 1
#define FIRST_OF_EIGHT(count) ((int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int)(count))
#define load_of_eight(at, count)                                                                   \
    __builtin_ia32_maskloadps256((const float8 *)(size_t)(at), FIRST_OF_EIGHT(count))

/* count is below 8. */
FUNCTION void store_of_eight(global uchar *at, uint count, float8 value)
{
#ifdef __SSE4A__ /* AMD's masked store takes some forty steps */
    typedef float4 __attribute__((aligned(4))) Four;
    typedef float2 __attribute__((aligned(4))) Two;
    if (count & 4u)
        AS(Four, at) = value.lo;
    float4 four = count & 4u ? value.hi : value.lo;
    if (count & 2u)
        AS(Two, at + 4u * (count & 4u)) = four.lo;
    if (count & 1u)
        AS(float, at + 4u * (count & 6u)) = count & 2u ? four.z : four.x;
#else
    __builtin_ia32_maskstoreps256((float8 *)(size_t)at, FIRST_OF_EIGHT(count), value);
#endif
}

#if LANE_COUNT == 8
#define load_masked load_of_eight
#define store_masked store_of_eight
#else
#define load_masked(at, count)                                                                     \
    ((float16)(load_of_eight(at, count), load_of_eight((at) + 32, (int)(count)-8)))

FUNCTION void store_masked(global uchar *at, uint count, float16 value)
{
    typedef float8 __attribute__((aligned(4))) Eight;
    if (count & 8u)
        AS(Eight, at) = value.lo;
    store_of_eight(at + 4u * (count & 8u), count & 7u, count & 8u ? value.hi : value.lo);
}
#endif
#else
#define HAS_MASKED_FLOATS 0
#define load_masked(at, count) splat(0)
#define store_masked(at, count, value)
#endif

/* A GPU keeps the lanes in registers only if the loop over them is unrolled. */
#if LANE_COUNT == 4
#define FOR_EACH_LANE(l, count) UNROLL for (uint l = 0; l < 4; l++) if (l < (count))
#else
#define FOR_EACH_LANE(l, count) NO_UNROLL for (uint l = 0; l < min((uint)(count), LANES); l++)
#endif

/* Buffers. Each has its own functions, so that the compiler's front end drops the other types. */

#define ADDRESS(NAME, data, i) ((data) + (size_t)(i)*TYPE_BYTES(NAME##_type))

#define READ_BUFFER(slot, NAME)                                                                    \
    FUNCTION uint2 NAME##_load_bits(global uchar *at)                                              \
    {                                                                                              \
        if (TYPE_BYTES(NAME##_type) == 8)                                                          \
            return AS(uint2, at);                                                                  \
        return (uint2)(TYPE_BYTES(NAME##_type) == 4   ? AS(uint, at)                               \
                       : TYPE_BYTES(NAME##_type) == 2 ? AS(ushort, at)                             \
                                                      : *at,                                       \
                       0u);                                                                        \
    }                                                                                              \
    FUNCTION real NAME##_load(global uchar *at)                                                    \
    {                                                                                              \
        if (NAME##_type == FLOAT32)                                                                \
            return AS(float, at);                                                                  \
        else if (NAME##_type == FLOAT64)                                                           \
            return AS(double_or_float, at);                                                        \
        else if (NAME##_type == FLOAT16)                                                           \
            return vload_half(0, (global half *)at);                                               \
        else if (NAME##_type == BFLOAT16)                                                          \
            return as_float((uint)AS(ushort, at) << 16);                                           \
        else                                                                                       \
            return decode_integer(NAME##_load_bits(at), NAME##_type);                              \
    }                                                                                              \
    FUNCTION realv NAME##_load_lanes(global uchar *data, uint i, uint stride, uint count)          \
    {                                                                                              \
        Lanes result = {splat(0)};                                                                 \
        FOR_EACH_LANE(l, count)                                                                    \
        result.lanes[l] = NAME##_load(ADDRESS(NAME, data, i + l * stride));                        \
        return result.vector;                                                                      \
    }                                                                                              \
    FUNCTION realv NAME##_load_pack(global uchar *at)                                              \
    {                                                                                              \
        if (NAME##_type == REAL_TYPE)                                                              \
            return AS(double_or_float_pack, at);                                                   \
        else if (NAME##_type == FLOAT32)                                                           \
            return to_realv(AS(float_pack, at));                                                   \
        else if (NAME##_type == FLOAT16)                                                           \
            return from_halves(AS(ushort_pack, at));                                               \
        else if (NAME##_type == BFLOAT16)                                                          \
            return to_realv(WIDE(as_float)(WIDE(convert_uint)(AS(ushort_pack, at)) << 16));        \
        else if (NAME##_type == UINT8 || NAME##_type == BOOL)                                      \
            return to_realv(AS(uchar_pack, at));                                                   \
        else if (NAME##_type == INT8)                                                              \
            return to_realv(AS(char_pack, at));                                                    \
        else if (NAME##_type == INT32)                                                             \
            return to_realv(AS(int_pack, at));                                                     \
        else                                                                                       \
            return NAME##_load_lanes(at, 0, 1, LANES);                                             \
    }                                                                                              \
    FUNCTION realv NAME##_load_strided(global uchar *data, uint i, uint stride, uint count)        \
    {                                                                                              \
        if (stride == 1 && IS_WHOLE_PACK(i, count))                                                \
            return NAME##_load_pack(ADDRESS(NAME, data, i));                                       \
        if (HAS_MASKED_FLOATS && NAME##_type == FLOAT32 && stride == 1)                            \
            return load_masked(ADDRESS(NAME, data, i), count);                                     \
        return NAME##_load_lanes(data, i, stride, count);                                          \
    }

#define WRITTEN_BUFFER(slot, NAME)                                                                 \
    READ_BUFFER(slot, NAME)                                                                        \
    FUNCTION void NAME##_store_bits(global uchar *at, uint2 bits)                                  \
    {                                                                                              \
        if (TYPE_BYTES(NAME##_type) == 8)                                                          \
            AS(uint2, at) = bits;                                                                  \
        else if (TYPE_BYTES(NAME##_type) == 4)                                                     \
            AS(uint, at) = bits.x;                                                                 \
        else if (TYPE_BYTES(NAME##_type) == 2)                                                     \
            AS(ushort, at) = bits.x;                                                               \
        else                                                                                       \
            *at = bits.x;                                                                          \
    }                                                                                              \
    FUNCTION void NAME##_store(global uchar *at, real value)                                       \
    {                                                                                              \
        if (NAME##_type == FLOAT32)                                                                \
            AS(float, at) = value;                                                                 \
        else if (NAME##_type == FLOAT64)                                                           \
            AS(double_or_float, at) = value;                                                       \
        else if (NAME##_type == FLOAT16)                                                           \
            vstore_half_rte((float)value, 0, (global half *)at);                                   \
        else if (NAME##_type == BFLOAT16)                                                          \
            AS(ushort, at) = BFLOAT_BITS(as_uint((float)value));                                   \
        else                                                                                       \
            NAME##_store_bits(at, (uint2)((int)value, (int)value >> 31));                          \
    }                                                                                              \
    FUNCTION void NAME##_store_strided(global uchar *data, uint i, uint stride, uint count,        \
                                       realv value)                                                \
    {                                                                                              \
        global uchar *at = ADDRESS(NAME, data, i);                                                 \
        bool whole = stride == 1 && IS_WHOLE_PACK(i, count);                                       \
        if (NAME##_type == REAL_TYPE && whole) {                                                   \
            AS(double_or_float_pack, at) = value;                                                  \
        } else if (NAME##_type == FLOAT16 && whole) {                                              \
            AS(ushort_pack, at) = halves_from(value);                                              \
        } else if (NAME##_type == BFLOAT16 && whole) {                                             \
            WIDE(uint) bits = WIDE(as_uint)(WIDE(convert_float)(value));                           \
            AS(ushort_pack, at) = WIDE(convert_ushort)(BFLOAT_BITS(bits));                         \
        } else if (TYPE_BYTES(NAME##_type) == 1 && whole) {                                        \
            AS(char_pack, at) = WIDE(convert_char)(WIDE(convert_int)(value));                      \
        } else if (HAS_MASKED_FLOATS && NAME##_type == FLOAT32 && stride == 1) {                   \
            store_masked(at, count, value);                                                        \
        } else {                                                                                   \
            Lanes all = {value};                                                                   \
            FOR_EACH_LANE(l, count)                                                                \
            NAME##_store(ADDRESS(NAME, data, i + l * stride), all.lanes[l]);                       \
        }                                                                                          \
    }

#define ELEMENT(NAME, i) ADDRESS(NAME, context->NAME##_data, i)
#define present(NAME) ((args.launch_flags & NAME##_bit) != 0u)
#define type_of(NAME) NAME##_type
#define load(NAME, i) NAME##_load(ELEMENT(NAME, i))
#define load_at(NAME, base, offset) NAME##_load(ADDRESS(NAME, ELEMENT(NAME, base), offset))
#define load_pack(NAME, pack) NAME##_load_pack(ELEMENT(NAME, (size_t)(pack)*LANES))
#define load_pack_at(NAME, base, offset)                                                           \
    NAME##_load_pack(ADDRESS(NAME, ELEMENT(NAME, (size_t)(base)*LANES), (size_t)(offset)*LANES))
#define load_strided(NAME, i, stride, count)                                                       \
    NAME##_load_strided(context->NAME##_data, i, stride, count)
#define loadv(NAME, i, count) load_strided(NAME, i, 1u, count)
#define load_bits(NAME, i) NAME##_load_bits(ELEMENT(NAME, i))
#define load_integer(NAME, i) widen_integer(load_bits(NAME, i), NAME##_type)
#define load_int(NAME, i) saturate_integer(load_integer(NAME, i), NAME##_type)
#define load_uint(NAME, i) AS(uint, ELEMENT(NAME, i))
#define load_uint4(NAME, quad) AS(uint4, ELEMENT(NAME, (size_t)(quad)*4))
#define store(NAME, i, value) NAME##_store(ELEMENT(NAME, i), value)
#define store_strided(NAME, i, stride, count, value)                                               \
    NAME##_store_strided(context->NAME##_data, i, stride, count, value)
#define storev(NAME, i, count, value) store_strided(NAME, i, 1u, count, value)
#define store_bits(NAME, i, bits) NAME##_store_bits(ELEMENT(NAME, i), bits)
#define store_int(NAME, i, value) store_bits(NAME, i, (uint2)((int)(value), (int)(value) >> 31))
#define store_uint(NAME, i, value) AS(uint, ELEMENT(NAME, i)) = (value)
#define atomic_add_uint(NAME, i, value) atomic_add((volatile global uint *)ELEMENT(NAME, i), value)
#define atomic_min_uint(NAME, i, value) atomic_min((volatile global uint *)ELEMENT(NAME, i), value)
#define atomic_max_uint(NAME, i, value) atomic_max((volatile global uint *)ELEMENT(NAME, i), value)
#define atomic_swap_if_uint(NAME, i, expected, value)                                              \
    atomic_cmpxchg((volatile global uint *)ELEMENT(NAME, i), expected, value)
#if CPU_SHAPE && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define prefetch_element(NAME, i) __builtin_prefetch((const void *)(size_t)ELEMENT(NAME, i), 0, 2)
#else
#define prefetch_element(NAME, i) ((void)0)
#endif

/* Ends a kernel, or a turn of a loop, that has barriers and then branches. Without it PoCL 3.1 can
 * send all invocations down the first one's side. */
#define rejoin() group_barrier()
