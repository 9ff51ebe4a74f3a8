/* Layers that carry a state from one call to the next in place of a cache of keys. */
#include "onnx/handlers/handlers.h"

#include <math.h>

static void causal_convolution(Context *c)
{
    Value *x = input_of_rank(c, 0, 3, 3), *filter = input_of_rank(c, 1, 3, 3),
          *past = optional_input(c, 3);
    int64_t dilation = int_attribute(c, "dilation", 1), length = x->shape.dims[2];
    REQUIRE(c, dilation >= 1 && dilation <= INT16_MAX,
            "dilation is %" PRId64 "; it must be 1 to %d", dilation, INT16_MAX);
    Shape state = x->shape;
    state.dims[2] = (filter->shape.dims[2] - 1) * dilation;
    if (past && !shape_same_dims(&past->shape, &state))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "past_state is %s; it must be %s",
             shape_text(&past->shape).text, shape_text(&state).text);
    Value *whole = value_concat(
              c, (Value *[]){past ? past : value_filled(c, x->dtype, state, 0), x}, 2, 2),
          *y = x;
    PolyopConvOptions options = {.struct_size = sizeof options,
                                 .groups = (int)x->shape.dims[1],
                                 .dilation = {(int)dilation}};
    if (value_count(x) > 0) {
        Tensor bias = tensor_flat(c, optional_input(c, 2)), image = tensor_channels_last(c, whole),
               result = NULL;
        check(c,
              polyop_conv_forward(image, tensor_channels_last(c, filter), bias, &options, &result));
        y = value_of_layout(c, result, x->dtype);
    }
    give(c, 0,
         choice_attribute(c, "activation", "none, silu, swish")
             ? value_activate(c, ACTIVATION_SWISH, y, 1, 0)
             : y);
    give(c, 1, value_narrow(c, whole, 2, length, state.dims[2]));
}

/* As [B,heads,T,D] in float32, with each head repeated to make up so many. */
static Value *widened_heads(Context *c, int index, int64_t own_heads, int64_t heads)
{
    Value *x =
        value_by_heads(c, value_cast(c, input_of_rank(c, index, 3, 3), TYPE_FLOAT32), own_heads);
    REQUIRE(c, heads > 0 && heads % own_heads == 0,
            "there are %" PRId64 " heads; that must be a multiple of %" PRId64, heads, own_heads);
    return value_repeat(c, x, 1, heads / own_heads);
}

typedef struct {
    Value *query, *key, *value, *decay, *rate; /* the last two may be NULL */
} Tokens;

static Value *next_state(Context *c, const Tokens *all, int64_t step, Value *state)
{
    Value *key = value_narrow(c, all->key, 2, step, 1),
          *value = value_narrow(c, all->value, 2, step, 1);
    if (all->decay)
        state =
            value_mul(c, state, value_move_axis(c, value_narrow(c, all->decay, 2, step, 1), 2, 3));
    if (all->rate)
        value = value_mul(c, value_narrow(c, all->rate, 2, step, 1),
                          value_sub(c, value, value_matmul(c, key, state)));
    return value_add(c, state, value_mul(c, value_move_axis(c, key, 2, 3), value));
}

/* A token at a time. */
static void linear_attention(Context *c)
{
    enum {
        LINEAR = 1,
        GATED,
        DELTA
    };
    int rule = choice_attribute(c, "update_rule", "gated_delta, linear, gated, delta");
    int64_t of_keys = required_int(c, "kv_num_heads"), of_queries = required_int(c, "q_num_heads"),
            of_values = int_attribute(c, "v_num_heads", 0);
    int64_t heads = of_values ? of_values : of_keys;
    Tokens all = {widened_heads(c, 0, of_queries, of_values ? of_values : of_queries),
                  .key = widened_heads(c, 1, of_keys, heads)};
    all.value = widened_heads(c, 2, heads, heads);
    if (rule != LINEAR && rule != DELTA)
        all.decay = value_unary(c, POLYOP_UNARY_EXP, widened_heads(c, 4, heads, heads));
    if (rule != LINEAR && rule != GATED)
        all.rate = widened_heads(c, 5, input_of_rank(c, 5, 3, 3)->shape.dims[2], heads);
    const int64_t *dims = all.query->shape.dims, width = all.value->shape.dims[3];
    REQUIRE(c, dims[1] % heads == 0,
            "q_num_heads is %" PRId64 "; it must be a multiple of kv_num_heads", dims[1]);
    if (dims[2] > MAX_ROUNDS / 10)
        UNSUPPORTED(c, "there are %" PRId64 " tokens; the limit is %d", dims[2], MAX_ROUNDS / 10);
    Value *past = optional_input(c, 3),
          *state = past ? value_cast(c, past, TYPE_FLOAT32) : value_scalar(c, TYPE_FLOAT32, 0);
    state = value_broadcast(c, state, SHAPE(dims[0], heads, dims[3], width));
    DataType state_type = (past ? past : input(c, 0))->dtype;

    Value **outputs = SCRATCH(c, Value *, dims[2] + 1), **states = SCRATCH(c, Value *, dims[2] + 1);
    outputs[0] = value_on_host(c, TYPE_FLOAT32, SHAPE(dims[0], dims[1], 0, width));
    states[0] = value_on_host(c, TYPE_FLOAT32, SHAPE(dims[0], 0, heads, dims[3], width));
    Value *holder = value_sequence(c, &state, 1); /* so that each state goes as the next comes */
    for (int64_t step = 0; step < dims[2]; step++) {
        Frame frame = frame_begin(c);
        state = value_retain(next_state(c, &all, step, state));
        value_release(holder->items[0]);
        holder->items[0] = state;
        Value *query = value_reshape(c, value_narrow(c, all.query, 2, step, 1),
                                     SHAPE(dims[0], heads, dims[1] / heads, dims[3]));
        outputs[step + 1] =
            value_reshape(c, value_matmul(c, query, state), SHAPE(dims[0], dims[1], 1, width));
        states[step + 1] = is_wanted(c, 2) ? value_unsqueeze(c, state, 1) : NULL;
        frame_end_keeping(c, frame, (Value *[]){outputs[step + 1], states[step + 1]}, 2);
    }
    double scale = real_attribute(c, "scale", 0);
    Value *y = value_times(c, value_concat(c, outputs, (int)dims[2] + 1, 2),
                           scale != 0 ? scale : 1 / sqrt((double)dims[3]));
    give_in_input_type(c, value_joining_heads(c, y));
    give(c, 1, value_cast(c, state, state_type));
    if (is_wanted(c, 2))
        give(c, 2, value_cast(c, value_concat(c, states, (int)dims[2] + 1, 1), state_type));
}

const Handler state_handlers[] = {
    {"CausalConvWithState", causal_convolution, "activation, dilation", .check = check_floating},
    {"LinearAttention", linear_attention,
     "chunk_size, kv_num_heads, q_num_heads, scale, update_rule, v_num_heads",
     .check = check_floating},
    {0},
};
