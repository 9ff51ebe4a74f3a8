#include "backend/vulkan/loop_exits.h"

#include "backend/vulkan/spirv.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOOP_CONTROL_UNROLL = 1,
    ADDED_WORDS = 15 /* for each loop */
};

/* The new blocks after a loop's header, numbered from `first`. */
enum {
    TEST,
    LEAVE,
    STAY,
    NEW_BLOCKS
};

typedef struct {
    uint32_t first, merge; /* 0 for a block that is no such header */
} Header;

/* `in` is an OpLoopMerge (merge, continue, control), and then comes the header's branch. */
static bool tests_in_header(const uint32_t *in, uint32_t header)
{
    const uint32_t *branch = in + length_of(in);
    return (in[3] & LOOP_CONTROL_UNROLL) && in[2] != header &&
           opcode_of(branch) == OP_BRANCH_CONDITIONAL && branch[2] != in[1] && branch[3] == in[1];
}

static uint32_t *write_exit(uint32_t *out, const uint32_t *branch, Header header)
{
    uint32_t test = header.first + TEST, leave = header.first + LEAVE, stay = header.first + STAY;
    const uint32_t label = 2u << 16 | OP_LABEL, jump = 2u << 16 | OP_BRANCH;
    /* clang-format off */
    const uint32_t words[] = {
        jump, test,
        label, test, 3u << 16 | OP_SELECTION_MERGE, stay, 0, 4u << 16 | OP_BRANCH_CONDITIONAL, branch[1], stay, leave,
        label, leave, jump, header.merge,
        label, stay, jump, branch[2]};
    /* clang-format on */
    _Static_assert(sizeof words / sizeof *words <= 4 + ADDED_WORDS, "it replaces the branch");
    memcpy(out, words, sizeof words);
    return out + sizeof words / sizeof *words;
}

uint32_t *separate_loop_exits(const uint32_t *module, size_t *bytes)
{
    const uint32_t *end = module + *bytes / sizeof *module;
    uint32_t bound = module[HEADER_BOUND], block = 0;
    Header *headers = calloc(bound, sizeof *headers);
    for (const uint32_t *in = module + HEADER_WORDS; headers && in < end; in += length_of(in)) {
        block = opcode_of(in) == OP_LABEL ? in[1] : block;
        if (opcode_of(in) == OP_LOOP_MERGE && tests_in_header(in, block)) {
            headers[block] = (Header){bound, in[1]};
            bound += NEW_BLOCKS;
        }
    }
    size_t loops = (bound - module[HEADER_BOUND]) / NEW_BLOCKS;
    uint32_t *start = headers ? malloc(*bytes + loops * ADDED_WORDS * sizeof *start) : NULL;
    if (!start) {
        free(headers);
        return NULL;
    }
    memcpy(start, module, HEADER_WORDS * sizeof *start);
    start[HEADER_BOUND] = bound;
    uint32_t *out = start + HEADER_WORDS;
    for (const uint32_t *in = module + HEADER_WORDS; in < end; in += length_of(in)) {
        block = opcode_of(in) == OP_LABEL ? in[1] : block;
        if (opcode_of(in) == OP_BRANCH_CONDITIONAL && headers[block].first) {
            out = write_exit(out, in, headers[block]);
            continue;
        }
        memcpy(out, in, length_of(in) * sizeof *in);
        /* After its type and result come pairs of a value and the block that it comes from. */
        for (uint32_t i = 4; opcode_of(in) == OP_PHI && i < length_of(in); i += 2)
            if (headers[in[i]].first)
                out[i] = headers[in[i]].first + (block == headers[in[i]].merge ? LEAVE : STAY);
        out += length_of(in);
    }
    free(headers);
    *bytes = (size_t)(out - start) * sizeof *start;
    return start;
}
