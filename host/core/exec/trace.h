/* One call's line in the log. Every function ignores a NULL trace. */
#ifndef POLYOP_CORE_EXEC_TRACE_H
#define POLYOP_CORE_EXEC_TRACE_H

#include <polyop/types.h>

typedef struct Trace Trace;

Trace *trace_begin(void);

/* An output has no name. */
void trace_tensor(Trace *trace, const char *name, DataType dtype, const Shape *shape);
void trace_kernel(Trace *trace, const char *description);
void trace_end(Trace *trace, const PolyopDevice *device, const char *function, bool batched);

#endif
