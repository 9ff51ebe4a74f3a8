#include "onnx/values/chain.h"

#include "base/numbers.h"

enum {
    MAX_PARTS = CHAIN_MAX_STEPS + CHAIN_MAX_OPERANDS
};

/* A formula or an operand. Single numbers on the host are neither, but constants of the program. */
typedef struct {
    Value *value;
    int uses, uses_left, place; /* its register */
} Part;

/* Each comes after those that it rests on. */
typedef struct {
    Part parts[MAX_PARTS];
    int count;
    const Value *start; /* the product, with what its own kernel adds; or NULL */
} Parts;

static bool is_step(const Parts *all, const Value *value)
{
    return value->formula && value->formula->operation != CHAIN_END && value != all->start;
}

static Part *find(Parts *all, const Value *value)
{
    for (int i = 0; i < all->count; i++)
        if (all->parts[i].value == value)
            return &all->parts[i];
    return NULL;
}

static bool gather(Parts *all, const Value *value)
{
    if (!value || is_one_host_number(value))
        return true;
    Part *known = find(all, value);
    if (known) {
        known->uses++;
        return true;
    }
    for (int i = 0; i < 3 && is_step(all, value); i++)
        if (!gather(all, value->formula->operands[i]))
            return false;
    if (all->count == MAX_PARTS)
        return false;
    all->parts[all->count++] = (Part){(Value *)value, .uses = 1};
    return true;
}

typedef struct {
    Chain *chain;
    uint32_t taken; /* registers */
} Writer;

/* NULL if the program or the registers are full. */
static ChainStep *add_step(Writer *writer, ChainStep step)
{
    Chain *chain = writer->chain;
    while (step.result < CHAIN_MAX_REGISTERS && (writer->taken >> step.result & 1))
        step.result++;
    if (chain->step_count == CHAIN_MAX_STEPS || step.result == CHAIN_MAX_REGISTERS)
        return NULL;
    writer->taken |= 1u << step.result;
    chain->register_count = MAX(chain->register_count, step.result + 1);
    chain->steps[chain->step_count] = step;
    return &chain->steps[chain->step_count++];
}

static bool write_step(Writer *writer, Parts *all, Part *part)
{
    const Formula *formula = part->value->formula;
    DataType from = formula->operands[0]->dtype;
    ChainStep step = {formula->operation,
                      formula->operation == CHAIN_CAST ? (int)from : formula->kind,
                      formula->operation == CHAIN_BINARY ? from : part->value->dtype,
                      .coefficients = {formula->coefficients[0], formula->coefficients[1],
                                       formula->coefficients[2]}};
    uint32_t freed = 0;
    for (int i = 0; i < 3 && formula->operands[i]; i++) {
        const Value *operand = formula->operands[i];
        Part *known = find(all, operand);
        const ChainStep *constant =
            known ? NULL
                  : add_step(writer, (ChainStep){CHAIN_CONSTANT, .type = operand->dtype,
                                                 .whole = operand->numbers->whole,
                                                 .coefficients = {number_to_real(
                                                     operand->dtype, *operand->numbers)}});
        if (!known && !constant)
            return false;
        step.inputs[i] = known ? known->place : constant->result;
        freed |= (uint32_t)(!known || --known->uses_left == 0) << step.inputs[i];
    }
    writer->taken &= ~freed;
    const ChainStep *added = add_step(writer, step);
    part->place = added ? added->result : 0;
    return added != NULL;
}

/* The operands are left to the caller, in the order of the parts. By the last step every register
 * is free, so its result is in the first. */
static bool write_program(Parts *all, Chain *chain)
{
    Part *product = NULL;
    chain->operand_count = chain->step_count = 0;
    for (Part *part = all->parts; part < all->parts + all->count; part++) {
        part->uses_left = part->uses;
        if (!part->value->formula)
            part->place = chain->operand_count++;
        else if (!is_step(all, part->value))
            product = part;
    }
    chain->register_count = chain->operand_count + (product != NULL);
    if (chain->register_count > CHAIN_MAX_OPERANDS)
        return false;
    if (product)
        product->place = chain->operand_count;
    Writer writer = {chain, (1u << chain->register_count) - 1};
    for (Part *part = all->parts; part < all->parts + all->count; part++)
        if (is_step(all, part->value) && !write_step(&writer, all, part))
            return false;
    return true;
}

bool chain_fits(const Value *root)
{
    Parts all = {0};
    Chain chain;
    return gather(&all, root) && write_program(&all, &chain);
}

Value *chain_shared_part(const Value *root)
{
    Parts all = {0};
    gather(&all, root);
    for (const Part *part = all.parts; part < all.parts + all.count; part++)
        if (part->value != root && part->value->formula && part->value->formula->rests_on &&
            part->value->references > part->uses)
            return part->value;
    return NULL;
}

/* What a product's own kernel does before the chain. It needs no program, so no kernel to compile.
 */
typedef struct {
    const Formula *formula;
    Value *bias, *residual;
    PolyopLinearOptions activation;
} Ending;

static bool is_one_for_each_channel(const Value *x, const Shape *shape, int channel_axis)
{
    int own_axis = channel_axis - (shape->ndim - x->shape.ndim);
    return own_axis >= 0 && x->shape.dims[own_axis] == shape->dims[channel_axis] &&
           value_count(x) == shape->dims[channel_axis];
}

