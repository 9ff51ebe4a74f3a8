/* Arranges thin batched products for shaders/gemm/gemm_direct.kernel. */
#include "engines/gemm/contraction_plan.h"

#include "base/numbers.h"
#include "engines/reduce/reduction.h"
#include "kernels/gemm_direct.h"

#include <stdlib.h>

enum {
    LOOP_LEVELS = 3,
    MAX_LOOP_LENGTH = 2048,
    MAX_PARTIAL_ELEMENTS = 16 << 20
};

/* The kernel loops over some levels of k. The others, like the levels of the result, are spread
 * over the items, and are summed afterwards. */
typedef struct {
    Level
        spread[AXIS_COUNT * CONTRACTION_LEVELS]; /* outermost first; the lanes run along the last */
    int spread_count;
    Level loops[LOOP_LEVELS];
    int loop_count;
} Arrangement;

static bool is_summed(const Level *level)
{
    return level->strides[OPERAND_C] == 0;
}

/* In the order of c; where partial sums are written instead, in the order of a. */
static void spread(Arrangement *plan, Level level, ContractionOperand by)
{
    int place = plan->spread_count++;
    int64_t key = level.strides[by] ? level.strides[by] : INT64_MAX;
    for (; place > 0 && plan->spread[place - 1].strides[by] &&
           plan->spread[place - 1].strides[by] < key;
         place--)
        plan->spread[place] = plan->spread[place - 1];
    plan->spread[place] = level;
}

static Arrangement arrange(const Gemm *gemm)
{
    const Nest *axes = gemm->problem.axes, *k = &axes[AXIS_K];
    Arrangement plan = {0};
    bool short_sum = k->count <= LOOP_LEVELS && gemm->k <= MIN(gemm->m, MAX_LOOP_LENGTH);
    bool lanes_along_k =
        !short_sum && gemm_step(gemm, AXIS_K, OPERAND_A) < gemm_step(gemm, AXIS_BATCH, OPERAND_A);
    for (int axis = 0; axis < AXIS_K; axis++)
        for (int i = 0; i < axes[axis].count; i++)
            spread(&plan, axes[axis].levels[i], short_sum ? OPERAND_C : OPERAND_A);
    int64_t length = 1;
    for (int i = lanes_along_k; i < k->count; i++) {
        bool enough = !short_sum && length >= 64;
        if (!enough && plan.loop_count < LOOP_LEVELS &&
            length * k->levels[i].extent <= MAX_LOOP_LENGTH) {
            plan.loops[plan.loop_count++] = k->levels[i];
            length *= k->levels[i].extent;
        } else {
            spread(&plan, k->levels[i], OPERAND_A);
        }
    }
    if (lanes_along_k && k->count > 0)
        plan.spread[plan.spread_count++] = k->levels[0];
    return plan;
}

/* Copies b so that the lanes read neighbours in it, as they do in a: a filter's taps are not. */
static void transpose_b(Call *call, Contraction *problem, Arrangement *plan)
{
    Level *levels[POLYOP_MAX_DIMS + LOOP_LEVELS];
    int count = 0;
    for (int i = 0; i < plan->loop_count + plan->spread_count; i++) {
        Level *level = i < plan->loop_count ? &plan->loops[i] : &plan->spread[i - plan->loop_count];
        if (level->strides[OPERAND_B] != 0)
            levels[count++] = level;
    }
    if (count > POLYOP_MAX_DIMS)
        return;
    Shape shape = {.ndim = count};
    for (int i = 0; i < count; i++)
        shape.dims[i] = levels[i]->extent;
    Walk walk = walk_over(&shape);
    walk.offsets[1] = problem->b_offset;
    for (int i = 0; i < count; i++) {
        walk.strides[1][i] = levels[i]->strides[OPERAND_B];
        levels[i]->strides[OPERAND_B] = walk.strides[0][i];
    }
    Span copy = call_scratch(call, problem->b.dtype, shape_count(&shape));
    walk_copy(call, &walk, copy, problem->b, 1);
    problem->b = copy;
    problem->b_offset = 0;
}

