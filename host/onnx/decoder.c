/* The public functions of polyop/decoder.h. */
#include "base/numbers.h"
#include "base/versioned.h"
#include "onnx/load.h"

#include <inttypes.h>
#include <polyop/decoder.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_PIECE = 256, /* of a prompt, which bounds the activations */
    FIRST_CAPACITY = 256,
    MAX_LENGTH = 1 << 24
};

typedef enum {
    FEED_IDS,
    FEED_MASK,
    FEED_POSITIONS,
    FEED_HAS_PAST,
    FEED_PAST
} FeedKind;

typedef struct {
    FeedKind kind;
    int present; /* the output that a past comes back as */
} Feed;

struct PolyopDecoder {
    PolyopModel *model;
    PlanCache plans;
    Feed *feeds;
    Tensor *caches, *inputs, *outputs,
        *nothing; /* all as long as the model's inputs, but the third */
    Tensor draw;
    PolyopSamplingOptions sampling;
    uint64_t seed;
    int logits;
    bool is_in_place;
    int64_t length, capacity;
};

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static int find_output(const Program *program, const char *prefix, const char *rest)
{
    for (int i = 0; rest && i < program->output_count; i++) {
        const char *own = after(program->outputs[i].description.name, prefix);
        if (own && !strcmp(own, rest))
            return i;
    }
    return -1;
}

/* Whether the slot is that operator's result on the mask, but for its type, its shape and a
 * constant. */
static bool comes_from(const Slot *slot, const char *operation, const Slot *mask)
{
    while (slot &&
           node_is_any(slot->producer,
                       "Add, Cast, Gather, Identity, Reshape, Slice, Squeeze, Sub, Unsqueeze") &&
           (!node_input(slot->producer, 1) || slot->producer->inputs[1]->is_constant))
        slot = node_input(slot->producer, 0);
    slot = node_input(producer_if(slot, operation), 0);
    return slot &&
           (slot == mask || (slot->uses == 1 && node_input(producer_if(slot, "Cast"), 0) == mask));
}

/* The mask is then as long as the cache, with zeros at its end. Its sum must be all that gives the
 * position, and its length all that gives the cache's. */
static bool is_written_in_place(const Slot *past, const Slot *present, const Slot *mask)
{
    const Node *node = past->reader;
    return mask && mask->uses == 2 && past->uses == 1 && present->uses == 1 &&
           node_is(node, "com.microsoft.GroupQueryAttention") && present->producer == node &&
           comes_from(node_input(node, 5), "ReduceSum", mask) &&
           comes_from(node_input(node, 6), "Shape", mask);
}

static const Slot *find_input(const Program *program, const char *name)
{
    for (int i = 0; i < program->input_count; i++)
        if (!strcmp(program->inputs[i].description.name, name))
            return program->inputs[i].slot;
    return NULL;
}

static Status find_ports(const char *function, PolyopDecoder *decoder)
{
    static const char *const names[] = {"input_ids", "attention_mask", "position_ids",
                                        "use_cache_branch"};
    const Program *program = &decoder->model->program;
    unsigned kinds = 0;
    decoder->is_in_place = true;
    for (int i = 0; i < program->input_count; i++) {
        const PolyopModelPort *port = &program->inputs[i].description;
        Feed *feed = &decoder->feeds[i];
        while (feed->kind < FEED_PAST && strcmp(port->name, names[feed->kind]) != 0)
            feed->kind++;
        kinds |= 1u << feed->kind;
        if (feed->kind != FEED_PAST)
            continue;
        feed->present = MAX(find_output(program, "present.", after(port->name, "past_key_values.")),
                            find_output(program, "present_", after(port->name, "past_")));
        if (feed->present < 0 || port->shape.ndim != 4)
            return refuse(function, STATUS_NOT_SUPPORTED,
                          "the model has the input \"%.100s\"; beside input_ids, attention_mask "
                          "and position_ids, each must be a "
                          "past of 4 dimensions that comes back as a present",
                          port->name);
        decoder->is_in_place &=
            is_written_in_place(program->inputs[i].slot, program->outputs[feed->present].slot,
                                find_input(program, names[FEED_MASK]));
    }
    decoder->logits = find_output(program, "logits", "");
    if (decoder->logits < 0 || !(kinds >> FEED_IDS & 1) || !(kinds >> FEED_PAST & 1))
        return refuse(
            function, STATUS_NOT_SUPPORTED,
            "the model lacks input_ids, logits or a cache; export it with its past key values");
    return STATUS_SUCCESS;
}

