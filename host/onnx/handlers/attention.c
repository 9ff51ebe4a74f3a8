/* The transformer's own operators, from opset 23 on. */
#include "onnx/handlers/handlers.h"

#include <math.h>

#define HEADS_LAST ORDER(0, 2, 1, 3)

Value *value_attention(Context *c, Value *query, Value *key, Value *value, Masking masking,
                       PolyopAttentionOptions options)
{
    Value *largest = value_count(value) > value_count(query) ? value : query;
    options.struct_size = sizeof options;
    options.heads_last = value_lies_in(largest, HEADS_LAST);
    Order order = options.heads_last ? HEADS_LAST : NATURAL_ORDER;
    LiteralAttention job = {tensor_with_gaps(c, query, order),
                            tensor_with_gaps(c, key, order),
                            tensor_with_gaps(c, value, order),
                            .query_scale = masking.query_scale,
                            .fill = masking.fill,
                            .is_guarded = masking.is_guarded,
                            .options = options};
    bool float16 = c->float16;
    c->float16 = false; /* masks hold numbers that float16 does not */
    job.keeps = tensor_natural(c, masking.keeps);
    job.addends = tensor_natural(c, masking.addends);
    c->float16 = float16;
    Tensor y = NULL;
    check(c, masking.is_literal
                 ? c->library->attend("attention", &job, &y)
                 : polyop_attention(job.query, job.key, job.value,
                                    job.keeps ? job.keeps : job.addends, &options, &y));
    return value_of(c, y, query->dtype, order);
}

/* An input of rank 3 is [batch, length, heads * width]. */
static Value *input_by_heads(Context *c, int index, const char *head_count)
{
    Value *x = input_of_rank(c, index, 3, 4);
    if (x->shape.ndim == 4)
        return x;
    int64_t heads = required_int(c, head_count);
    REQUIRE(c, heads > 0, "%s is %" PRId64 "; it must be above 0", head_count, heads);
    Shape shape = SHAPE(x->shape.dims[0], x->shape.dims[1], heads, x->shape.dims[2] / heads);
    return value_transpose(c, value_reshape(c, x, shape), HEADS_LAST);
}

static void give_like_first_input(Context *c, Value *y)
{
    const int64_t *dims = y->shape.dims;
    if (input(c, 0)->shape.ndim == 3)
        y = value_reshape(c, value_transpose(c, y, HEADS_LAST),
                          SHAPE(dims[0], dims[2], dims[1] * dims[3]));
    give(c, 0, y);
}

static Value *after_past(Context *c, Value *x, int past_index)
{
    if (!optional_input(c, past_index))
        return x;
    return value_concat(c, (Value *[]){input_of_rank(c, past_index, 4, 4), x}, 2, 2);
}

static Masking read_mask(Context *c, DataType dtype, int64_t keys)
{
    bool float16 = c->float16;
    c->float16 = false;
    Value *mask = optional_input(c, 3);
    bool is_bool = mask && mask->dtype == TYPE_BOOL;
    if (!is_bool)
        mask = value_cast(c, mask, dtype);
    int last = mask ? mask->shape.ndim - 1 : -1;
    if (last >= 0 && mask->shape.dims[last] != 1 && mask->shape.dims[last] < keys) {
        Padding padding = {0};
        padding.after[last] = keys - mask->shape.dims[last];
        mask = value_pad(c, mask, &padding, "constant", is_bool ? 0 : -INFINITY);
    }
    c->float16 = float16;
    return (Masking){.keeps = is_bool ? mask : NULL, .addends = is_bool ? NULL : mask};
}

static void check_attention(Context *c)
{
    if (real_attribute(c, "softcap", 0) != 0 || node_input(c->node, 6))
        UNSUPPORTED(c, "softcap and nonpad_kv_seqlen are not supported");
    if (is_wanted(c, 3))
        UNSUPPORTED(c, "its output 3 is not supported");
}

