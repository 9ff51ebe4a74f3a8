#include "core/exec/checks.h"
#include "engines/gemm/contraction.h"
#include "engines/reduce/reduction.h"

#include <inttypes.h>
#include <polyop/matmul.h>

/* An operand of a product: a stack of matrices. */
typedef struct {
    Shape batches;
    int64_t rows, columns;
    Matrix matrix;
} Stack;

static Stack stack_of(Tensor tensor, bool transpose, bool vector_is_row)
{
    const Shape *shape = &tensor->shape;
    bool is_vector = shape->ndim == 1;
    int64_t rows = is_vector ? 1 : shape->dims[shape->ndim - 2],
            columns = shape->dims[shape->ndim - 1];
    Stack stack = {*shape, rows, columns, matrix_dense(span_of(tensor), 0, columns)};
    stack.batches.ndim = is_vector ? 0 : shape->ndim - 2;
    if (is_vector ? vector_is_row : !transpose)
        return stack;
    return (Stack){stack.batches, columns, rows, matrix_transposed(stack.matrix)};
}

static void add_batches(Contraction *contraction, const Shape *batches, const Stack *a,
                        const Stack *b)
{
    int64_t a_strides[POLYOP_MAX_DIMS], b_strides[POLYOP_MAX_DIMS], c_strides[POLYOP_MAX_DIMS];
    shape_broadcast_strides(&a->batches, batches, a_strides);
    shape_broadcast_strides(&b->batches, batches, b_strides);
    shape_strides(batches, c_strides);
    for (int i = 0; i < batches->ndim; i++)
        contraction_add(
            contraction, AXIS_BATCH,
            (Level){batches->dims[i],
                    {a_strides[i] * a->rows * a->columns, b_strides[i] * b->rows * b->columns,
                     c_strides[i] * a->rows * b->columns}});
}

Status polyop_matmul(Tensor a, Tensor b, bool transpose_a, bool transpose_b, Tensor *product)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "a", a, TYPES_FLOATING) || !call_input(&call, "b", b, TYPES_FLOATING) ||
        !check_same_type(&call, "b", b, "a", a) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "a", a, 1, POLYOP_MAX_DIMS) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "b", b, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    Stack left = stack_of(a, transpose_a, true), right = stack_of(b, transpose_b, false);
    Shape batches;
    if (!shape_broadcast(&left.batches, &right.batches, &batches))
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                  "a is %s and b is %s; their leading dimensions must be equal or 1",
                  shape_text(&a->shape).text, shape_text(&b->shape).text);
    if (left.columns != right.rows)
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                  "a is %s and b is %s; a's %" PRId64 " columns must equal b's %" PRId64 " rows",
                  shape_text(&a->shape).text, shape_text(&b->shape).text, left.columns, right.rows);

    Shape shape = batches;
    if (a->shape.ndim > 1)
        shape.dims[shape.ndim++] = left.rows;
    if (b->shape.ndim > 1)
        shape.dims[shape.ndim++] = right.columns;
    const Shape *longer = b->shape.ndim > a->shape.ndim ? &b->shape : &a->shape;
    shape.layout = shape.ndim == longer->ndim ? longer->layout : LAYOUT_CHANNELS_FIRST;
    Matrix result =
        matrix_dense(call_output(&call, "product", product, a->dtype, shape), 0, right.columns);
    if (call_ok(&call)) {
        Contraction contraction = contraction_of_matrices(result, left.matrix, right.matrix,
                                                          left.rows, right.columns, left.columns);
        add_batches(&contraction, &batches, &left, &right);
        contract(&call, &contraction);
    }
    return call_end(&call);
}

typedef struct {
    int64_t rows, inputs, outputs;
    Shape output_shape;
    Matrix input, weight;
} LinearPlan;

