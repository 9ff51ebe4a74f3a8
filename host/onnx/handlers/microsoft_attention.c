/* ONNX Runtime's operators for transformers, as its optimizer and its model builder write them. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void refuse_inputs(Context *c, const int *indices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (node_input(c->node, indices[i]))
            UNSUPPORTED(c, "it has input %d, which is not supported", indices[i]);
    if (is_wanted(c, 3))
        UNSUPPORTED(c, "its output 3 is not supported");
    check_floating(c);
}

/* A view, which attention reads where it lies. */
static Value *part_of(Context *c, Value *x, int axis, int64_t start, int64_t length)
{
    tensor_natural(c, x);
    c->slices_in_place = true;
    Value *part = value_narrow(c, x, axis, start, length);
    c->slices_in_place = false;
    return part;
}

static int64_t head_count(Context *c, const char *name)
{
    int64_t count = required_int(c, name);
    REQUIRE(c, count > 0 && count <= INT16_MAX, "%s is %" PRId64 "; it must be 1 to %d", name,
            count, INT16_MAX);
    return count;
}

/* A mask of ones and zeros, or each sample's end and perhaps its start, as [B,1,L or 1,keys]. */
static Value *kept_keys(Context *c, Value *mask, int64_t batch, int64_t keys)
{
    if (mask->shape.ndim > 1) {
        Value *kept = value_binary_with(c, POLYOP_BINARY_GREATER, mask, 0);
        while (kept->shape.ndim < 4)
            kept = value_unsqueeze(c, kept, 1);
        return kept;
    }
    REQUIRE(c, value_count(mask) == batch || value_count(mask) == 2 * batch,
            "the mask is %s; as a vector it must have one or two entries for each sample",
            shape_text(&mask->shape).text);
    Value *key = value_cast(c, value_range(c, keys), mask->dtype);
    Value *kept = value_binary(c, POLYOP_BINARY_LESS, key,
                               value_along(c, value_narrow(c, mask, 0, 0, batch), 0, 4));
    if (value_count(mask) == batch)
        return kept;
    Value *starts = value_along(c, value_narrow(c, mask, 0, batch, batch), 0, 4);
    return value_binary(c, POLYOP_BINARY_AND, kept,
                        value_binary(c, POLYOP_BINARY_GREATER_OR_EQUAL, key, starts));
}

/* Where there are keys after the last query's place, ONNX Runtime's causal attention lets that
 * query see them. So one query attends to all of a cache that the model has joined itself. */
static Value *seen_keys(Context *c, int64_t past, int64_t queries, int64_t keys)
{
    Value *row = value_along(c, value_range(c, queries), 2, 4);
    Value *is_last = value_binary_with(c, POLYOP_BINARY_EQUAL, row, (double)(queries - 1));
    Value *own = value_binary_with(c, POLYOP_BINARY_ADD, row, (double)past);
    return value_binary(c, POLYOP_BINARY_OR, is_last,
                        value_binary(c, POLYOP_BINARY_LESS_OR_EQUAL, value_range(c, keys), own));
}

/* The operands are by heads. */
static void attend(Context *c, Value *const operands[3], int64_t past, Value *mask, Value *addends)
{
    Value *query = operands[0];
    if (mask) {
        Value *kept = kept_keys(c, mask, query->shape.dims[0], operands[1]->shape.dims[2]);
        Value *filter =
            value_where(c, kept, value_scalar(c, query->dtype, 0),
                        value_scalar(c, query->dtype,
                                     fmax(real_attribute(c, "mask_filter_value", -10000),
                                          -dtype_largest(query->dtype))));
        addends = addends ? value_add(c, addends, filter) : filter;
    }
    PolyopAttentionOptions options = {.scale = real_attribute(c, "scale", 0),
                                      .causal = int_attribute(c, "unidirectional", 0),
                                      .causal_offset = past};
    int64_t queries = query->shape.dims[2], keys = operands[1]->shape.dims[2];
    if (options.causal && keys > past + queries) {
        Value *filter =
            value_where(c, seen_keys(c, past, queries, keys), value_scalar(c, query->dtype, 0),
                        value_scalar(c, query->dtype, -INFINITY));
        addends = addends ? value_add(c, addends, filter) : filter;
        options.causal = false;
    }
    give(c, 0,
         value_joining_heads(c, value_attention(c, query, operands[1], operands[2],
                                                (Masking){.addends = addends}, options)));
}

