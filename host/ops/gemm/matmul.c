#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/chain.h"
#include "engines/gemm/contraction.h"
#include "engines/reduce/reduction.h"
#include "ops/elementwise/fused.h"

#include <inttypes.h>
#include <polyop/matmul.h>

/* An operand of a product: a stack of matrices. */
typedef struct {
    Shape batches;
    Placement place; /* of the batches */
    int64_t rows, columns;
    Matrix matrix;
} Stack;

/* An axis that it lacks has the length 1. */
static Stack stack_of(Operand operand, bool has_rows, bool has_columns)
{
    Stack stack = {*operand.shape, operand_placement(&operand), 1, 1, {.span = operand.span}};
    stack.matrix.offset = stack.place.offset;
    if (has_columns) {
        stack.columns = stack.batches.dims[--stack.batches.ndim];
        stack.matrix.column_stride = stack.place.strides[stack.batches.ndim];
    }
    if (has_rows) {
        stack.rows = stack.batches.dims[--stack.batches.ndim];
        stack.matrix.row_stride = stack.place.strides[stack.batches.ndim];
    }
    return stack;
}

/* Kernels load along a dense axis, and step only forwards. */
static bool is_worth_multiplying_in_place(Tensor tensor)
{
    bool has_dense_axis = false, steps_forwards = true;
    for (int i = 0; i < tensor->shape.ndim; i++) {
        int64_t stride = tensor->place.strides[i];
        bool is_in_matrix = i >= tensor->shape.ndim - 2 && tensor->shape.dims[i] > 1;
        has_dense_axis |= is_in_matrix && stride == 1;
        steps_forwards &= stride >= is_in_matrix;
    }
    return tensor->is_dense || (has_dense_axis && steps_forwards);
}

static Stack factor_of(Call *call, Tensor tensor, bool transpose, bool vector_is_row)
{
    if (!is_worth_multiplying_in_place(tensor))
        call_make_dense(call, tensor);
    bool is_matrix = tensor->shape.ndim > 1;
    Stack stack =
        stack_of(operand_in_place(tensor), is_matrix || !vector_is_row, is_matrix || vector_is_row);
    if (!is_matrix || !transpose)
        return stack;
    return (Stack){stack.batches, stack.place, stack.columns, stack.rows,
                   matrix_transposed(stack.matrix)};
}

static void add_batches(Contraction *contraction, const Stack *a, const Stack *b, const Stack *c)
{
    Placement left = placement_broadcast(&a->place, &a->batches, &c->batches);
    Placement right = placement_broadcast(&b->place, &b->batches, &c->batches);
    for (int i = 0; i < c->batches.ndim; i++)
        contraction_add(
            contraction, AXIS_BATCH,
            (Level){c->batches.dims[i], {left.strides[i], right.strides[i], c->place.strides[i]}});
}

static size_t longer_of(Tensor a, Tensor b)
{
    return MAX(polyop_tensor_bytes(a), polyop_tensor_bytes(b));
}

Status fused_matmul(const Fused *job, Tensor *product)
{
    Call call = call_begin("polyop_matmul");
    Tensor a = job->first, b = job->second;
    if (!call_view_input(&call, "a", a, TYPES_FLOATING) ||
        !call_view_input(&call, "b", b, TYPES_FLOATING) ||
        !check_same_type(&call, "b", b, "a", a) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "a", a, 1, POLYOP_MAX_DIMS) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "b", b, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    Stack left = factor_of(&call, a, job->transposes[0], true),
          right = factor_of(&call, b, job->transposes[1], false);
    Shape batches;
    if (!shape_broadcast(&left.batches, &right.batches, &batches))
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                  "a is %s and b is %s; their leading dimensions must be equal or 1",
                  shape_text(&a->shape).text, shape_text(&b->shape).text);
    if (left.columns != right.rows)
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                  "a is %s and b is %s; a's %" PRId64 " columns must equal b's %" PRId64 " rows",
                  shape_text(&a->shape).text, shape_text(&b->shape).text, left.columns, right.rows);

    if (!call_ok(&call))
        return call_end(&call);

    Shape shape = batches;
    if (a->shape.ndim > 1)
        shape.dims[shape.ndim++] = left.rows;
    if (b->shape.ndim > 1)
        shape.dims[shape.ndim++] = right.columns;
    const Shape *longer = b->shape.ndim > a->shape.ndim ? &b->shape : &a->shape;
    shape.layout = shape.ndim == longer->ndim ? longer->layout : LAYOUT_CHANNELS_FIRST;
    ChainEnding ending;
    Operand output = job->chain
                         ? (Operand){chain_ending_begin(&call, &ending, job->chain, longer_of(a, b),
                                                        product, a->dtype, &shape),
                                     .shape = &shape}
                         : call_view_output(&call, "product", product, a->dtype, &shape,
                                            (ViewWriter){.takes = is_worth_multiplying_in_place});
    if (call_ok(&call)) {
        Stack result = stack_of(output, a->shape.ndim > 1, b->shape.ndim > 1);
        Contraction contraction = contraction_of_matrices(result.matrix, left.matrix, right.matrix,
                                                          left.rows, right.columns, left.columns);
        add_batches(&contraction, &left, &right, &result);
        contraction.chain = job->chain ? chain_twin(&ending) : NULL;
        contract(&call, &contraction);
    }
    if (job->chain)
        chain_ending_finish(&call, &ending);
    return call_end(&call);
}

