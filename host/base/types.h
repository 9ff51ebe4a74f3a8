/* The one table of element types. The library, the ONNX reader and both kernel languages take their
 * facts from here; see "A new element type" in docs/kernels.md. */
#ifndef POLYOP_BASE_TYPES_H
#define POLYOP_BASE_TYPES_H

#include <polyop/types.h>

typedef enum {
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOATING,
    KIND_BOOL
} TypeKind;

/* A block is the least that can be addressed: one element, or several of a packed format. */
typedef struct {
    const char *name;
    TypeKind kind;
    int block_elements, block_bytes;
    int exponent_bits, fraction_bits; /* as stored; 0 unless it is floating */
} TypeTraits;

/* ROW is given `extra`, the type's name after POLYOP_TYPE_, and its TypeTraits. */
#define FOR_EACH_TYPE(ROW, extra)                                                                  \
    ROW(extra, INT8, "int8", KIND_SIGNED, 1, 1, 0, 0)                                              \
    ROW(extra, UINT8, "uint8", KIND_UNSIGNED, 1, 1, 0, 0)                                          \
    ROW(extra, INT16, "int16", KIND_SIGNED, 1, 2, 0, 0)                                            \
    ROW(extra, UINT16, "uint16", KIND_UNSIGNED, 1, 2, 0, 0)                                        \
    ROW(extra, INT32, "int32", KIND_SIGNED, 1, 4, 0, 0)                                            \
    ROW(extra, UINT32, "uint32", KIND_UNSIGNED, 1, 4, 0, 0)                                        \
    ROW(extra, INT64, "int64", KIND_SIGNED, 1, 8, 0, 0)                                            \
    ROW(extra, UINT64, "uint64", KIND_UNSIGNED, 1, 8, 0, 0)                                        \
    ROW(extra, FLOAT32, "float32", KIND_FLOATING, 1, 4, 8, 23)                                     \
    ROW(extra, FLOAT64, "float64", KIND_FLOATING, 1, 8, 11, 52)                                    \
    ROW(extra, FLOAT16, "float16", KIND_FLOATING, 1, 2, 5, 10)                                     \
    ROW(extra, BFLOAT16, "bfloat16", KIND_FLOATING, 1, 2, 8, 7)                                    \
    ROW(extra, BOOL, "bool", KIND_BOOL, 1, 1, 0, 0)

/* Bit t stands for DataType t. */
typedef unsigned TypeSet;
#define TYPE_BIT(dtype) (1u << (dtype))

/* NOLINTBEGIN(bugprone-macro-parentheses): each row is one term of an expression */
#define TYPE_COUNTED(...) +1
#define TYPE_IF_OF_KIND(wanted, id, name, kind, elements, ...)                                     \
    | ((kind) == (wanted) && (elements) == 1 ? TYPE_BIT(POLYOP_TYPE_##id) : 0)
/* NOLINTEND(bugprone-macro-parentheses) */
#define TYPES_OF_KIND(kind) (0 FOR_EACH_TYPE(TYPE_IF_OF_KIND, kind))

/* A packed type is in none of these sets, so an operator takes it only if it says so. */
enum {
    TYPE_COUNT = 0 FOR_EACH_TYPE(TYPE_COUNTED, 0),
    TYPES_SIGNED_INTEGER = TYPES_OF_KIND(KIND_SIGNED),
    TYPES_INTEGER = TYPES_SIGNED_INTEGER | TYPES_OF_KIND(KIND_UNSIGNED),
    TYPES_FLOATING = TYPES_OF_KIND(KIND_FLOATING),
    TYPES_NUMERIC = TYPES_INTEGER | TYPES_FLOATING,
    TYPES_ALL = TYPES_NUMERIC | TYPES_OF_KIND(KIND_BOOL)
};

static inline bool dtype_exists(DataType dtype)
{
    return (unsigned)dtype < TYPE_COUNT;
}

static inline bool dtype_in(DataType dtype, TypeSet set)
{
    return dtype_exists(dtype) && (TYPE_BIT(dtype) & set) != 0;
}

/* Only of a type that exists. */
static inline const TypeTraits *dtype_traits(DataType dtype)
{
#define TYPE_TRAITS(extra, id, ...) [POLYOP_TYPE_##id] = {__VA_ARGS__},
    static const TypeTraits all[] = {FOR_EACH_TYPE(TYPE_TRAITS, 0)};
    return &all[dtype];
}

/* What `count` elements take, in whole blocks. */
static inline uint64_t dtype_storage_bytes(DataType dtype, int64_t count)
{
    const TypeTraits *type = dtype_traits(dtype);
    uint64_t blocks = type->block_elements == 1
                          ? (uint64_t)count
                          : (uint64_t)((count + type->block_elements - 1) / type->block_elements);
    return blocks * (uint64_t)type->block_bytes;
}

#endif
