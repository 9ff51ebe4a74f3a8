/* polyop_binary and polyop_where. */
#include "kernels/binary.h"

#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "engines/elementwise/arithmetic.h"
#include "kernels/elements.h"
#include "ops/elementwise/binary.h"

_Static_assert((int)BINARY_SHIFT_RIGHT == (int)POLYOP_BINARY_SHIFT_RIGHT &&
                   (int)ARITHMETIC_DIV == (int)POLYOP_BINARY_DIV,
               "the kernels number their functions as the header does");

bool binary_compares(PolyopBinary function)
{
    return function >= POLYOP_BINARY_EQUAL && function <= POLYOP_BINARY_GREATER_OR_EQUAL;
}

TypeSet binary_types(PolyopBinary function)
{
    if (function >= POLYOP_BINARY_SHIFT_LEFT)
        return TYPES_INTEGER;
    if (function >= POLYOP_BINARY_AND)
        return TYPES_INTEGER | TYPE_BIT(TYPE_BOOL);
    return function == POLYOP_BINARY_EQUAL ? TYPES_ALL : TYPES_NUMERIC;
}

static void run(Call *call, PolyopBinary function, Operand result, Operand a, Operand b)
{
    bool floating = dtype_in(a.span.dtype, TYPES_FLOATING);
    if (floating && function <= POLYOP_BINARY_DIV) {
        arithmetic_run(call, (Arithmetic)function, result, a, b, (Operand){0});
        return;
    }
    Walk walk = {.shape = *result.shape};
    walk_follow(&walk, 0, &result);
    walk_follow(&walk, 1, &a);
    walk_follow(&walk, 2, &b);
    DataType real = dtype_real(a.span.dtype);
    WalkPlan plan = walk_plan_runs(call, real, &walk);
    if (floating) {
        bool costly = function >= POLYOP_BINARY_POW && function <= POLYOP_BINARY_FMOD;
        launch_binary_floating(call, real, plan.work,
                               &(BinaryFloatingArgs){WALK_ARGUMENTS(plan), .COSTLY = costly,
                                                     .a = a.span, .b = b.span,
                                                     .result = result.span, .kind = function});
        return;
    }
    launch_binary_integer(
        call, real, plan.work,
        &(BinaryIntegerArgs){WALK_ARGUMENTS(plan), .a = span_as_bits(a.span),
                             .b = span_as_bits(b.span), .result = span_as_bits(result.span),
                             .kind = function,
                             .is_signed = dtype_in(a.span.dtype, TYPES_SIGNED_INTEGER)});
}

Status polyop_binary(Tensor a, Tensor b, PolyopBinary function, Tensor *result)
{
    Call call = call_begin(__func__);
    if ((unsigned)function > POLYOP_BINARY_SHIFT_RIGHT)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "function is %d; it must be a PolyopBinary, 0 to %d", (int)function,
                  POLYOP_BINARY_SHIFT_RIGHT);
    Shape shape;
    if (call_view_input(&call, "a", a, binary_types(function)) &&
        call_view_input(&call, "b", b, TYPES_ALL) && check_same_type(&call, "b", b, "a", a) &&
        check_broadcast(&call, "a", &a->shape, "b", &b->shape, &shape)) {
        DataType dtype = binary_compares(function) ? TYPE_BOOL : a->dtype;
        Operand output =
            call_view_output(&call, "result", result, dtype, &shape, ELEMENTWISE_WRITER);
        run(&call, function, output, operand_in_place(a), operand_in_place(b));
    }
    return call_end(&call);
}

Status polyop_where(Tensor condition, Tensor a, Tensor b, Tensor *result)
{
    Call call = call_begin(__func__);
    Shape values, shape;
    if (!call_view_input(&call, "condition", condition, TYPE_BIT(TYPE_BOOL)) ||
        !call_view_input(&call, "a", a, TYPES_ALL) || !call_view_input(&call, "b", b, TYPES_ALL) ||
        !check_same_type(&call, "b", b, "a", a) ||
        !check_broadcast(&call, "a", &a->shape, "b", &b->shape, &values) ||
        !check_broadcast(&call, "condition", &condition->shape, "a with b", &values, &shape))
        return call_end(&call);
    Operand output =
        call_view_output(&call, "result", result, a->dtype, &shape, ELEMENTWISE_WRITER);
    Operand operands[] = {output, operand_in_place(a), operand_in_place(b),
                          operand_in_place(condition)};
    Walk walk = {.shape = shape};
    for (int i = 0; i < WALK_OPERANDS; i++)
        walk_follow(&walk, i, &operands[i]);
    WalkPlan plan = walk_plan_runs(&call, TYPE_FLOAT32, &walk);
    launch_choose_elements(
        &call, TYPE_FLOAT32, plan.work,
        &(ChooseElementsArgs){WALK_ARGUMENTS(plan), .source = span_as_bits(operands[1].span),
                              .other = span_as_bits(operands[2].span),
                              .condition = operands[3].span, .target = span_as_bits(output.span)});
    return call_end(&call);
}