static void launch(Call *call, const Contraction *problem, const Arrangement *plan, Walk walk,
                   Span target)
{
    for (int i = 0; i < plan->spread_count; i++) {
        walk.strides[1][i] = plan->spread[i].strides[OPERAND_A];
        walk.strides[2][i] = plan->spread[i].strides[OPERAND_B];
        walk.strides[3][i] = plan->spread[i].strides[OPERAND_BIAS];
    }
    walk.offsets[1] = problem->a_offset;
    walk.offsets[2] = problem->b_offset;
    DataType real = dtype_real(target.dtype);
    WalkPlan steps = walk_plan(call, real, &walk);
    GemmDirectArgs arguments = {WALK_ARGUMENTS(steps),
                                .a = problem->a,
                                .b = problem->b,
                                .bias = problem->bias,
                                .c = target,
                                .activation = problem->activation.kind,
                                .activation_a = problem->activation.a,
                                .activation_b = problem->activation.b,
                                .k_extent = {1, 1, 1}};
    steps.work.multiply_adds = (double)shape_count(&walk.shape);
    for (int i = 0; i < plan->loop_count; i++) {
        steps.work.multiply_adds *= (double)plan->loops[i].extent;
        arguments.k_extent[i] = (uint32_t)plan->loops[i].extent;
        arguments.a_stride[i] = (uint32_t)plan->loops[i].strides[OPERAND_A];
        arguments.b_stride[i] = (uint32_t)plan->loops[i].strides[OPERAND_B];
    }
    launch_gemm_direct(call, real, steps.work, &arguments);
}

bool gemm_directly(Call *call, const Gemm *gemm)
{
    Contraction problem = gemm->problem;
    if (gemm->batches == 1 || gemm->n > MAX_THIN_WIDTH || problem.accumulate || problem.chain ||
        span_present(problem.residual) || problem.activation.kind >= ACTIVATION_SIGMOID)
        return false;
    Arrangement plan = arrange(gemm);
    if (plan.spread_count > POLYOP_MAX_DIMS)
        return false;
    Shape whole = {.ndim = plan.spread_count};
    AxisSet summed = 0;
    double elements = 1;
    for (int i = 0; i < plan.spread_count; i++) {
        whole.dims[i] = plan.spread[i].extent;
        summed |= (AxisSet)is_summed(&plan.spread[i]) << i;
        elements *= (double)whole.dims[i];
    }
    bool has_epilogue =
        span_present(problem.bias) || problem.activation.kind != ACTIVATION_IDENTITY;
    if (summed && (has_epilogue || elements > MAX_PARTIAL_ELEMENTS))
        return false;

    if (llabs(plan.spread[plan.spread_count - 1].strides[OPERAND_B]) > 1 && gemm->m >= 16 &&
        !summed)
        transpose_b(call, &problem, &plan);
    Shape result = whole;
    for (int i = 0; i < plan.spread_count; i++)
        result.dims[i] = summed >> i & 1 ? 1 : whole.dims[i];
    Walk into_c = walk_over(&result);
    into_c.offsets[0] = problem.c_offset;
    for (int i = 0; i < plan.spread_count; i++)
        into_c.strides[0][i] = plan.spread[i].strides[OPERAND_C];
    if (!summed) {
        launch(call, &problem, &plan, into_c, problem.c);
        return true;
    }
    Span partials = call_scratch(call, dtype_real(problem.c.dtype), shape_count(&whole));
    launch(call, &problem, &plan, walk_over(&whole), partials);
    walk_broadcast(&into_c, 1, &result);
    walk_copy(call, &into_c, problem.c, reduce_axes(call, REDUCE_SUM, partials, &whole, summed), 1);
    return true;
}
