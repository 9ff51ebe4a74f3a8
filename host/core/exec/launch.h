/* Launching the kernels that shadergen makes, and what an operator may ask to shape its work. */
#ifndef POLYOP_CORE_EXEC_LAUNCH_H
#define POLYOP_CORE_EXEC_LAUNCH_H

#include "core/exec/call.h"

/* What a kernel's twin takes beyond the kernel's own arguments. */
typedef struct {
    Span spans[BACKEND_MAX_BINDINGS];
    uint32_t constants[BACKEND_MAX_CONSTANTS];
} TwinArguments;

/* The kernel's run() is called once for each item, by a team of invocations. */
typedef struct {
    int64_t items;
    uint32_t team;        /* a power of two, up to device_max_team; 0 means 1 */
    double multiply_adds; /* of all items, if the time may go on those rather than on memory */
    bool uses_matrix_units;
    bool long_vectors;         /* LANES is device_long_lanes */
    const TwinArguments *twin; /* NULL: the kernel itself is launched */
} Work;

static inline Work work_teams(int64_t items, uint32_t team)
{
    return (Work){.items = items, .team = team};
}

static inline Work work_items(int64_t items)
{
    return work_teams(items, 1);
}

/* One item for each vector of `count` elements. */
Work work_vectors(const Call *call, DataType dtype, int64_t count);
Work work_long_vectors(const Call *call, DataType dtype, int64_t count);

/* These need a call that is on its device. */
bool device_is_cpu_shaped(const Call *call);
/* Whether one invocation fills a core, and may loop for as long as it likes: OpenCL's CPU shape. */
bool device_has_wide_invocations(const Call *call);
/* The kernel's LANES. */
int device_lanes(const Call *call, DataType dtype);
/* The same for a kernel with registers to spare. On a CPU a vector of floats is then a cache line,
 * whose registers hide each other's latency. */
int device_long_lanes(const Call *call, DataType dtype);
/* 1 for CPU-shaped kernels, which have no barriers. */
uint32_t device_max_team(const Call *call);
/* For the constant SUBGROUP of lib/team.inc. */
uint32_t device_subgroup(const Call *call);
/* NULL if it has none for that type. */
const MatrixUnits *device_matrix_units(const Call *call, DataType operands);
/* The team to stride over a row of this many elements. */
uint32_t device_team_for(const Call *call, DataType dtype, int64_t row_length);
/* How many invocations keep the whole device busy. */
int64_t device_parallelism(const Call *call);

/* No invocation may go round loops more often than this, all its loops together: lavapipe silently
 * stops at 65,535, and short invocations keep GPU watchdogs quiet. */
enum {
    MAX_LOOP_ITERATIONS = 60000
};

/* What a kernel needs to divide by a value of 1 or more. */
uint32_t divisor_multiplier(uint32_t value);

/* The rest is what generated code uses. */

typedef enum {
    ELEMENTS_T,
    ELEMENTS_REAL,
    ELEMENTS_UINT,
    ELEMENTS_ANY
} ElementRule;

typedef struct {
    const char *name, *type_constant;
    ElementRule elements;
    bool written, optional, is_image;
} KernelBuffer;

typedef struct KernelInfo {
    const char *name, *entry_point;
    const struct KernelInfo *twin;
    PackedCode opencl;
    PackedCode spirv[4]
                    [2]; /* float32, float16, bfloat16, float64; without and with 16-bit stores */
    bool has_type[4];
    const KernelBuffer *buffers;
    const char *const *constant_names;
    int buffer_count, real_count, divisor_count, word_count, constant_count;
} KernelInfo;

/* False in a build whose shader compiler does not know the kernel's extensions. */
bool kernel_is_in_spirv(const KernelInfo *kernel, DataType dtype);

/* arguments holds the Spans, the reals as doubles, and then as 32-bit words the divisors, the other
 * parameters and the constants. dtype is the template's T. No items, no launch. */
void launch_kernel(Call *call, const KernelInfo *kernel, DataType dtype, Work work,
                   const void *arguments);

#endif