static bool plan_linear(Call *call, Tensor input, Tensor weight, LinearPlan *plan)
{
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !call_input(call, "weight", weight, TYPES_FLOATING) ||
        !check_same_type(call, "weight", weight, "input", input) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "input", input, 1, POLYOP_MAX_DIMS) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "weight", weight, 2, 2))
        return false;
    int last = input->shape.ndim - 1;
    *plan = (LinearPlan){.rows = shape_product(&input->shape, 0, last),
                         .inputs = input->shape.dims[last],
                         .outputs = weight->shape.dims[0],
                         .output_shape = input->shape};
    plan->output_shape.dims[last] = plan->outputs;
    plan->input = matrix_dense(span_of(input), 0, plan->inputs);
    plan->weight = matrix_dense(span_of(weight), 0, plan->inputs);
    if (weight->shape.dims[1] != plan->inputs)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "input is %s and weight is %s; their last dimensions must be equal",
                  shape_text(&input->shape).text, shape_text(&weight->shape).text);
    return call_ok(call);
}

static Status linear_forward(const char *function, Tensor input, Tensor weight, Tensor bias,
                             Tensor residual, const PolyopLinearOptions *options, Tensor *output)
{
    Call call = call_begin(function);
    LinearPlan plan;
    if (!plan_linear(&call, input, weight, &plan))
        return call_end(&call);
    Shape bias_shape = shape_vector(plan.outputs);
    call_optional_input(&call, "bias", bias, TYPES_FLOATING);
    check_same_type(&call, "bias", bias, "input", input);
    check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "bias", bias, "the rows of weight",
                     &bias_shape);
    call_optional_input(&call, "residual", residual, TYPES_FLOATING);
    check_same_type(&call, "residual", residual, "input", input);
    check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "residual", residual, "the output",
                     &plan.output_shape);
    PolyopLinearOptions own = {0};
    if (options && call_ok(&call))
        versioned_read("options", options, &own, sizeof own, &call.error);
    Activation activation =
        activation_from_options(&call, own.activation, own.activation_alpha, own.activation_beta);
    Span result = call_output(&call, "output", output, input->dtype, plan.output_shape);
    if (call_ok(&call)) {
        Contraction contraction = contraction_of_matrices(
            matrix_dense(result, 0, plan.outputs), plan.input, matrix_transposed(plan.weight),
            plan.rows, plan.outputs, plan.inputs);
        contraction.bias = span_of(bias);
        contraction.residual = span_of(residual);
        contraction.activation = activation;
        contraction.b_is_weight = true;
        contract(&call, &contraction);
    }
    return call_end(&call);
}

Status polyop_linear_forward(Tensor input, Tensor weight, Tensor bias, Tensor *output)
{
    return linear_forward(__func__, input, weight, bias, NULL, NULL, output);
}

Status polyop_linear_add_forward(Tensor input, Tensor weight, Tensor bias, Tensor residual,
                                 const PolyopLinearOptions *options, Tensor *output)
{
    return linear_forward(__func__, input, weight, bias, residual, options, output);
}

Status polyop_linear_backward(Tensor grad_out, Tensor input, Tensor weight, Tensor *grad_weight,
                              Tensor *grad_bias, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    LinearPlan plan;
    if (!plan_linear(&call, input, weight, &plan) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(&call, "grad_out", grad_out, "input", input) ||
        !check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the output",
                          &plan.output_shape))
        return call_end(&call);
    Matrix given = matrix_dense(span_of(grad_out), 0, plan.outputs);
    if (grad_in) {
        Span result = call_output(&call, "grad_in", grad_in, input->dtype, input->shape);
        Contraction contraction =
            contraction_of_matrices(matrix_dense(result, 0, plan.inputs), given, plan.weight,
                                    plan.rows, plan.inputs, plan.outputs);
        contract(&call, &contraction);
    }
    if (grad_weight) {
        Span result = call_output(&call, "grad_weight", grad_weight, input->dtype, weight->shape);
        Contraction contraction =
            contraction_of_matrices(matrix_dense(result, 0, plan.inputs), matrix_transposed(given),
                                    plan.input, plan.outputs, plan.inputs, plan.rows);
        contract(&call, &contraction);
    }
    Shape bias_shape = shape_vector(plan.outputs);
    sum_to_shape(&call, call_optional_output(&call, grad_bias, input->dtype, bias_shape),
                 &bias_shape, given.span, &plan.output_shape, 1);
    return call_end(&call);
}
