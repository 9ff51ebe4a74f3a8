/* Writes changed copies of the seeds, the same ones every time: write_mutants FOLDER COUNT SEED...
 * A search that follows coverage cannot be repeated, whatever its seed: the library's paths depend
 * on addresses, threads and the clock. */
#include "fuzzer.h"

#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_BYTES = 8192
};

static unsigned state = 1;

/* In libFuzzer's place. The mutator of models also passes on here whatever is not a model. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size)
{
    (void)max_size;
    if (size == 0)
        return 0;
    size_t at = draw(&state, size), from = draw(&state, size);
    unsigned kind = draw(&state, 16);
    if (kind == 0)
        return at;
    data[at] = (uint8_t)(kind < 4 ? data[from] : draw(&state, kind < 10 ? 16 : 256));
    return size;
}

static bool write_mutant(const char *seed, const char *folder, long number)
{
    static uint8_t data[MAX_BYTES];
    size_t size;
    void *original = os_file_read(seed, sizeof data, &size);
    if (!original)
        return false;
    memcpy(data, original, size);
    free(original);
    for (unsigned changes = 1 + draw(&state, 3); changes > 0; changes--)
        size = LLVMFuzzerCustomMutator(data, size, sizeof data, draw(&state, 1 << 24));
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld", folder, number);
    return os_file_replace(path, data, size);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fprintf(stderr, "usage: write_mutants FOLDER COUNT SEED...\n");
        return EXIT_FAILURE;
    }
    for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
        const char *seed = argv[3 + i % (argc - 3)];
        if (!write_mutant(seed, argv[1], i)) {
            fprintf(stderr, "no mutant of %s could be written to %s\n", seed, argv[1]);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