static Status passed_on(const char *function, Status status)
{
    return status ? refuse(function, status, "%s", polyop_last_error()) : STATUS_SUCCESS;
}

static PolyopDevice *device_of(const PolyopDecoder *decoder)
{
    return polyop_tensor_device(decoder->model->anchor);
}

/* Bad options show here, rather than at the first step. */
static Status prepare_sampling(PolyopDecoder *decoder)
{
    Tensor logits = NULL, token = NULL, fresh = NULL;
    Status status =
        polyop_tensor_create(device_of(decoder), TYPE_FLOAT32, SHAPE(0, 1), NULL, &logits);
    if (!status)
        status = polyop_tensor_create(device_of(decoder), TYPE_FLOAT32, SHAPE(0), NULL, &fresh);
    if (!status)
        status = polyop_sample(logits, fresh, &decoder->sampling, &token);
    if (!status)
        status = polyop_tensor_create(device_of(decoder), TYPE_FLOAT32, (Shape){0}, NULL,
                                      &decoder->draw);
    polyop_tensor_keep(decoder->draw);
    polyop_tensor_release(logits);
    polyop_tensor_release(token);
    polyop_tensor_release(fresh);
    return status;
}

PolyopStatus polyop_decoder_create(PolyopModel *model, const PolyopDecoderOptions *given,
                                   PolyopDecoder **result)
{
    PolyopDecoderOptions options = {0};
    Error error = {0};
    if (!model || !result)
        return refuse(__func__, model ? STATUS_INVALID_ARGUMENT : STATUS_UNINITIALIZED_OBJECT,
                      "%s is NULL; it is required", model ? "decoder" : "model");
    if (given && versioned_read("options", given, &options, sizeof options, &error))
        return refuse(__func__, error.status, "%s", error.text);
    PolyopDecoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return refuse(__func__, STATUS_ALLOC_FAILED, "out of host memory");
    atomic_fetch_add(&model->decoders, 1);
    size_t count = (size_t)model->program.input_count + (size_t)model->program.optional_count + 1;
    *decoder = (PolyopDecoder){
        model, .feeds = calloc(count, sizeof(Feed)),
        .caches = calloc(3 * count + (size_t)model->program.output_count, sizeof(Tensor)),
        .sampling = {sizeof decoder->sampling, options.temperature, options.top_k, options.top_p},
        .seed = options.seed ? (uint64_t)options.seed
                             : (uint64_t)(os_seconds() * 1e9) ^ (uintptr_t)decoder};
    Status status = decoder->feeds && decoder->caches
                        ? find_ports(__func__, decoder)
                        : refuse(__func__, STATUS_ALLOC_FAILED, "out of host memory");
    if (!status)
        status = passed_on(__func__, prepare_sampling(decoder));
    if (status) {
        polyop_decoder_release(decoder);
        return status;
    }
    decoder->inputs = decoder->caches + count;
    decoder->nothing = decoder->inputs + count;
    decoder->outputs = decoder->nothing + count;
    *result = decoder;
    return STATUS_SUCCESS;
}

void polyop_decoder_release(PolyopDecoder *decoder)
{
    if (!decoder)
        return;
    plans_clear(&decoder->plans);
    for (int i = 0; decoder->caches && i < decoder->model->program.input_count; i++)
        polyop_tensor_release(decoder->caches[i]);
    polyop_tensor_release(decoder->draw);
    polyop_model_release(decoder->model);
    free(decoder->caches);
    free(decoder->feeds);
    free(decoder);
}

