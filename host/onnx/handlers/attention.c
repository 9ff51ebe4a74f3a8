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

Value *value_by_heads(Context *c, Value *x, int64_t heads)
{
    REQUIRE(c, heads > 0 && x->shape.dims[2] % heads == 0,
            "%s cannot be divided into %" PRId64 " heads", shape_text(&x->shape).text, heads);
    Shape shape = SHAPE(x->shape.dims[0], x->shape.dims[1], heads, x->shape.dims[2] / heads);
    return value_transpose(c, value_reshape(c, x, shape), HEADS_LAST);
}

Value *value_joining_heads(Context *c, Value *x)
{
    const int64_t *dims = x->shape.dims;
    return value_reshape(c, value_transpose(c, x, HEADS_LAST),
                         SHAPE(dims[0], dims[2], dims[1] * dims[3]));
}

static Value *input_by_heads(Context *c, int index, const char *head_count)
{
    Value *x = input_of_rank(c, index, 3, 4);
    return x->shape.ndim == 4 ? x : value_by_heads(c, x, required_int(c, head_count));
}

static void give_like_first_input(Context *c, Value *y)
{
    give(c, 0, input(c, 0)->shape.ndim == 3 ? value_joining_heads(c, y) : y);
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

/* How many keys a query sees on one side of its own; if it is not given, more than there can be. */
static int64_t window_side(Context *c, const char *name)
{
    int64_t side = int_attribute(c, name, -1);
    REQUIRE(c, side >= -1, "%s is %" PRId64 "; it must be -1 or more", name, side);
    return side < 0 || side > MAX_ELEMENTS ? MAX_ELEMENTS : side;
}

/* Where each sample's queries are among its keys, as a mask; `lengths` may be NULL. */
static Value *visible_keys(Context *c, int64_t queries, int64_t keys, Value *lengths,
                           PolyopAttentionOptions band)
{
    Value *key = value_range(c, keys),
          *ahead = value_sub(c, key, value_unsqueeze(c, value_range(c, queries), 1));
    if (lengths)
        lengths = value_along(c, value_cast(c, lengths, TYPE_INT64), 0, 4);
    if (lengths && !optional_input(c, 4))
        ahead = value_sub(c, ahead, value_plus(c, lengths, -(double)queries));
    Value *visible = value_binary(
        c, POLYOP_BINARY_AND,
        value_binary_with(c, POLYOP_BINARY_LESS_OR_EQUAL, ahead, (double)band.causal_offset),
        value_binary_with(c, POLYOP_BINARY_GREATER, ahead,
                          (double)(band.causal_offset - band.window)));
    return lengths ? value_binary(c, POLYOP_BINARY_AND, visible,
                                  value_binary(c, POLYOP_BINARY_LESS, key, lengths))
                   : visible;
}

static Masking with_visible(Context *c, Masking mask, Value *visible)
{
    if (mask.addends)
        mask.addends =
            value_where(c, visible, mask.addends, value_scalar(c, mask.addends->dtype, -INFINITY));
    else
        mask.keeps = mask.keeps ? value_binary(c, POLYOP_BINARY_AND, mask.keeps, visible) : visible;
    return mask;
}

/* For what needs the scores themselves. The mask has all that excludes a key. */
static Value *attend_by_scores(Context *c, Value *query, Value *key, Value *value, Masking mask,
                               double scale)
{
    enum {
        AFTER_PRODUCT,
        AFTER_CAP,
        AFTER_MASK,
        AFTER_SOFTMAX,
        STAGE_COUNT
    };
    int64_t heads = query->shape.dims[1], key_heads = key->shape.dims[1],
            wanted = int_attribute(c, "qk_matmul_output_mode", 0);
    REQUIRE(c, key_heads > 0 && heads % key_heads == 0,
            "there are %" PRId64 " heads of queries and %" PRId64
            " of keys; the first must be a multiple",
            heads, key_heads);
    REQUIRE(c, wanted >= 0 && wanted < STAGE_COUNT,
            "qk_matmul_output_mode is %" PRId64 "; it must be 0 to 3", wanted);
    double cap = real_attribute(c, "softcap", 0);
    key = value_transpose(c, value_repeat(c, value_widened(c, key), 1, heads / key_heads),
                          transposed_order(4));
    Value *stages[STAGE_COUNT],
        *scores = value_matmul(c, value_times(c, value_widened(c, query), scale), key);
    stages[AFTER_PRODUCT] = scores;
    if (cap > 0)
        scores = value_times(
            c, value_activate(c, ACTIVATION_TANH, value_times(c, scores, 1 / cap), 0, 0), cap);
    stages[AFTER_CAP] = scores;
    Value *excluded = value_scalar(c, scores->dtype, -INFINITY),
          *nothing = value_scalar(c, scores->dtype, 0);
    Value *addends = mask.addends ? value_widened(c, mask.addends)
                                  : value_where(c, mask.keeps, nothing, excluded);
    stages[AFTER_MASK] = scores = value_add(c, scores, addends);
    Value *sees_none = value_binary(
        c, POLYOP_BINARY_EQUAL,
        value_reduce(c, POLYOP_BINARY_MAX, addends, 1u << (addends->shape.ndim - 1)), excluded);
    stages[AFTER_SOFTMAX] = value_where(c, sees_none, nothing, value_softmax(c, scores, 3, false));
    give(c, 3, value_cast(c, stages[wanted], query->dtype));
    value = value_cast(c, value_repeat(c, value, 1, heads / key_heads), scores->dtype);
    return value_cast(c, value_matmul(c, stages[AFTER_SOFTMAX], value), query->dtype);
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
    PolyopAttentionOptions options = {
        .scale = real_attribute(c, "scale", 1 / sqrt(fmax((double)query->shape.dims[3], 1))),
        .causal = true,
        .causal_offset = key->shape.dims[2] - new_key->shape.dims[2] + right,
        .window = left + 1 + right};
    bool needs_scores = is_wanted(c, 3) || real_attribute(c, "softcap", 0) > 0,
         float16 = c->float16;
    if (needs_scores || optional_input(c, 6)) {
        c->float16 = false;
        mask = with_visible(c, mask,
                            visible_keys(c, query->shape.dims[2], key->shape.dims[2],
                                         optional_input(c, 6), options));
        options = (PolyopAttentionOptions){.scale = options.scale};
        c->float16 = float16;
    }
    if (options.scale == 0)
        query = value_times(c, query, 0);
    give_like_first_input(c, needs_scores
                                 ? attend_by_scores(c, query, key, value, mask, options.scale)
                                 : value_attention(c, query, key, value, mask, options));
    give(c, 1, key);
    give(c, 2, value);
}

Value *value_rotated(Context *c, Value *x, Tensor cosines, Tensor sines, Value *positions)
{
    PolyopRotaryOptions options = {sizeof options,
                                   .interleaved = int_attribute(c, "interleaved", 0),
                                   .heads_last = value_lies_in(x, HEADS_LAST)};
    Order order = options.heads_last ? HEADS_LAST : NATURAL_ORDER;
    Tensor rows = tensor_with_gaps(c, x, order), y = NULL;
    check(c, polyop_rotary_embedding(rows, cosines, sines, tensor_natural(c, positions), &options,
                                     &y));
    return value_of(c, y, x->dtype, order);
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
    Tensor cosines = rotation_table(c, 1, rotated / 2, x),
           sines = rotation_table(c, 2, rotated / 2, x);
    Value *positions = optional_input(c, 3) ? for_each_token(c, input(c, 3), x) : NULL;
    give_like_first_input(c, value_rotated(c, x, cosines, sines, positions));
}

const Handler attention_handlers[] = {
    {"Attention", attention,
     "is_causal, kv_num_heads, q_num_heads, qk_matmul_output_mode, scale, softcap, "
     "softmax_precision, left_window_size, right_window_size",
     .check = check_floating},
    {"RotaryEmbedding", rotary_embedding, "interleaved, num_heads, rotary_embedding_dim",
     .check = check_floating},
    {0},
};
