#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/handlers/packed.h"

#include <string.h>

const Handler *find_handler(const char *operation)
{
    static const Handler *const tables[] = {activation_handlers,    arithmetic_handlers,
                                            attention_handlers,     control_handlers,
                                            convolution_handlers,   detection_handlers,
                                            einsum_handlers,        expansion_handlers,
                                            image_handlers,         indexing_handlers,
                                            integer_handlers,       loop_handlers,
                                            loss_handlers,          microsoft_attention_handlers,
                                            normalization_handlers, packed_handlers,
                                            pooling_handlers,       product_handlers,
                                            quantization_handlers,  recurrent_handlers,
                                            reduction_handlers,     scatter_handlers,
                                            selection_handlers,     sequence_handlers,
                                            shape_handlers,         signal_handlers,
                                            slicing_handlers,       softmax_handlers,
                                            source_handlers,        state_handlers,
                                            trigonometry_handlers};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Handler *handler = tables[i]; handler->operation; handler++)
            if (!strcmp(handler->operation, operation))
                return handler;
    return NULL;
}

static bool is_in(const Handler *handler, const Handler *table)
{
    while (table->operation && table != handler)
        table++;
    return table == handler;
}

bool is_elementwise(const Handler *handler)
{
    return is_in(handler, activation_handlers) || is_in(handler, arithmetic_handlers) ||
           is_in(handler, trigonometry_handlers) || !strcmp(handler->operation, "QuantizeLinear") ||
           !strcmp(handler->operation, "DequantizeLinear") ||
           !strcmp(handler->operation, "Identity") || !strcmp(handler->operation, "Dropout");
}

bool is_product(const Handler *handler)
{
    return is_in(handler, convolution_handlers) || is_in(handler, product_handlers) ||
           !strcmp(handler->operation, PACKED_PRODUCT);
}
