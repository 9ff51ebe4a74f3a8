/* Hands plain float32 and float64 products to the device's GEMM library, where one was chosen. */
#include "engines/gemm/contraction_plan.h"

#include "base/numbers.h"
#include "core/exec/command.h"

/* False unless the operand is row-major or column-major, with one stride between batches. */
static bool describe(const Gemm *gemm, ContractionOperand operand, Span span, int64_t offset,
                     ContractionAxis row_axis, ContractionAxis column_axis, LibraryMatrix *matrix)
{
    Nest batches = gemm_levels(gemm, AXIS_BATCH, operand);
    Nest rows = gemm_levels(gemm, row_axis, operand),
         columns = gemm_levels(gemm, column_axis, operand);
    if (batches.count > 1 || rows.count > 1 || columns.count > 1 ||
        span.dtype != gemm->problem.b.dtype)
        return false;
    bool transposed = columns.count == 1 && columns.levels[0].strides[operand] != 1;
    const Nest *inner = transposed ? &rows : &columns, *outer = transposed ? &columns : &rows;
    int64_t length = inner->count ? inner->levels[0].extent : 1;
    int64_t leading = outer->count ? outer->levels[0].strides[operand] : length;
    int64_t start = (int64_t)(span.range.offset / polyop_dtype_size(span.dtype));
    *matrix = (LibraryMatrix){NULL, (size_t)offset, (size_t)leading,
                              (size_t)batches.levels[0].strides[operand], transposed};
    return (inner->count == 0 || inner->levels[0].strides[operand] == 1) && leading >= length &&
           start + span_count(span) <= MAX_ELEMENTS;
}

/* The `gemm` option, if it is set, overrules the tuning. */
static bool prefers_library(Call *call, const Gemm *gemm, const LibraryGemm *product)
{
    static const char *const names[] = {"builtin", "clblast"};
    PolyopDevice *device = call->device;
    TuningQuestion question = {gemm_tuning_problem(gemm, DECIDE_GEMM_PROVIDER), .names = names,
                               .count = COUNT_OF(names),
                               .usual = device->info.properties.gemm == POLYOP_GEMM_CLBLAST};
    bool is_open = device->settings.options.gemm == POLYOP_GEMM_AUTO &&
                   tuning_may_overrule(device, &question.problem);
    bool fits = (is_open || question.usual) && device->backend->has_library_gemm() &&
                device->backend->library_is_sound(device->driver, product);
    question.unfit = fits ? 0 : 1u << 1;
    return is_open ? tuning_choose(device, &question, &call->error) : fits;
}

bool gemm_by_library(Call *call, const Gemm *given)
{
    PolyopDevice *device = call->device;
    DataType dtype = given->problem.b.dtype;
    /* The library has scratch memory of its own, and would pass a caller's workspace by. */
    if (!device->backend->has_library_gemm || dtype != dtype_real(dtype) || call->workspace)
        return false;
    Gemm gemm = gemm_is_along_n(given) ? *given : gemm_transposed(given);
    const Contraction *problem = &gemm.problem;
    LibraryGemm product = {.dtype = dtype,
                           .m = (size_t)gemm.m,
                           .n = (size_t)gemm.n,
                           .k = (size_t)gemm.k,
                           .batches = (size_t)gemm.batches};
    if (!describe(&gemm, OPERAND_A, problem->a, problem->a_offset, AXIS_M, AXIS_K, &product.a) ||
        !describe(&gemm, OPERAND_B, problem->b, problem->b_offset, AXIS_K, AXIS_N, &product.b) ||
        !prefers_library(call, &gemm, &product))
        return false;

    bool direct =
        describe(&gemm, OPERAND_C, problem->c, problem->c_offset, AXIS_M, AXIS_N, &product.c) &&
        !product.c.transposed && !span_present(problem->bias) && !problem->accumulate &&
        !problem->chain && !span_present(problem->residual) &&
        problem->activation.kind == ACTIVATION_IDENTITY;
    Span partials = direct ? (Span){0} : gemm_into_partials(call, &gemm, 1).problem.c;
    if (!call_will_enqueue(call))
        return true;
    if (!direct)
        product.c = (LibraryMatrix){NULL, 0, product.n, product.m * product.n, false};
    trace_kernel(call->trace, "clblast_gemm");
    Command command = {
        .kind = COMMAND_LIBRARY_GEMM,
        .range_count = 3,
        .ranges = {problem->a.range, problem->b.range, (direct ? problem->c : partials).range},
        .data = &product,
        .data_bytes = sizeof product};
    call_enqueue(call, &(Task){.command = command, .used = 7, .written = 4});
    if (!direct) {
        gemm_make_maps(call, &gemm);
        gemm_finish(call, &gemm, partials, 1);
    }
    return true;
}
