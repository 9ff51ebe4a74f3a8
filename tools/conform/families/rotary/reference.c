#include "reference.h"

static int64_t table_row(const Rotary *p, int64_t batch, int64_t position)
{
    const PolyopShape *tokens = p->positions ? &p->positions->shape : &p->cosines->shape;
    bool has_batches = (p->positions || tokens->ndim == 3) && tokens->dims[0] > 1;
    int64_t token = (has_batches ? batch * tokens->dims[1] : 0) + position;
    int64_t row = p->positions ? (int64_t)p->positions->values[token] : token;
    return row < 0 ? row + p->cosines->shape.dims[0] : row;
}

Array *reference_rotary(const Rotary *p)
{
    const int64_t *dims = p->input->shape.dims;
    int64_t pairs = p->cosines->shape.dims[p->cosines->shape.ndim - 1];
    Array *output = array_result(p->input, p->input->shape);
    for (int64_t line = 0; line < dims[0] * dims[1] * dims[2]; line++) {
        int64_t position = p->options.heads_last ? line / dims[2] % dims[1] : line % dims[2];
        int64_t angles = table_row(p, line / dims[2] / dims[1], position) * pairs,
                start = line * dims[3];
        for (int64_t i = 0; i < pairs; i++) {
            int64_t a = start + (p->options.interleaved ? 2 * i : i),
                    b = a + (p->options.interleaved ? 1 : pairs);
            double cosine = p->cosines->values[angles + i];
            double sine = p->sines->values[angles + i] * (p->options.inverse ? -1 : 1);
            array_accumulate(output, a, p->input->values[a] * cosine);
            array_accumulate(output, a, -p->input->values[b] * sine);
            array_accumulate(output, b, p->input->values[a] * sine);
            array_accumulate(output, b, p->input->values[b] * cosine);
        }
        for (int64_t i = start + 2 * pairs; i < start + dims[3]; i++)
            output->values[i] = p->input->values[i];
    }
    return output;
}
