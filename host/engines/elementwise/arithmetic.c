#include "engines/elementwise/arithmetic.h"

#include "core/exec/walk.h"

void arithmetic_run(Call *call, Arithmetic operation, Operand result, Operand a, Operand b,
                    Operand c)
{
    Walk walk = walk_over(result.shape);
    walk_broadcast(&walk, 1, a.shape);
    walk_broadcast(&walk, 2, b.shape);
    if (c.shape)
        walk_broadcast(&walk, 3, c.shape);
    DataType real = dtype_real(a.span.dtype);
    WalkPlan plan = walk_plan_runs(call, real, &walk);
    launch_arithmetic(call, real, plan.work,
                      &(ArithmeticArgs){WALK_ARGUMENTS(plan), .OPERATION = operation, .a = a.span,
                                        .b = b.span, .c = c.span, .result = result.span});
}
