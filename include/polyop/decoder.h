/* Writing with a language model, a token at a time. This is part of libpolyop_onnx.
 *
 * The model takes input_ids, perhaps attention_mask and position_ids, and a cache as inputs named
 * past_key_values.X or past_X. It gives logits, and the cache as present.X or present_X. The cache
 * never leaves the device. Where GroupQueryAttention reads it, as in the files of
 * onnxruntime-genai, it grows in place and a token is one replay; any other is copied, and planned
 * for, at each step. */
#ifndef POLYOP_DECODER_H
#define POLYOP_DECODER_H

#include <polyop/onnx.h>

typedef struct PolyopDecoder PolyopDecoder;

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopDecoderOptions) */
    double temperature; /* these three are as in PolyopSamplingOptions: the default is greedy */
    int64_t top_k;
    double top_p;
    int64_t seed; /* 0 draws a new one */
} PolyopDecoderOptions;

/* A decoder is one text, and keeps its model alive; several may share one. One thread at a time may
 * use it. A model with other inputs or outputs than the above is NOT_SUPPORTED. */
POLYOP_ONNX_API PolyopStatus polyop_decoder_create(PolyopModel *model,
                                                   const PolyopDecoderOptions *options,
                                                   PolyopDecoder **decoder);
/* NULL is ignored. */
POLYOP_ONNX_API void polyop_decoder_release(PolyopDecoder *decoder);

/* Adds one or more tokens to the text, and chooses the one that follows. That one is not added:
 * give it to the next call. On failure, as when the text outgrows the model's positions, it stays
 * as it was. */
POLYOP_ONNX_API PolyopStatus polyop_decoder_step(PolyopDecoder *decoder, const int64_t *tokens,
                                                 int tokens_len, int64_t *next);

/* How many tokens the text has; 0 for NULL. */
POLYOP_ONNX_API int64_t polyop_decoder_length(const PolyopDecoder *decoder);
/* Forgets all but so many. More than there are is OUT_OF_RANGE. */
POLYOP_ONNX_API PolyopStatus polyop_decoder_rewind(PolyopDecoder *decoder, int64_t length);

#endif
