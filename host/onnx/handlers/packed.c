/* Weights of a few bits, which stay packed. */
#include "onnx/handlers/packed.h"

#include "base/numbers.h"
#include "onnx/handlers/handlers.h"
#include "onnx/values/formula.h"

static PolyopPackedOptions read_packing(Context *c, int64_t usual_block)
{
    int64_t bits = int_attribute(c, "bits", 4), block = int_attribute(c, "block_size", usual_block);
    if (bits != 2 && bits != 4 && bits != 8)
        UNSUPPORTED(c, "bits is %" PRId64 "; supported are 2, 4 and 8", bits);
    REQUIRE(c, block >= 0 && block <= MAX_ELEMENTS, "block_size is %" PRId64 "; it must be 1 to %d",
            block, MAX_ELEMENTS);
    return (PolyopPackedOptions){sizeof(PolyopPackedOptions),
                                 (int)bits,
                                 block,
                                 int_attribute(c, "gated", 0),
                                 real_attribute(c, "epsilon", 0),
                                 int_attribute(c, "accuracy_level", 0) >= 2};
}

static void check_product(Context *c)
{
    read_packing(c, 0);
    if (node_input(c->node, PACKED_GROUPS))
        UNSUPPORTED(c, "it has g_idx, which is not supported");
    if (int_attribute(c, "weight_prepacked", 0))
        UNSUPPORTED(c, "weight_prepacked is on, which is not supported");
    check_floating(c);
}

static Tensor with_rows(Context *c, Tensor tensor, int64_t rows)
{
    int64_t count = polyop_tensor_count(tensor);
    REQUIRE(c, rows > 0 && count % rows == 0,
            "the weights have %" PRId64 " elements; that must be a multiple of their %" PRId64
            " rows",
            count, rows);
    check(c, polyop_tensor_reshape(tensor, SHAPE(rows, count / rows), &tensor));
    return tensor;
}

static void packed_product(Context *c)
{
    Value *a = wanted_rows(c, input_of_rank(c, 0, 1, POLYOP_MAX_DIMS)),
          *weights = input_of_rank(c, PACKED_WEIGHTS, 1, 3);
    Value *norm_scale = optional_input(c, PACKED_NORM);
    int last = a->shape.ndim - 1;
    int64_t outputs = int_attribute(c, "N", weights->shape.dims[0]),
            depth = int_attribute(c, "K", a->shape.dims[last]);
    if (a->shape.dims[last] != depth)
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "the input is %s; its last dimension must be K, %" PRId64, shape_text(&a->shape).text,
             depth);
    if (norm_scale && norm_scale->dtype != a->dtype) {
        a = value_row_norm(
            c, &(NormOfRows){a, .epsilon = real_attribute(c, "epsilon", 0), .axis = last}, NULL);
        a = value_mul(c, value_cast(c, a, norm_scale->dtype), norm_scale);
        norm_scale = NULL;
    }
    Order order = order_with_natural_end(a, last);
    Product product = {PRODUCT_PACKED, tensor_in_order(c, a, last + 1, order),
                       .channel_axis = last};
    product.second = with_rows(c, tensor_natural(c, weights), outputs);
    product.packing = (Packing){exact_input(c, PACKED_SCALES), exact_input(c, PACKED_ZEROS),
                                tensor_natural(c, norm_scale), read_packing(c, 0)};
    Shape shape = a->shape;
    shape.dims[last] = outputs >> product.packing.options.gated;
    give(c, 0,
         value_of_formula(
             c, (Formula){.operands = {optional_input(c, PACKED_BIAS)}, .product = product},
             a->dtype, shape, order));
}

static void gather_packed(Context *c, Value *table, PolyopPackedOptions options)
{
    Value *indices = input(c, 1), *scales = input(c, 2);
    int last = table->shape.ndim - 1;
    if (checked_axis(c, int_attribute(c, "gather_axis", 0), last + 1) != 0 ||
        checked_axis(c, int_attribute(c, "quantize_axis", 1), last + 1) != last)
        UNSUPPORTED(c, "the table is packed in bytes; gather_axis must then be its first, and "
                       "quantize_axis its last");
    int64_t inner = shape_product(&table->shape, 1, last), rows = table->shape.dims[0] * inner;
    Shape shape = indices->shape;
    for (int axis = 1; axis <= last; axis++)
        shape = shape_with(c, shape, shape.ndim,
                           table->shape.dims[axis] * (axis == last ? 8 / options.bits : 1));
    if (inner != 1)
        indices = value_add(
            c,
            value_times(c,
                        value_unsqueeze(c, value_cast(c, indices, TYPE_INT64), indices->shape.ndim),
                        (double)inner),
            value_range(c, inner));
    Tensor y = NULL;
    check(c,
          polyop_packed_gather(with_rows(c, tensor_natural(c, table), rows), tensor_flat(c, scales),
                               exact_input(c, 3), tensor_natural(c, indices), &options, &y));
    give(c, 0, value_reshape(c, value_of(c, y, scales->dtype, NATURAL_ORDER), shape));
}

static void gather_blocks(Context *c)
{
    Value *table = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS), *scales = input(c, 2),
          *zeros = optional_input(c, 3);
    PolyopPackedOptions options = read_packing(c, 128);
    if (!c->node->inputs[0]->narrow) {
        gather_packed(c, table, options);
        return;
    }
    int64_t blocked = int_attribute(c, "quantize_axis", 1);
    int axis = checked_axis(c, int_attribute(c, "gather_axis", 0), table->shape.ndim);
    Value *terms[] = {table, zeros, scales};
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (terms[i]) {
            Value *whole =
                i ? value_broadcast(
                        c, value_for_blocks(c, terms[i], table, blocked, options.block_size),
                        table->shape)
                  : table;
            terms[i] = value_cast(c, value_gather(c, whole, input(c, 1), axis), TYPE_FLOAT32);
        }
    Value *y = value_mul(c, zeros ? value_sub(c, terms[0], terms[1]) : terms[0], terms[2]);
    give(c, 0, value_cast(c, y, input(c, 2)->dtype));
}

const Handler packed_handlers[] = {
    {"com.microsoft.GatherBlockQuantized", gather_blocks,
     "bits, block_size, gather_axis, quantize_axis", .variant = 0},
    {PACKED_PRODUCT, packed_product, "K, N, accuracy_level, bits, block_size, weight_prepacked",
     .check = check_product},
    {0},
};
