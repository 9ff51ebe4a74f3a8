#include "engines/elementwise/arithmetic.h"

#include "core/exec/walk.h"

void arithmetic_run(Call *call, Arithmetic operation, Operand result, Operand a, Operand b,
                    Operand c)
{
    Walk walk = {.shape = *result.shape};
    walk_follow(&walk, 0, &result);
    walk_follow(&walk, 1, &a);
    walk_follow(&walk, 2, &b);
    if (c.shape)
        walk_follow(&walk, 3, &c);
    DataType real = dtype_real(a.span.dtype);
    WalkPlan plan = walk_plan_runs(call, real, &walk);
    launch_arithmetic(call, real, plan.work,
                      &(ArithmeticArgs){WALK_ARGUMENTS(plan), .OPERATION = operation, .a = a.span,
                                        .b = b.span, .c = c.span, .result = result.span});
}
