/* Formulas, which are chains that the caller writes. */
#include "core/exec/checks.h"
#include "engines/elementwise/activation.h"
#include "engines/elementwise/chain.h"
#include "ops/elementwise/binary.h"

#include <math.h>
#include <polyop/formula.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(POLYOP_FORMULA_MAX_INPUTS == CHAIN_MAX_OPERANDS &&
                   POLYOP_FORMULA_MAX_STEPS == CHAIN_MAX_STEPS,
               "the header states the kernel's limits");

enum {
    MAX_VALUES = CHAIN_MAX_OPERANDS + CHAIN_MAX_STEPS
};

struct PolyopFormula {
    Chain chain; /* without its operands and its numbers */
    DataType types[MAX_VALUES];
    int real_count, integer_count;
};

static int operand_count(PolyopStepKind kind)
{
    return kind == POLYOP_STEP_NUMBER   ? 0
           : kind == POLYOP_STEP_BINARY ? 2
           : kind == POLYOP_STEP_WHERE  ? 3
                                        : 1;
}

typedef struct {
    char text[48];
} FieldName;

static FieldName field_name(int step, const char *field)
{
    FieldName name;
    snprintf(name.text, sizeof name.text, "steps[%d]%s", step, field);
    return name;
}

static ChainStep of_one_real(Call *call, int index, const PolyopFormulaStep *given, DataType dtype)
{
    ChainStep step = {CHAIN_UNARY, given->function, .type = dtype};
    check_dtype(call, field_name(index, "'s operand").text, dtype, TYPES_FLOATING);
    FieldName function = field_name(index, ".function");
    if (given->kind == POLYOP_STEP_UNARY) {
        check_between(call, function.text, given->function, 0, POLYOP_UNARY_COS);
    } else if (given->kind == POLYOP_STEP_POWER) {
        check_between(call, field_name(index, ".alpha").text, given->alpha, -INFINITY, INFINITY);
        step.kind = unary_kind_of_power(call_ok(call) ? given->alpha : 0);
        step.coefficients[0] = given->alpha;
    } else if (given->kind == POLYOP_STEP_ERF) {
        step.operation = CHAIN_ACTIVATION;
        step.kind = ACTIVATION_ERF;
    } else if (check_between(call, function.text, given->function, 0, POLYOP_ACTIVATION_SWISH)) {
        Activation own = activation_from_options(call, (PolyopActivation)given->function,
                                                 given->alpha, given->beta);
        step =
            (ChainStep){CHAIN_ACTIVATION, own.kind, dtype, .coefficients = {own.a, own.b, own.c}};
    }
    return step;
}

/* Its inputs are still the numbers of values, and `types` gains its own. */
static ChainStep read_step(Call *call, int index, const PolyopFormulaStep *given, DataType *types,
                           int value)
{
    DataType of[3] = {0};
    check_between(call, field_name(index, ".kind").text, given->kind, 0, POLYOP_STEP_WHERE);
    for (int i = 0; i < operand_count(given->kind); i++)
        if (check_between(call, field_name(index, "'s operand").text, given->operands[i], 0,
                          value - 1))
            of[i] = types[given->operands[i]];
    if (!call_ok(call))
        return (ChainStep){0};
    ChainStep step;
    FieldName last = field_name(index, "'s last operand");
    switch (given->kind) {
    case POLYOP_STEP_NUMBER:
    case POLYOP_STEP_CAST:
        check_is_dtype(call, given->dtype);
        step = (ChainStep){given->kind == POLYOP_STEP_CAST ? CHAIN_CAST : CHAIN_CONSTANT,
                           (int)of[0], .type = given->dtype};
        break;
    case POLYOP_STEP_BINARY:
        if (check_between(call, field_name(index, ".function").text, given->function, 0,
                          POLYOP_BINARY_SHIFT_RIGHT))
            check_dtype(call, field_name(index, "'s operand").text, of[0],
                        binary_types((PolyopBinary)given->function));
        check_dtype(call, last.text, of[1], TYPE_BIT(of[0]));
        step = (ChainStep){CHAIN_BINARY, given->function, .type = of[0]};
        break;
    case POLYOP_STEP_WHERE:
        check_dtype(call, field_name(index, "'s condition").text, of[0], TYPE_BIT(TYPE_BOOL));
        check_dtype(call, last.text, of[2], TYPE_BIT(of[1]));
        step = (ChainStep){CHAIN_WHERE, .type = of[1]};
        break;
    default: step = of_one_real(call, index, given, of[0]);
    }
    bool compares = step.operation == CHAIN_BINARY && binary_compares((PolyopBinary)step.kind);
    types[value] = compares ? TYPE_BOOL : step.type;
    for (int i = 0; i < operand_count(given->kind); i++)
        step.inputs[i] = given->operands[i];
    return step;
}

/* A value's register is free again after its last reader. */
static void give_registers(Call *call, const PolyopFormulaStep *steps, Chain *chain)
{
    int last_reader[MAX_VALUES] = {0}, place[MAX_VALUES];
    for (int i = 0; i < chain->step_count; i++)
        for (int j = 0; j < operand_count(steps[i].kind); j++)
            last_reader[steps[i].operands[j]] = i;
    for (int i = 0; i < chain->operand_count; i++)
        place[i] = i;
    chain->register_count = chain->operand_count;
    uint64_t taken = (1u << chain->operand_count) - 1;
    for (int i = 0; i < chain->step_count; i++) {
        ChainStep *step = &chain->steps[i];
        for (int j = 0; j < operand_count(steps[i].kind); j++) {
            step->inputs[j] = place[steps[i].operands[j]];
            if (last_reader[steps[i].operands[j]] == i)
                taken &= ~(UINT64_C(1) << step->inputs[j]);
        }
        while (i < chain->step_count - 1 && (taken >> step->result & 1))
            step->result++;
        if (step->result == CHAIN_MAX_REGISTERS) {
            call_fail(call, STATUS_NOT_SUPPORTED,
                      "at steps[%d], more than %d values are needed at once; that is the limit", i,
                      CHAIN_MAX_REGISTERS);
            return;
        }
        taken |= UINT64_C(1) << (place[chain->operand_count + i] = step->result);
        if (step->result == chain->register_count)
            chain->register_count++;
    }
}