Status polyop_matmul(Tensor a, Tensor b, bool transpose_a, bool transpose_b, Tensor *product)
{
    return fused_matmul(&(Fused){a, b, .transposes = {transpose_a, transpose_b}}, product);
}

typedef struct {
    int64_t rows, inputs, outputs;
    Shape output_shape;
    Matrix input, weight;
} LinearPlan;

/* Its leading axes as one, where they lie so; else a dense copy's. */
static Matrix rows_of(Call *call, Tensor tensor, int64_t rows, int64_t columns)
{
    Shape flat = {.ndim = 2, .dims = {rows, columns}};
    Placement place;
    if (!is_worth_multiplying_in_place(tensor) || tensor->count == 0 ||
        !placement_reshape(&tensor->place, &tensor->shape, &flat, &place) ||
        (rows > 1 && place.strides[0] == 0))
        call_make_dense(call, tensor);
    Operand operand = operand_in_place(tensor);
    Placement own = operand_placement(&operand);
    if (tensor->count == 0 || tensor->is_dense || tensor->copy ||
        !placement_reshape(&own, &tensor->shape, &flat, &place))
        return matrix_dense(operand.span, own.offset, columns);
    return (Matrix){operand.span, place.offset, place.strides[0], place.strides[1]};
}

static bool plan_linear(Call *call, Tensor input, Tensor weight, LinearPlan *plan)
{
    if (!call_view_input(call, "input", input, TYPES_FLOATING) ||
        !call_view_input(call, "weight", weight, TYPES_FLOATING) ||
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
    plan->input = rows_of(call, input, plan->rows, plan->inputs);
    plan->weight = rows_of(call, weight, plan->outputs, weight->shape.dims[1]);
    if (weight->shape.dims[1] != plan->inputs)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "input is %s and weight is %s; their last dimensions must be equal",
                  shape_text(&input->shape).text, shape_text(&weight->shape).text);
    return call_ok(call);
}

static Status linear_forward(const char *function, const Fused *job,
                             const PolyopLinearOptions *options, Tensor *output)
{
    Call call = call_begin(function);
    Tensor input = job->first, weight = job->second, bias = job->bias, residual = job->residual;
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
    ChainEnding ending;
    Span result = chain_ending_begin(&call, &ending, job->chain, longer_of(input, weight), output,
                                     input->dtype, &plan.output_shape);
    if (call_ok(&call)) {
        Contraction contraction = contraction_of_matrices(
            matrix_dense(result, 0, plan.outputs), plan.input, matrix_transposed(plan.weight),
            plan.rows, plan.outputs, plan.inputs);
        contraction.bias = span_of(bias);
        contraction.residual = span_of(residual);
        contraction.activation = activation;
        contraction.chain = chain_twin(&ending);
        contraction.b_is_weight = true;
        contract(&call, &contraction);
    }
    chain_ending_finish(&call, &ending);
    return call_end(&call);
}

Status fused_linear(const Fused *job, const PolyopLinearOptions *options, Tensor *output)
{
    return linear_forward("polyop_linear_add_forward", job, options, output);
}

Status polyop_linear_forward(Tensor input, Tensor weight, Tensor bias, Tensor *output)
{
    return linear_forward(__func__, &(Fused){input, weight, .bias = bias}, NULL, output);
}

Status polyop_linear_add_forward(Tensor input, Tensor weight, Tensor bias, Tensor residual,
                                 const PolyopLinearOptions *options, Tensor *output)
{
    return linear_forward(__func__, &(Fused){input, weight, bias, .residual = residual}, options,
                          output);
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
    Shape bias_shape = shape_vector(plan.outputs);
    Span for_input = call_optional_output(&call, grad_in, input->dtype, input->shape);
    Span for_weight = call_optional_output(&call, grad_weight, input->dtype, weight->shape);
    Span for_bias = call_optional_output(&call, grad_bias, input->dtype, bias_shape);
    if (grad_in) {
        Contraction contraction =
            contraction_of_matrices(matrix_dense(for_input, 0, plan.inputs), given, plan.weight,
                                    plan.rows, plan.inputs, plan.outputs);
        contract(&call, &contraction);
    }
    if (grad_weight) {
        Contraction contraction = contraction_of_matrices(matrix_dense(for_weight, 0, plan.inputs),
                                                          matrix_transposed(given), plan.input,
                                                          plan.outputs, plan.inputs, plan.rows);
        contract(&call, &contraction);
    }
    sum_to_shape(&call, for_bias, &bias_shape, given.span, &plan.output_shape, 1);
    return call_end(&call);
}
