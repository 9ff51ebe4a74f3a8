/* NumPy's .npy files. */
#ifndef POLYOP_CLI_RUN_NPY_H
#define POLYOP_CLI_RUN_NPY_H

#include "host_tensor.h"

#include <stdio.h>

/* Reads versions 1 to 3. As with numpy.load, what follows the first array is left unread. */
bool npy_read(FILE *stream, HostTensor *tensor, Explanation *why_not);

/* Whether it starts as one does, as far as it goes. */
bool npy_has_magic(FILE *stream);

/* Writes version 1, of any type but bfloat16. The caller checks the stream for errors. */
void npy_write(FILE *stream, const HostTensor *tensor);

#endif