static Value *choose_token(Context *c, Value *logits, const void *argument)
{
    const PolyopDecoder *decoder = argument;
    REQUIRE(c, logits->shape.ndim >= 1 && value_count(logits) > 0,
            "logits is %s; it must have a row for each token", shape_text(&logits->shape).text);
    int64_t vocabulary = logits->shape.dims[logits->shape.ndim - 1],
            rows = value_count(logits) / vocabulary;
    logits = value_select(c, value_reshape(c, logits, SHAPE(rows, vocabulary)), 0, rows - 1);
    if (decoder->sampling.temperature == 0)
        return value_argmax(c, logits, 0);
    Tensor token = NULL;
    check(c, polyop_sample(tensor_natural(c, logits), decoder->draw, &decoder->sampling, &token));
    return value_of(c, token, TYPE_INT64, NATURAL_ORDER);
}

/* SplitMix64 of the seed and the place in the text. */
static float draw_at(uint64_t seed, int64_t position)
{
    uint64_t bits = seed + (uint64_t)position * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return (float)((bits ^ bits >> 31) >> 40) * 0x1p-24f;
}

typedef struct {
    const int64_t *tokens;
    int64_t count, capacity; /* the second is the caches' after it */
} Piece;

/* A cache that does not grow in place may be longer than the text, after a rewind or a failure. */
static Status make_past(PolyopDecoder *decoder, int index, Tensor *past)
{
    const PolyopModelPort *port = &decoder->model->program.inputs[index].description;
    if (!decoder->caches[index])
        return polyop_tensor_create(
            device_of(decoder), port->dtype,
            SHAPE(1, MAX(port->shape.dims[1], 0), 0, MAX(port->shape.dims[3], 0)), NULL, past);
    int64_t start = 0, end = decoder->is_in_place ? decoder->capacity : decoder->length;
    return polyop_view_slice(decoder->caches[index], (const int[]){2}, 1, &start, &end, NULL, past);
}

static Status make_input(PolyopDecoder *decoder, const Piece *piece, int index, Tensor *input)
{
    FeedKind kind = decoder->feeds[index].kind;
    if (kind == FEED_PAST)
        return make_past(decoder, index, input);
    DataType dtype = decoder->model->program.inputs[index].description.dtype;
    Shape shape = kind == FEED_HAS_PAST
                      ? SHAPE(1)
                      : SHAPE(1, kind == FEED_MASK ? piece->capacity : piece->count);
    size_t size = polyop_dtype_size(dtype);
    char *data = malloc((size_t)shape_count(&shape) * size);
    if (!data)
        return refuse("making inputs", STATUS_ALLOC_FAILED, "out of host memory");
    for (int64_t i = 0; i < shape_count(&shape); i++) {
        int64_t whole = kind == FEED_IDS         ? piece->tokens[i]
                        : kind == FEED_POSITIONS ? decoder->length + i
                        : kind == FEED_MASK      ? i < decoder->length + piece->count
                                                 : decoder->length > 0;
        number_store(dtype, number_cast(TYPE_INT64, (Number){whole}, dtype),
                     data + (size_t)i * size);
    }
    Status status = polyop_tensor_create(device_of(decoder), dtype, shape, data, input);
    free(data);
    return status;
}

/* The run that makes the caches longer takes them as any inputs, and its outputs are the new ones.
 * Its tensors are in the caller's scope. */