static void check_self_attention(Context *c)
{
    if (int_attribute(c, "do_rotary", 0) || int_attribute(c, "past_present_share_buffer", 0))
        UNSUPPORTED(c, "do_rotary or past_present_share_buffer is on, which is not supported");
    refuse_inputs(c, NULL, 0);
}

static void self_attention(Context *c)
{
    Value *x = input_of_rank(c, 0, 3, 3), *weights = input_of_rank(c, 1, 2, 2),
          *past = optional_input(c, 4);
    Value *all = value_linear(c, x, weights, optional_input(c, 2)), *operands[3];
    Ints widths = ints_setting(c, "qkv_hidden_sizes", NO_INPUT);
    REQUIRE(c, widths.count == 0 || widths.count == 3,
            "qkv_hidden_sizes has %d entries; it must have 3", widths.count);
    for (int64_t i = 0, start = 0; i < 3; i++) {
        int64_t width = widths.count ? widths.at[i] : all->shape.dims[2] / 3;
        operands[i] =
            value_by_heads(c, part_of(c, all, 2, start, width), head_count(c, "num_heads"));
        start += width;
        if (past && i > 0)
            operands[i] = value_concat(
                c, (Value *[]){value_select(c, input_of_rank(c, 4, 5, 5), 0, i - 1), operands[i]},
                2, 2);
    }
    attend(c, operands, past ? past->shape.dims[3] : 0, optional_input(c, 3), optional_input(c, 5));
    if (is_wanted(c, 1))
        give(c, 1,
             value_concat(c,
                          (Value *[]){value_unsqueeze(c, operands[1], 0),
                                      value_unsqueeze(c, operands[2], 0)},
                          2, 0));
}

static void check_multi_head(Context *c)
{
    refuse_inputs(c, (const int[]){8, 9}, 2);
}

/* Operands may share a tensor, as [B,L,H,2 or 3,D]. Keys and values of rank 4 are by heads already.
 */
static Value *head_operand(Context *c, int index, int64_t *bias_start)
{
    int source = index;
    while (source > 0 && !optional_input(c, source))
        source--;
    Value *x = input_of_rank(c, source, source == index ? 3 : 5, 5), *bias = optional_input(c, 3);
    if (x->shape.ndim == 4 && index > 0)
        return x;
    if (x->shape.ndim == 5)
        x = value_joining_heads(c, value_move_axis(c, value_select(c, x, 3, index - source), 2, 1));
    REQUIRE(c, x->shape.ndim == 3, "the query is %s; it must have 3 or 5 dimensions",
            shape_text(&x->shape).text);
    if (bias)
        x = value_add(c, x,
                      value_narrow(c, input_of_rank(c, 3, 1, 1), 0, *bias_start, x->shape.dims[2]));
    *bias_start += x->shape.dims[2];
    return value_by_heads(c, x, head_count(c, "num_heads"));
}

static void multi_head(Context *c)
{
    Value *operands[3], *past = optional_input(c, 6);
    int64_t bias_start = 0;
    for (int i = 0; i < 3; i++) {
        operands[i] = head_operand(c, i, &bias_start);
        if (past && i > 0)
            operands[i] =
                value_concat(c, (Value *[]){input_of_rank(c, 5 + i, 4, 4), operands[i]}, 2, 2);
    }
    attend(c, operands, past ? past->shape.dims[2] : 0, optional_input(c, 4), optional_input(c, 5));
    give(c, 1, operands[1]);
    give(c, 2, operands[2]);
}

enum {
    PAST_KEY = 3,
    PAST_VALUE,
    LAST_POSITIONS,
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITIONS,
    ADDENDS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE,
    QUERY_NORM,
    KEY_NORM,
    QUERY_LENGTHS
};

static void check_grouped(Context *c)
{
    if (real_attribute(c, "softcap", 0) != 0 || int_attribute(c, "smooth_softmax", 0) > 0 ||
        !int_attribute(c, "causal", 1))
        UNSUPPORTED(c,
                    "it has softcap or smooth_softmax, or is not causal, which is not supported");
    if (strcmp(text_attribute(c, "k_quant_type", "NONE"), "NONE") != 0 ||
        strcmp(text_attribute(c, "v_quant_type", "NONE"), "NONE") != 0 ||
        int_attribute(c, "sliding_window_cache", 0))
        UNSUPPORTED(c, "its cache is quantised or slides, which is not supported");
    refuse_inputs(c, (const int[]){SINKS, KEY_SCALE, VALUE_SCALE, QUERY_LENGTHS}, 4);
}

