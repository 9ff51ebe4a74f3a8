/* Turning indices into vectors: embedding and one-hot encoding. */
#include "kernels/embedding.h"

#include "core/exec/checks.h"
#include "core/exec/notes.h"
#include "engines/elementwise/indices.h"
#include "engines/elementwise/lines.h"
#include "engines/reduce/reduction.h"
#include "engines/scatter/scatter.h"
#include "kernels/indices.h"

#include <inttypes.h>
#include <math.h>
#include <polyop/embedding.h>

static const NoteKey indices_key = {NOTE_EMBEDDING_INDICES, {0}};

/* The shape that has a vector of this length for each index. */
static Shape shape_of_vectors(Call *call, Status status, const char *name, Tensor indices,
                              int64_t length)
{
    if (!check_rank(call, status, name, indices, 0, POLYOP_MAX_DIMS - 1))
        return (Shape){0};
    Shape shape = indices->shape;
    shape.dims[shape.ndim++] = length;
    return shape;
}

typedef struct {
    const char *name; /* of the indices */
    Tensor indices, weight;
    int64_t table_rows, width;
    Shape output;
} Embedding;

static bool plan_embedding(Call *call, const char *name, Tensor indices, Tensor weight,
                           Embedding *plan)
{
    if (!call_input(call, name, indices, TYPES_INTEGER) ||
        !call_view_input(call, "weight", weight, TYPES_FLOATING) || !weight ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "weight", weight, 2, 2))
        return false;
    const int64_t *dims = weight->shape.dims;
    Shape output = shape_of_vectors(call, STATUS_DIMENSIONS_MISMATCH, name, indices, dims[1]);
    *plan = (Embedding){name, indices, weight, dims[0], dims[1], output};
    return call_ok(call);
}

static DataCheck check_rows(Call *call, const Embedding *plan)
{
    return call_check_data(call, plan->name, plan->indices->dtype,
                           "it must be at least 0 and below the number of rows in weight, %" PRId64,
                           plan->table_rows);
}

static Span norm_powers(Call *call, const Embedding *plan, Span result, double p)
{
    Reduction stage = reduction_begin(call, isinf(p) ? REDUCE_MAX : REDUCE_SUM, result.dtype,
                                      (AxisView){plan->indices->count, plan->width, 1});
    launch_embedding_norms(
        call, result.dtype, stage.work,
        &(EmbeddingNormsArgs){REDUCTION_ARGUMENTS(stage), .result = result, .p = p});
    return reduction_finish(call, &stage);
}

/* Norms are taken of the copies, so a row that is looked up twice is still scaled once. */
static void look_up(Call *call, const Embedding *plan, double max_norm, double p, Span result)
{
    DataType dtype = plan->weight->dtype;
    bool renormalizes = max_norm > 0 && p > 0 && span_present(result);
    DataCheck check = check_rows(call, plan);
    Span rows = checked_indices(call, plan->indices, plan->table_rows, check);
    Span owners = call_scratch(call, TYPE_UINT32, renormalizes ? plan->table_rows : 0);
    call_zero(call, owners);
    Lines lines = lines_of_width(call, dtype, plan->width);
    Work work = work_lines(lines, plan->indices->count);
    launch_embedding_lookup(
        call, dtype, work,
        &(EmbeddingLookupArgs){LINE_ARGUMENTS(lines), .rows = rows, .table = span_of(plan->weight),
                               .result = result, .owners = owners, .table_rows = plan->table_rows});
    if (!renormalizes)
        return;
    Span powers = norm_powers(call, plan, result, p), table = call_modify(call, plan->weight);
    launch_embedding_renormalize(
        call, dtype, work,
        &(EmbeddingRenormalizeArgs){LINE_ARGUMENTS(lines), .rows = rows, .owners = owners,
                                    .powers = powers, .fault_record = check.record,
                                    .result = result, .table = table, .max_norm = max_norm,
                                    .root = isinf(p) ? 1 : 1 / p});
}

