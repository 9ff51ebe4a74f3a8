/* The loop of chat.py on token ids: prints the likeliest tokens that follow a prompt.
 *
 *     generate smol/model.onnx 20 2 1 4093 198 19556 2 198 1 520 9531 198
 */
#include <errno.h>
#include <inttypes.h>
#include <polyop/decoder.h>
#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TOKENS,
    STOP_TOKEN,
    PROMPT
};

static bool read_numbers(char *const *words, int count, int64_t *numbers)
{
    for (int i = 0; i < count; i++) {
        char *end;
        errno = 0;
        numbers[i] = strtoll(words[i], &end, 10);
        if (errno || end == words[i] || *end)
            return false;
    }
    return true;
}

static PolyopStatus generate(PolyopDecoder *decoder, const int64_t *numbers, int count)
{
    int64_t token = 0;
    PolyopStatus status = polyop_decoder_step(decoder, numbers + PROMPT, count - PROMPT, &token);
    for (int64_t i = 0; !status && i < numbers[MOST_TOKENS] && token != numbers[STOP_TOKEN]; i++) {
        printf("%" PRId64 "\n", token);
        fflush(stdout);
        status = polyop_decoder_step(decoder, &token, 1, &token);
    }
    return status;
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    int64_t *numbers = calloc((size_t)argc, sizeof *numbers);
    if (!numbers || count <= PROMPT || !read_numbers(argv + 2, count, numbers)) {
        fprintf(stderr, "usage: generate MODEL.onnx MOST_TOKENS STOP_TOKEN PROMPT_TOKEN...\n");
        free(numbers);
        return 2;
    }
    PolyopModel *model = NULL;
    PolyopDecoder *decoder = NULL;
    bool failed = polyop_model_load(argv[1], NULL, &model) ||
                  polyop_decoder_create(model, NULL, &decoder) || generate(decoder, numbers, count);
    if (failed)
        fprintf(stderr, "%s\n", polyop_last_error());
    polyop_decoder_release(decoder);
    polyop_model_release(model);
    free(numbers);
    return failed;
}