static Status run_piece(const char *function, PolyopDecoder *decoder, const Piece *piece,
                        int64_t *next)
{
    const Program *program = &decoder->model->program;
    bool grows = !decoder->is_in_place || piece->capacity != decoder->capacity;
    float draw = draw_at(decoder->seed, decoder->length + piece->count);
    Status status = decoder->sampling.temperature > 0
                        ? polyop_tensor_write(decoder->draw, &draw, sizeof draw)
                        : STATUS_SUCCESS;
    for (int i = 0; !status && i < program->input_count; i++)
        if (grows || decoder->feeds[i].kind != FEED_PAST)
            status = make_input(decoder, piece, i, &decoder->inputs[i]);
    if (status)
        return passed_on(function, status);
    decoder->plans.has_foreseen |= decoder->is_in_place;
    Decoding decoding = {grows ? decoder->nothing : decoder->caches, decoder->logits, choose_token,
                         decoder};
    status = run_model(function, decoder->model,
                       (Exchange){decoder->inputs, program->input_count, decoder->outputs,
                                  program->output_count, .plans = &decoder->plans,
                                  .decoding = &decoding});
    if (!status)
        status = passed_on(
            function, polyop_tensor_read(decoder->outputs[decoder->logits], next, sizeof *next));
    if (status)
        return status;
    if (grows && decoder->is_in_place)
        plans_clear(&decoder->plans); /* which write to the old ones */
    for (int i = 0; grows && i < program->input_count; i++)
        if (decoder->feeds[i].kind == FEED_PAST)
            polyop_tensor_replace(&decoder->caches[i], decoder->outputs[decoder->feeds[i].present]);
    decoder->capacity = piece->capacity;
    decoder->length += piece->count;
    return STATUS_SUCCESS;
}

PolyopStatus polyop_decoder_step(PolyopDecoder *decoder, const int64_t *tokens, int tokens_len,
                                 int64_t *next)
{
    if (!decoder)
        return refuse(__func__, STATUS_UNINITIALIZED_OBJECT, "decoder is NULL; it is required");
    if (!tokens || !next)
        return refuse(__func__, STATUS_INVALID_ARGUMENT, "%s is NULL; it is required",
                      tokens ? "next" : "tokens");
    int64_t before = decoder->length, chosen = 0, capacity = MAX(decoder->capacity, FIRST_CAPACITY);
    if (tokens_len < 1 || tokens_len > MAX_LENGTH - before)
        return refuse(__func__, STATUS_INVALID_ARGUMENT,
                      "tokens_len is %d; it must be 1 to %" PRId64, tokens_len,
                      MAX_LENGTH - before);
    for (int i = 0; i < tokens_len; i++)
        if (tokens[i] < 0 || tokens[i] > INT32_MAX)
            return refuse(__func__, STATUS_INVALID_ARGUMENT,
                          "tokens[%d] is %" PRId64 "; it must be one of the model's", i, tokens[i]);
    while (capacity < before + tokens_len)
        capacity *= 2;
    Status status = STATUS_SUCCESS;
    for (int done = 0; !status && done < tokens_len; done += LONGEST_PIECE) {
        Piece piece = {tokens + done, MIN(tokens_len - done, LONGEST_PIECE), capacity};
        if (!decoder->is_in_place)
            piece.capacity = decoder->length + piece.count;
        status = passed_on(__func__, polyop_scope_begin());
        if (!status) {
            status = run_piece(__func__, decoder, &piece, &chosen);
            polyop_scope_end();
        }
    }
    if (status)
        decoder->length = before;
    else
        *next = chosen;
    return status;
}

int64_t polyop_decoder_length(const PolyopDecoder *decoder)
{
    return decoder ? decoder->length : 0;
}

PolyopStatus polyop_decoder_rewind(PolyopDecoder *decoder, int64_t length)
{
    if (!decoder)
        return refuse(__func__, STATUS_UNINITIALIZED_OBJECT, "decoder is NULL; it is required");
    if (length < 0 || length > decoder->length)
        return refuse(__func__, STATUS_OUT_OF_RANGE,
                      "length is %" PRId64 "; it must be 0 to %" PRId64, length, decoder->length);
    decoder->length = length;
    return STATUS_SUCCESS;
}