static void check_one_width(Call *call, const DataType *types, int count)
{
    TypeSet used = 0;
    for (int i = 0; i < count; i++)
        used |= TYPE_BIT(types[i]);
    if ((used & TYPE_BIT(TYPE_FLOAT64)) && (used & ~(TYPE_BIT(TYPE_FLOAT64) | TYPE_BIT(TYPE_BOOL))))
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "the formula has float64 and another type; beside float64 it may have only bool");
}

Status polyop_formula_create(const DataType *input_types, int inputs_len,
                             const PolyopFormulaStep *steps, int steps_len, PolyopFormula **formula)
{
    Call call = call_begin(__func__);
    if (!check_between(&call, "inputs_len", inputs_len, 1, CHAIN_MAX_OPERANDS) ||
        !check_between(&call, "steps_len", steps_len, 1, CHAIN_MAX_STEPS) ||
        !check_array(&call, "input_types", input_types, inputs_len) ||
        !check_array(&call, "steps", steps, steps_len) ||
        !call_needs_output(&call, "formula", formula))
        return call_end(&call);
    PolyopFormula made = {.chain = {.operand_count = inputs_len, .step_count = steps_len}};
    for (int i = 0; i < inputs_len && check_is_dtype(&call, input_types[i]); i++)
        made.types[i] = input_types[i];
    for (int i = 0; i < steps_len && call_ok(&call); i++) {
        made.chain.steps[i] = read_step(&call, i, &steps[i], made.types, inputs_len + i);
        if (call_ok(&call) && steps[i].kind == POLYOP_STEP_NUMBER)
            ++*(dtype_in(steps[i].dtype, TYPES_INTEGER) ? &made.integer_count : &made.real_count);
    }
    if (!call_ok(&call))
        return call_end(&call);
    made.chain.result_type = made.types[inputs_len + steps_len - 1];
    check_one_width(&call, made.types, inputs_len + steps_len);
    give_registers(&call, steps, &made.chain);
    PolyopFormula *kept = call_ok(&call) ? malloc(sizeof *kept) : NULL;
    if (kept) {
        *kept = made;
        *formula = kept;
    } else if (call_ok(&call)) {
        error_out_of_host_memory(&call.error);
    }
    return call_end(&call);
}

void polyop_formula_release(PolyopFormula *formula)
{
    free(formula);
}

static bool check_count(Call *call, const char *name, const void *items, int given, int wanted)
{
    if (given != wanted)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s_len is %d; the formula takes %d", name, given,
                  wanted);
    return call_ok(call) && check_array(call, name, items, given);
}

static double rounded(DataType dtype, double real)
{
    if (dtype == TYPE_BOOL)
        return real != 0;
    real = isfinite(real) ? dtype_quantize(dtype, real, rint) : real;
    return fabs(real) > dtype_largest(dtype) ? copysign(INFINITY, real) : real;
}

static void set_numbers(Chain *chain, const double *reals, const int64_t *integers)
{
    for (ChainStep *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        if (step->operation != CHAIN_CONSTANT)
            continue;
        if (dtype_in(step->type, TYPES_INTEGER))
            step->whole = *integers++;
        else
            step->coefficients[0] = rounded(step->type, *reals++);
    }
}

Status polyop_formula_run(const PolyopFormula *formula, Tensor const *inputs, int inputs_len,
                          const double *reals, int reals_len, const int64_t *integers,
                          int integers_len, Tensor *result)
{
    static const char *const names[CHAIN_MAX_OPERANDS] = {"inputs[0]", "inputs[1]", "inputs[2]",
                                                          "inputs[3]", "inputs[4]", "inputs[5]",
                                                          "inputs[6]", "inputs[7]"};
    Call call = call_begin(__func__);
    if (!formula) {
        call_fail(&call, STATUS_UNINITIALIZED_OBJECT,
                  "formula is NULL; it must come from polyop_formula_create");
        return call_end(&call);
    }
    if (!check_count(&call, "inputs", inputs, inputs_len, formula->chain.operand_count) ||
        !check_count(&call, "reals", reals, reals_len, formula->real_count) ||
        !check_count(&call, "integers", integers, integers_len, formula->integer_count))
        return call_end(&call);
    Chain chain = formula->chain;
    Shape shape = {0};
    for (int i = 0; i < inputs_len; i++) {
        Shape so_far = i ? shape : polyop_tensor_shape(inputs[0]);
        if (!call_input(&call, names[i], inputs[i], TYPE_BIT(formula->types[i])) ||
            !check_broadcast(&call, "the inputs before", &so_far, names[i], &inputs[i]->shape,
                             &shape))
            return call_end(&call);
        chain.operands[i] = inputs[i];
    }
    set_numbers(&chain, reals, integers);
    ViewWriter writer = {tensor_is_bindable, inputs_len <= CALL_REMEMBERED_INPUTS};
    Operand output = call_view_output(&call, "result", result, chain.result_type, &shape, writer);
    chain_run(&call, &chain, &shape, output.span, (Span){0});
    return call_end(&call);
}
