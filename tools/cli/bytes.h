/* Reading files, or pipes, into memory. */
#ifndef POLYOP_CLI_BYTES_H
#define POLYOP_CLI_BYTES_H

#include "explanation.h"

#include <stdio.h>

/* data is from malloc, and has a zero after its end. */
typedef struct {
    uint8_t *data;
    size_t size;
} Bytes;

/* As far as the stream's end, or `most` bytes. Memory grows with what is really there, so `most`
 * need not be trusted. On failure, these two leave nothing to free. */
bool read_bytes(FILE *stream, size_t most, Bytes *bytes, Explanation *why_not);
bool read_file(const char *path, int limit_mib, Bytes *bytes, Explanation *why_not);

/* An unsigned number of up to four bytes. */
uint32_t number_at(const uint8_t *data, int size, bool big_endian);

#endif
