/* Kernels as the library stores them: deflated, and SPIR-V as differences before that.
 *
 * Each instruction is its opcode, its length and its operands. An operand is given as the step
 * from the same operand of the last instruction with that opcode, with the sign in the lowest bit.
 * All are written in groups of 7 bits, low first. That halves what deflating leaves.
 *
 * A kernel's modules are much alike, but deflate looks back only 32 KiB. So each is cut into as
 * many pieces, and they take turns in one stream, each piece after its length. */
#ifndef POLYOP_CORE_DEVICE_PACKED_CODE_H
#define POLYOP_CORE_DEVICE_PACKED_CODE_H

#include "backend/backend.h"

typedef struct {
    const unsigned char *deflated; /* NULL if there is no such code */
    uint32_t deflated_bytes, inflated_bytes;
    uint32_t spirv_words; /* 0 for text, which ends in a NUL */
    uint16_t module, module_count;
} PackedCode;

typedef struct {
    uint32_t operands[256][8];
} OperandHistory;

static inline uint32_t *last_operand(OperandHistory *history, uint32_t opcode, uint32_t position)
{
    return &history->operands[opcode % 256][position % 8];
}

/* data is NULL if the host is out of memory. */
Blob code_unpack(const PackedCode *code);

#endif