/* How many keys a query sees on one side of its own; if it is not given, more than there can be. */
static int64_t window_side(Context *c, const char *name)
{
    int64_t side = int_attribute(c, name, -1);
    REQUIRE(c, side >= -1, "%s is %" PRId64 "; it must be -1 or more", name, side);
    return side < 0 || side > MAX_ELEMENTS ? MAX_ELEMENTS : side;
}

static void attention(Context *c)
{
    Value *query = input_by_heads(c, 0, "q_num_heads"),
          *new_key = input_by_heads(c, 1, "kv_num_heads");
    Value *key = after_past(c, new_key, 4),
          *value = after_past(c, input_by_heads(c, 2, "kv_num_heads"), 5);
    Masking mask = read_mask(c, query->dtype, key->shape.dims[2]);
    int64_t left = window_side(c, "left_window_size"), right = window_side(c, "right_window_size");
    right = int_attribute(c, "is_causal", 0) ? 0 : right;
    PolyopAttentionOptions options = {.scale = real_attribute(c, "scale", 0),
                                      .causal = true,
                                      .causal_offset =
                                          key->shape.dims[2] - new_key->shape.dims[2] + right,
                                      .window = left + 1 + right};
    if (options.scale == 0 && find_attribute(c->node, "scale"))
        query = value_times(c, query, 0);
    give_like_first_input(c, value_attention(c, query, key, value, mask, options));
    give(c, 1, key);
    give(c, 2, value);
}

/* Its second axis is the tokens', and may be 1. */
static Value *for_each_token(Context *c, Value *value, const Value *x)
{
    Shape shape = value->shape;
    shape.dims[1] = x->shape.dims[2];
    return shape.ndim > 1 && value->shape.dims[1] == 1 && shape.dims[1] != 1
               ? value_broadcast(c, value, shape)
               : value;
}

static Tensor rotation_table(Context *c, int index, int64_t pairs, const Value *x)
{
    int rank = optional_input(c, 3) ? 2 : 3;
    Value *table = value_narrow(c, input_of_rank(c, index, rank, rank), rank - 1, 0, pairs);
    table = rank == 3 ? for_each_token(c, table, x) : table;
    return tensor_natural(c, value_cast(c, table, x->dtype));
}

static void rotary_embedding(Context *c)
{
    Value *x = input_by_heads(c, 0, "num_heads");
    int64_t width = x->shape.dims[3], rotated = int_attribute(c, "rotary_embedding_dim", 0);
    rotated = rotated ? rotated : width;
    REQUIRE(c, rotated >= 0 && rotated <= width && rotated % 2 == 0,
            "it turns %" PRId64 " elements of a head; that must be even, and at most %" PRId64,
            rotated, width);
    PolyopRotaryOptions options = {sizeof options,
                                   .interleaved = int_attribute(c, "interleaved", 0),
                                   .heads_last = value_lies_in(x, HEADS_LAST)};
    Order order = options.heads_last ? HEADS_LAST : NATURAL_ORDER;
    Tensor rows = tensor_with_gaps(c, x, order), cosines = rotation_table(c, 1, rotated / 2, x),
           sines = rotation_table(c, 2, rotated / 2, x), y = NULL;
    Value *positions = optional_input(c, 3) ? for_each_token(c, input(c, 3), x) : NULL;
    check(c, polyop_rotary_embedding(rows, cosines, sines, tensor_natural(c, positions), &options,
                                     &y));
    give_like_first_input(c, value_of(c, y, x->dtype, order));
}

const Handler attention_handlers[] = {
    {"Attention", attention,
     "is_causal, kv_num_heads, q_num_heads, qk_matmul_output_mode, scale, softcap, "
     "softmax_precision, left_window_size, right_window_size",
     .check = check_attention},
    {"RotaryEmbedding", rotary_embedding, "interleaved, num_heads, rotary_embedding_dim",
     .check = check_floating},
    {0},
};
