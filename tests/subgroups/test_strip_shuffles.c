/* lavapipe has shuffles, so its validation layer would not notice one that was left in. That a
 * stripped module is valid, and right, it does show: in vulkan.weak. */
#include "backend/vulkan/spirv.h"
#include "backend/vulkan/strip_shuffles.h"
#include "kernels/reduction.h"

#include <stdio.h>
#include <stdlib.h>

/* Capabilities and operations of any kind that concern subgroups. */
static int subgroup_instructions(const uint32_t *words, size_t bytes)
{
    int count = 0;
    const uint32_t *end = words + bytes / sizeof *words;
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in))
        count += opcode_of(in) == 17 ? in[1] >= 61 && in[1] <= 68
                                     : opcode_of(in) >= 333 && opcode_of(in) <= 366;
    return count;
}

int main(void)
{
    bool passed = true;
    for (int type = 0; type < 4; type++) {
        const uint32_t *words = reduce_elements_kernel.spirv[type][0].words;
        size_t bytes = reduce_elements_kernel.spirv[type][0].bytes;
        uint32_t *stripped = malloc(bytes);
        if (!stripped)
            return EXIT_FAILURE;
        int before = subgroup_instructions(words, bytes);
        int after = subgroup_instructions(stripped, strip_shuffles(words, bytes, stripped));
        free(stripped);
        printf("type %d: %d before, %d after\n", type, before, after);
        passed &= before > 1 && after == 0;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