static bool take_addition(Ending *ending, const Value *sum, const Value *so_far)
{
    const Formula *formula = sum->formula;
    const Product *product = &ending->formula->product;
    Value *term = formula->operands[formula->operands[0] == so_far];
    if (formula->operation != CHAIN_BINARY || formula->kind != BINARY_ADD || term->formula ||
        (term->tensor && polyop_tensor_dtype(term->tensor) != formula->stored))
        return false;
    /* A term that fits both ways keeps its role at every batch size. */
    bool is_bias = !product->packing.options.gated && !ending->bias &&
                   is_one_for_each_channel(term, &sum->shape, product->channel_axis);
    bool is_residual =
        !ending->residual && !product->transposes[0] && shape_same_dims(&term->shape, &sum->shape);
    if (is_bias && (term->is_weight || !is_residual))
        ending->bias = term;
    else if (is_residual)
        ending->residual = term;
    return is_bias || is_residual;
}

static bool take_activation(Ending *ending, const Value *value, bool is_last)
{
    const Formula *formula = value->formula;
    const double *given = formula->coefficients;
    PolyopActivation name = POLYOP_ACTIVATION_NONE;
    if (ending->formula->product.kind == PRODUCT_PACKED)
        return false;
    switch (formula->operation == CHAIN_ACTIVATION ? formula->kind : ACTIVATION_IDENTITY) {
    case ACTIVATION_RELU: name = POLYOP_ACTIVATION_RELU; break;
    case ACTIVATION_LEAKY_RELU: name = POLYOP_ACTIVATION_LEAKY_RELU; break;
    case ACTIVATION_CLIP: name = POLYOP_ACTIVATION_CLIP; break;
    case ACTIVATION_HARD_SIGMOID: name = POLYOP_ACTIVATION_HARD_SIGMOID; break;
    case ACTIVATION_HARD_SWISH: name = POLYOP_ACTIVATION_HARD_SWISH; break;
    case ACTIVATION_GELU:
        name = is_last && ending->formula->product.kind == PRODUCT_LINEAR ? POLYOP_ACTIVATION_GELU
                                                                          : name;
        break;
    default: break;
    }
    ending->activation =
        (PolyopLinearOptions){sizeof ending->activation, name, (float)given[0], (float)given[1]};
    return name != POLYOP_ACTIVATION_NONE;
}

static const Value *only_user(const Parts *all, const Part *used)
{
    for (const Part *part = used + 1; used->uses == 1 && part < all->parts + all->count; part++)
        for (int i = 0; i < 3 && is_step(all, part->value); i++)
            if (part->value->formula->operands[i] == used->value)
                return part->value;
    return NULL;
}

/* Moves all->start on from the product, as far as its kernel goes. */
static Ending find_ending(Parts *all, const Value *root)
{
    const Value *so_far = all->start;
    Ending ending = {so_far->formula, so_far->formula->operands[0],
                     .activation.struct_size = sizeof ending.activation};
    while (ending.formula->product.kind != PRODUCT_MATMUL && !ending.activation.activation) {
        const Value *next = only_user(all, find(all, so_far));
        if (!next || next->formula->stored != ending.formula->stored ||
            next->dtype != so_far->dtype ||
            !(take_addition(&ending, next, so_far) || take_activation(&ending, next, next == root)))
            break;
        so_far = next;
    }
    if (!ending.activation.activation)
        ending.activation = (PolyopLinearOptions){.struct_size = sizeof ending.activation};
    *all = (Parts){.start = so_far};
    gather(all, root);
    return ending;
}

static Tensor computed_product(Context *c, const Value *root, const Ending *ending,
                               const Chain *chain)
{
    const Product *product = &ending->formula->product;
    c->node = ending->formula->node;
    c->float16 = ending->formula->float16;
    Fused job = {product->first,
                 product->second,
                 tensor_flat(c, ending->bias),
                 product->kind == PRODUCT_CONVOLUTION
                     ? tensor_channels_last(c, ending->residual)
                     : tensor_in_order(c, ending->residual, root->shape.ndim, root->order),
                 {product->transposes[0], product->transposes[1]},
                 chain};
    PolyopConvOptions options = product->options;
    options.activation = ending->activation.activation;
    options.activation_alpha = ending->activation.activation_alpha;
    options.activation_beta = ending->activation.activation_beta;
    Tensor y = NULL;
    check(c, product->kind == PRODUCT_CONVOLUTION ? c->library->convolve(&job, &options, &y)
             : product->kind == PRODUCT_LINEAR ? c->library->linear(&job, &ending->activation, &y)
             : product->kind == PRODUCT_PACKED ? c->library->project(&job, &product->packing, &y)
                                               : c->library->matmul(&job, &y));
    return y;
}

Tensor chain_compute(Context *c, const Value *root)
{
    Parts all = {0};
    gather(&all, root);
    for (int i = 0; i < all.count; i++)
        if (all.parts[i].value->formula && !is_step(&all, all.parts[i].value))
            all.start = all.parts[i].value;
    /* Axes of length 1 may lie elsewhere in the root than in the product, whose kernel decides. */
    const Value *shaped = all.start ? all.start : root;
    Ending ending = all.start ? find_ending(&all, root) : (Ending){0};
    Chain chain = {.result_type = root->formula->stored, .measure = root->formula->measure};
    if (!write_program(&all, &chain))
        fail(c, STATUS_INTERNAL_ERROR, "a chain no longer fits its program");
    Shape shape = {.ndim = root->shape.ndim};
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = root->shape.dims[shaped->order.axes[i]];
    for (const Part *part = all.parts; part < all.parts + all.count; part++) {
        if (part->value->formula)
            continue;
        chain.operands[part->place] = tensor_in_order(c, part->value, shape.ndim, shaped->order);
        chain.broadcasts |= (unsigned)(part->value->shape.ndim < shape.ndim) << part->place;
    }
    if (all.start)
        return computed_product(c, shaped, &ending,
                                all.start == root && !chain.measure.records ? NULL : &chain);
    Tensor y = NULL;
    check(c, c->library->chain(&chain, &shape, &y));
    return y;
}
