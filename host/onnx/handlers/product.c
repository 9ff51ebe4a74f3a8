/* Matrix products. One by a matrix of weights is a linear layer, which keeps them packed. */
#include "onnx/handlers/handlers.h"

#include "onnx/values/formula.h"

Value *wanted_rows(Context *c, Value *a)
{
    if (!c->last_row_of || c->node->outputs[0] != c->last_row_of || c->last_row_of->uses != 1 ||
        a->shape.ndim != 3 || a->shape.dims[1] <= 1)
        return a;
    return value_narrow(c, a, 1, a->shape.dims[1] - 1, 1);
}

/* A linear layer takes it as [N,K], which is worth moving it only once. */
static bool suits_linear(const Value *b)
{
    return b->shape.ndim == 2 && (b->is_weight || value_lies_in(b, ORDER(1, 0)));
}

Value *value_linear(Context *c, Value *a, Value *b, Value *bias)
{
    Shape shape = a->shape;
    int rank = shape.ndim, last = rank - 1;
    if (shape.dims[last] != b->shape.dims[0])
        fail(c, STATUS_DIMENSIONS_MISMATCH, "%s cannot be multiplied by %s",
             shape_text(&a->shape).text, shape_text(&b->shape).text);
    shape.dims[last] = b->shape.dims[1];
    Order order = order_with_natural_end(a, last);
    Product product = {PRODUCT_LINEAR, tensor_in_order(c, a, rank, order),
                       tensor_in_order(c, b, 2, ORDER(1, 0)), .channel_axis = last};
    return value_of_formula(c, (Formula){.operands = {bias}, .product = product}, a->dtype, shape,
                            order);
}

static Value *gemm_operand(Context *c, int index, const char *transposition)
{
    bool has_any_rank = index == 0 && c->opset >= 29;
    Value *x = input_of_rank(c, index, has_any_rank ? 1 : 2, has_any_rank ? POLYOP_MAX_DIMS : 2);
    int rank = x->shape.ndim;
    return rank >= 2 && int_attribute(c, transposition, 0)
               ? value_transpose(c, x, transposed_order(rank))
               : x;
}

static Value *gemm(Context *c)
{
    Value *a = gemm_operand(c, 0, "transA"), *b = gemm_operand(c, 1, "transB");
    double alpha = real_attribute(c, "alpha", 1), beta = real_attribute(c, "beta", 1);
    Value *term = beta == 0 ? NULL : optional_input(c, 2);
    if (term)
        require_same_type(c, a, term);
    bool is_bias =
        !term || (beta == 1 && value_count(term) == b->shape.dims[1] && term->shape.ndim >= 1 &&
                  term->shape.dims[term->shape.ndim - 1] == value_count(term));
    if (alpha == 1 && is_bias && suits_linear(b))
        return value_linear(c, a, b, term);
    Value *y = value_times(c, value_matmul(c, a, b), alpha);
    return term ? value_add(c, y, value_times(c, term, beta)) : y;
}

static void product(Context *c)
{
    Value *a = input(c, 0), *b = input(c, 1);
    require_floating(c, a);
    require_same_type(c, a, b);
    give(c, 0,
         node_is(c->node, "Gemm")                ? gemm(c)
         : a->shape.ndim >= 1 && suits_linear(b) ? value_linear(c, wanted_rows(c, a), b, NULL)
                                                 : value_matmul(c, a, b));
}

/* With `of_batches`, the first axis has moved to just before the last. */
static Value *fused_operand(Context *c, int index, const char *of_matrices, const char *of_batches)
{
    Value *x = input(c, index);
    int rank = x->shape.ndim;
    if (rank > 2 && int_attribute(c, of_batches, 0))
        x = value_move_axis(c, x, 0, rank - 2);
    return rank >= 2 && int_attribute(c, of_matrices, 0)
               ? value_transpose(c, x, transposed_order(rank))
               : x;
}

static void scaled_product(Context *c)
{
    Value *a = fused_operand(c, 0, "transA", "transBatchA"),
          *b = fused_operand(c, 1, "transB", "transBatchB");
    give(c, 0, value_times(c, value_matmul(c, a, b), real_attribute(c, "alpha", 1)));
}

const Handler product_handlers[] = {
    {"Gemm", product, "alpha, beta, broadcast, transA, transB", .check = check_floating},
    {"MatMul", product, "", .check = check_floating},
    {"com.microsoft.FusedMatMul", scaled_product, "alpha, transA, transB, transBatchA, transBatchB",
     .check = check_floating},
    {0},
};
