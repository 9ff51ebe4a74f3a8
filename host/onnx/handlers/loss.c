#include "onnx/handlers/handlers.h"

static const char *read_reduction(Context *c)
{
    static const char *const reductions[] = {"mean", "sum", "none"};
    return reductions[choice_attribute(c, "reduction", "mean, sum, none")];
}

static void check_loss(Context *c)
{
    int64_t ignored = int_attribute(c, "ignore_index", 0);
    if (ignored < INT32_MIN || ignored > INT32_MAX)
        UNSUPPORTED(c, "ignore_index is %" PRId64 "; only one of 32 bits is supported", ignored);
    read_reduction(c);
    check_floating(c);
}

static void give_loss(Context *c, Value *log_probabilities)
{
    int64_t ignored = int_attribute(c, "ignore_index", INT32_MIN);
    require_floating(c, log_probabilities);
    Tensor weight = tensor_natural(c, optional_input(c, 2)), loss = NULL;
    check(c,
          op_nll_loss_forward(tensor_natural(c, log_probabilities), tensor_natural(c, input(c, 1)),
                              &weight, (int)ignored, read_reduction(c), &loss));
    give(c, 0, value_of(c, loss, log_probabilities->dtype, NATURAL_ORDER));
}

static void negative_log_likelihood(Context *c)
{
    give_loss(c, input_of_rank(c, 0, 2, POLYOP_MAX_DIMS));
}

static void softmax_cross_entropy(Context *c)
{
    Value *log_probabilities = value_softmax(c, input_of_rank(c, 0, 2, POLYOP_MAX_DIMS), 1, true);
    give_loss(c, log_probabilities);
    give(c, 1, log_probabilities);
}

const Handler loss_handlers[] = {
    {"NegativeLogLikelihoodLoss", negative_log_likelihood, "ignore_index, reduction",
     .check = check_loss},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, "ignore_index, reduction",
     .check = check_loss},
    {0},
};