/* As [B,L,heads,D]. */
static Tensor grouped_operand(Context *c, int index)
{
    int64_t heads = head_count(c, "num_heads"), key_heads = head_count(c, "kv_num_heads"),
            own = index ? key_heads : heads;
    bool is_packed = !optional_input(c, 1);
    Value *x = value_by_heads(c, input_of_rank(c, is_packed ? 0 : index, 3, 3),
                              is_packed ? heads + 2 * key_heads : own);
    x = value_move_axis(c, x, 1, 2);
    if (is_packed)
        x = part_of(c, x, 2, index ? heads + (index - 1) * key_heads : 0, own);
    Value *scale = index < 2 ? optional_input(c, QUERY_NORM + index) : NULL;
    double epsilon = real_attribute(c, index ? "k_norm_epsilon" : "q_norm_epsilon",
                                    real_attribute(c, "qk_norm_epsilon", 1e-6));
    if (scale)
        x = value_row_norm(c, &(NormOfRows){x, scale, .epsilon = epsilon, .axis = 3}, NULL);
    return tensor_with_gaps(c, x, NATURAL_ORDER);
}

/* The past with room for the new tokens: itself if a decoder owns it, and else a copy. */
static Value *cache_for(Context *c, int index, DataType dtype, Shape shape)
{
    Value *past = optional_input(c, index);
    Tensor tensor = NULL;
    if (!past || value_count(past) == 0) {
        check(c, polyop_fill(c->device, dtype, shape, 0, &tensor));
        return value_of(c, tensor, dtype, NATURAL_ORDER);
    }
    Shape own = shape;
    own.dims[2] = input_of_rank(c, index, 4, 4)->shape.dims[2];
    if (!shape_same_dims(&own, &past->shape))
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "input %d, a cache, is %s; beside these keys it must be %s", index,
             shape_text(&past->shape).text, shape_text(&own).text);
    if (past->is_cache)
        return past;
    const int room[8] = {[5] = (int)(shape.dims[2] - own.dims[2])};
    check(c, polyop_pad(tensor_natural(c, past), room, 8, NULL, 0, &tensor));
    return value_of(c, tensor, past->dtype, NATURAL_ORDER);
}

static void grouped_attention(Context *c)
{
    int64_t total = value_whole(c, input(c, TOTAL_LENGTH));
    Tensor query = grouped_operand(c, 0), key = grouped_operand(c, 1),
           value = grouped_operand(c, 2), y = NULL;
    Shape keys = polyop_tensor_shape(key);
    int64_t past =
        optional_input(c, PAST_KEY) ? input_of_rank(c, PAST_KEY, 4, 4)->shape.dims[2] : 0;
    REQUIRE(c, total >= keys.dims[1] && total <= MAX_ELEMENTS,
            "total_sequence_length is %" PRId64 "; it must be at least the %" PRId64 " new tokens",
            total, keys.dims[1]);
    Shape shape = SHAPE(keys.dims[0], keys.dims[2], MAX(total, past), keys.dims[3]);
    checked_count(c, &shape);
    DataType dtype = input(c, 0)->dtype;
    Value *key_cache = cache_for(c, PAST_KEY, dtype, shape),
          *value_cache = cache_for(c, PAST_VALUE, dtype, shape);

    bool rotates = int_attribute(c, "do_rotary", 0);
    Value *addends = optional_input(c, ADDENDS),
          *positions = rotates ? optional_input(c, POSITIONS) : NULL;
    if (addends)
        addends = value_with_length(c, input_of_rank(c, ADDENDS, 4, 4), 3, shape.dims[2]);
    PolyopCacheOptions options = {sizeof options, real_attribute(c, "scale", 0),
                                  MAX(int_attribute(c, "local_window_size", -1), 0),
                                  int_attribute(c, "rotary_interleaved", 0)};
    Tensor caches[] = {tensor_natural(c, key_cache), tensor_natural(c, value_cache)};
    Tensor cosines = rotates ? tensor_natural(c, input(c, COSINES)) : NULL,
           sines = rotates ? tensor_natural(c, input(c, SINES)) : NULL;
    Tensor lasts = tensor_flat(c, value_cast(c, input(c, LAST_POSITIONS), TYPE_INT32)),
           at = tensor_natural(c, positions);
    char owner[96];
    snprintf(owner, sizeof owner, " in GroupQueryAttention \"%.64s\"", c->node->name);
    CachedAttention job = {query,   key,     value, caches[0], caches[1],
                           lasts,   cosines, sines, at,        tensor_natural(c, addends),
                           options, owner};
    check(c, c->library->attend_cached(&job, &y));
    give(c, 0, value_joining_heads(c, value_of(c, y, dtype, ORDER(0, 2, 1, 3))));
    give(c, 1, key_cache);
    give(c, 2, value_cache);
}