Status op_embedding_forward(Tensor input, Tensor *weight, float max_norm, float norm_type,
                            bool is_train, Tensor *output)
{
    Call call = call_begin(__func__);
    Embedding plan;
    if (!plan_embedding(&call, "input", input, optional_tensor(weight), &plan) ||
        !check_between(&call, "max_norm", max_norm, -INFINITY, INFINITY) ||
        !check_between(&call, "norm_type", norm_type, -INFINITY, INFINITY))
        return call_end(&call);
    call_make_dense(&call, plan.weight);
    Span result = call_output(&call, "output", output, plan.weight->dtype, plan.output);
    if (is_train)
        note_leave(&call, plan.weight, &indices_key, NOTE_CONSUMED,
                   &(Note){.tensors = &input, .tensor_count = 1});
    look_up(&call, &plan, max_norm, norm_type, result);
    return call_end(&call);
}

static void backward(Call *call, Tensor grad_out, Tensor indices, Tensor weight,
                     Tensor *grad_weight)
{
    Embedding plan;
    if (!plan_embedding(call, "indices", indices, weight, &plan) ||
        !call_input(call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(call, "grad_out", grad_out, "weight", weight))
        return;
    plan.output.layout = grad_out->shape.layout; /* it has no channels to disagree about */
    if (!check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the output",
                          &plan.output))
        return;
    Span gradient = call_optional_output(call, grad_weight, weight->dtype, weight->shape);
    Span rows = checked_indices(call, indices, plan.table_rows, check_rows(call, &plan));
    scatter_add(call, &(Scatter){.source = span_of(grad_out),
                                 .target = gradient,
                                 .width = plan.width,
                                 .source_inner = 1,
                                 .target_inner = 1,
                                 .keys = rows,
                                 .entries_per_line = 1});
}

Status op_embedding_backward(Tensor grad_out, const Tensor *weight, Tensor *grad_weight,
                             Tensor *grad_in)
{
    static const char explicit_form[] = "polyop_embedding_backward";
    Call call = call_begin(__func__);
    Tensor table = optional_tensor(weight);
    if (!call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !call_input(&call, "weight", table, TYPES_FLOATING))
        return call_end(&call);
    const Note *note = note_find(&call, table, &indices_key, explicit_form);
    if (!note) {
        call_fail(&call, STATUS_UNINITIALIZED_OBJECT,
                  "weight has no forward call with is_train waiting for its gradient; make one, or "
                  "use %s",
                  explicit_form);
        return call_end(&call);
    }
    Tensor indices = note->tensors[0];
    call_reserve_output(&call, grad_in, indices->dtype, indices->shape);
    backward(&call, grad_out, indices, table, grad_weight);
    call_zero(&call, call_optional_output(&call, grad_in, indices->dtype, indices->shape));
    return call_end(&call);
}

Status polyop_embedding_backward(Tensor grad_out, Tensor indices, Tensor weight,
                                 Tensor *grad_weight)
{
    Call call = call_begin(__func__);
    backward(&call, grad_out, indices, weight, grad_weight);
    call_needs_output(&call, "grad_weight", grad_weight);
    return call_end(&call);
}

Status op_one_hot(Tensor indices, int num_classes, Tensor *y)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "indices", indices, TYPES_INTEGER) ||
        !check_between(&call, "num_classes", num_classes, 1, INFINITY))
        return call_end(&call);
    Shape shape = shape_of_vectors(&call, STATUS_INVALID_ARGUMENT, "indices", indices, num_classes);
    Span result = call_output(&call, "y", y, indices->dtype, shape);
    DataCheck check =
        call_check_data(&call, "indices", indices->dtype,
                        "it must be at least 0 and below num_classes, %d", num_classes);
    call_zero(&call, result);
    launch_one_hot(&call, TYPE_FLOAT32, work_items(indices->count),
                   &(OneHotArgs){FAULT_ARGUMENTS(check), .indices = span_of(indices), .y = result,
                                 .limit = num_classes});
    return call_end(&call);
}
