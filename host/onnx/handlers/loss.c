#include "onnx/handlers/handlers.h"

static void give_loss(Context *c, Value *log_probabilities)
{
    static const char *const reductions[] = {"mean", "sum", "none"};
    int64_t ignored = int_attribute(c, "ignore_index", INT32_MIN);
    if (ignored < INT32_MIN || ignored > INT32_MAX)
        UNSUPPORTED(c, "ignore_index is %" PRId64 "; only one of 32 bits is supported", ignored);
    require_floating(c, log_probabilities);
    Tensor weight = tensor_natural(c, optional_input(c, 2)), loss = NULL;
    check(c, op_nll_loss_forward(tensor_natural(c, log_probabilities),
                                 tensor_natural(c, input(c, 1)), &weight, (int)ignored,
                                 reductions[choice_attribute(c, "reduction", "mean, sum, none")],
                                 &loss));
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
    {"NegativeLogLikelihoodLoss", negative_log_likelihood, "ignore_index, reduction", 0},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, "ignore_index, reduction", 0},
    {0},
};