static void check_rotary(Context *c)
{
    if (int_attribute(c, "is_packed_batching", 0))
        UNSUPPORTED(c, "is_packed_batching is on, which is not supported");
    check_floating(c);
}

static void rotary(Context *c)
{
    Value *given = input_of_rank(c, 0, 3, 4), *cosines = input_of_rank(c, 2, 2, 2),
          *positions = input(c, 1), *x = given;
    int64_t heads = int_attribute(c, "num_heads", 0),
            rotated = int_attribute(c, "rotary_embedding_dim", 0);
    int64_t pairs = rotated > 0 ? rotated / 2 : cosines->shape.dims[1];
    if (x->shape.ndim == 3)
        x = value_by_heads(c, x, heads ? heads : x->shape.dims[2] / MAX(2 * pairs, 1));
    if (positions->shape.ndim < 2) /* the first of them */
        positions = value_add(c, value_reshape(c, positions, SHAPE(1, 1)),
                              value_cast(c, value_range(c, x->shape.dims[2]), positions->dtype));
    Tensor first = tensor_natural(c, value_narrow(c, cosines, 1, 0, pairs));
    Value *y = value_rotated(
        c, x, first, tensor_natural(c, value_narrow(c, input_of_rank(c, 3, 2, 2), 1, 0, pairs)),
        positions);
    give(c, 0, given->shape.ndim == 3 ? value_joining_heads(c, y) : y);
}

static void embed(Context *c)
{
    Value *ids = input_of_rank(c, 0, 2, 2), *positions = optional_input(c, 8),
          *mask = optional_input(c, 7);
    Value *sum = value_gather(c, input_of_rank(c, 2, 2, 2), ids, 0),
          *of_positions = input_of_rank(c, 3, 2, 2);
    sum = value_add(c, sum,
                    positions ? value_gather(c, of_positions, positions, 0)
                              : value_narrow(c, of_positions, 0, 0, ids->shape.dims[1]));
    if (optional_input(c, 1))
        sum = value_add(c, sum,
                        value_gather(c, input_of_rank(c, 4, 2, 2), input_of_rank(c, 1, 2, 2), 0));
    give(c, 0,
         value_row_norm(c,
                        &(NormOfRows){sum, input(c, 5), input(c, 6),
                                      real_attribute(c, "epsilon", 1e-12), 2, true},
                        NULL));
    give(c, 2, sum);
    if (!is_wanted(c, 1))
        return;
    Value *ones =
        mask
            ? value_cast(c, value_binary_with(c, POLYOP_BINARY_EQUAL, input_of_rank(c, 7, 2, 2), 1),
                         TYPE_INT32)
            : value_filled(c, TYPE_INT32, ids->shape, 0);
    give(c, 1, value_select(c, value_reduce(c, POLYOP_BINARY_ADD, ones, 1u << 1), 1, 0));
}

const Handler microsoft_attention_handlers[] = {
    {"com.microsoft.Attention", self_attention,
     "do_rotary, mask_filter_value, num_heads, past_present_share_buffer, qkv_hidden_sizes, "
     "rotary_embedding_dim, scale, unidirectional",
     .check = check_self_attention},
    {"com.microsoft.EmbedLayerNormalization", embed, "epsilon, mask_index_type", .variant = 0},
    {"com.microsoft.GroupQueryAttention", grouped_attention,
     "causal, do_rotary, k_norm_epsilon, k_quant_type, kv_cache_bit_width, kv_num_heads, "
     "local_window_size, num_heads, q_norm_epsilon, qk_norm_epsilon, qk_output, "
     "rotary_interleaved, scale, sliding_window_cache, smooth_softmax, softcap, v_quant_type",
     .check = check_grouped},
    {"com.microsoft.MultiHeadAttention", multi_head,
     "mask_filter_value, num_heads, scale, unidirectional", .check = check_multi_head},
    {"com.microsoft.RotaryEmbedding", rotary,
     "interleaved, is_packed_batching, num_heads, rotary_embedding_dim, scale",
     .check = check_rotary},
    {0},
};
