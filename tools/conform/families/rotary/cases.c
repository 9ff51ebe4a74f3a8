#include "case.h"
#include "reference.h"

typedef struct {
    const char *input, *tables, *positions;
    PolyopRotaryOptions options;
    bool has_wide_tables;
} Row;

static const Row rows[] = {
    {"1x1x1x2", "1x1", NULL, {0}, false},
    {"0x2x3x4", "9x2", "0x3", {0}, false},
    {"2x2x0x4", "0x2", NULL, {0}, false},
    {"2x3x5x7", "5x0", NULL, {0}, false},
    {"2x9x33x64", "100x32", "2x33", {0}, true},
    {"2x33x3x128", "100x64", "1x33", {.heads_last = true, .interleaved = true}, false},
    {"3x2x7x80", "3x7x16", NULL, {.inverse = true}, false},
    {"3x7x2x77", "1x7x19", NULL, {.heads_last = true, .interleaved = true}, true},
};

static Rotary draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->input) : draw_shape(c, 4, 9);
    Rotary p = {.options = row ? row->options
                               : (PolyopRotaryOptions){.interleaved = c->index & 1,
                                                       .heads_last = c->index & 2}};
    p.options.struct_size = sizeof p.options;
    PolyopShape tables =
        row ? shape_parse(row->tables)
            : (PolyopShape){.ndim = 2,
                            .dims = {shape.dims[2 - p.options.heads_last], shape.dims[3] / 2}};
    p.input = draw_signed(c, shape);
    p.cosines = draw_signed(c, tables);
    p.sines = draw_signed(c, tables);
    if (row && row->has_wide_tables && c->dtype != TYPE_FLOAT64)
        p.cosines->dtype = p.sines->dtype = TYPE_FLOAT32;
    if (row && row->positions)
        p.positions =
            draw_integers(c, c->index % 2 ? TYPE_INT32 : TYPE_INT64, shape_parse(row->positions),
                          -(int)tables.dims[0], (int)tables.dims[0] - 1);
    return p;
}

static void rotary_case(Case *c)
{
    Rotary p = draw_problem(c);
    Tensor output = NULL;
    case_call(c, polyop_rotary_embedding(case_upload(c, p.input), case_upload(c, p.cosines),
                                         case_upload(c, p.sines), case_upload(c, p.positions),
                                         &p.options, &output));
    case_expect(c, "output", output, reference_rotary(&p));
}

static Array *forward(const void *problem)
{
    return reference_rotary(problem);
}

static void gradient_check(Case *c)
{
    Rotary p = draw_problem(c), back = p;
    back.input = draw_signed(c, p.input->shape);
    back.options.inverse = true;
    case_check_gradient(c, "grad_in", forward, &p, p.input, back.input, reference_rotary(&back));
}

static const Operator operators[] = {{"rotary_embedding", rotary_case, CASE_COUNT(rows), 0, 0}};
static const Operator gradient_checks[] = {
    {"rotary_embedding", gradient_check, RANDOM_CASES, 0, 0}};

DEFINE_FAMILY(rotary, operators, gradient_checks);
