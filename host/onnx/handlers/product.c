/* Matrix products. One by a matrix of weights is a linear layer, which keeps them packed. */
#include "onnx/handlers/handlers.h"

#include "onnx/fusions/fusions.h"

/* A linear layer takes it as [N,K], which is worth moving it only once. */
static bool suits_linear(const Value *b)
{
    return b->shape.ndim == 2 && (b->is_weight || value_lies_in(b, ORDER(1, 0)));
}

/* b is [K,N]. */
static int run_linear(Context *c, const Step *step, Value *a, Value *b, Value *bias)
{
    Shape shape = a->shape;
    int rank = shape.ndim, last = rank - 1;
    if (shape.dims[last] != b->shape.dims[0])
        fail(c, STATUS_DIMENSIONS_MISMATCH, "%s cannot be multiplied by %s",
             shape_text(&a->shape).text, shape_text(&b->shape).text);
    shape.dims[last] = b->shape.dims[1];
    Epilogue epilogue = epilogue_of(c, step, bias, a->dtype, &shape, last, true);
    PolyopLinearOptions options = {sizeof options, epilogue.activation, epilogue.alpha,
                                   epilogue.beta};
    Order order = order_with_natural_end(a, last);
    Tensor y = NULL;
    check(c, polyop_linear_add_forward(
                 tensor_in_order(c, a, rank, order), tensor_in_order(c, b, 2, ORDER(1, 0)),
                 tensor_flat(c, epilogue.bias), tensor_in_order(c, epilogue.residual, rank, order),
                 &options, &y));
    return epilogue_give(&epilogue, value_of(c, y, a->dtype, order));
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

static int run_gemm(Context *c, const Step *step)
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
        return run_linear(c, step, a, b, term);
    Value *y = value_times(c, value_matmul(c, a, b), alpha);
    give(c, 0, term ? value_add(c, y, value_times(c, term, beta)) : y);
    return 1;
}

int run_product(Context *c, const Step *step)
{
    Value *a = input(c, 0), *b = input(c, 1);
    require_floating(c, a);
    require_same_type(c, a, b);
    if (node_is(c->node, "Gemm"))
        return run_gemm(c, step);
    if (a->shape.ndim >= 1 && suits_linear(b))
        return run_linear(c, step, a, b, NULL);
    give(c, 0, value_matmul(c, a, b));
    return 1;
}

static void product(Context *c)
{
    run_product(c, NULL);
}

const Handler product_handlers[] = {
    {"Gemm", product, "alpha, beta, broadcast, transA, transB", 0},
    {"MatMul", product, "", 0},
    {0},
};
