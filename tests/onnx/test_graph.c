/* Graphs that are built by calls, and their plans. python/tests/graphs has random ones. */
#include "support.h"

#include <polyop/graph.h>

#define NAMES(...)                                                                                 \
    (const char *const[])                                                                          \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define NODE(op, output, ...)                                                                      \
    (PolyopNode)                                                                                   \
    {                                                                                              \
        .struct_size = sizeof(PolyopNode), .operation = (op), .inputs = NAMES(__VA_ARGS__),        \
        .inputs_len = LENGTH((NAMES(__VA_ARGS__))), .outputs = NAMES(output), .outputs_len = 1     \
    }

static const Shape any_rows = {.ndim = 2, .dims = {-1, 2}};

static void add(PolyopGraph *graph, PolyopNode node)
{
    assert_ok(polyop_graph_add_node(graph, &node));
}

/* y = abs(relu(x w) - x) * 2 */
static PolyopModel *compile_layer(PolyopModelOptions options)
{
    PolyopGraph *graph = NULL;
    PolyopModel *model = NULL;
    assert_ok(polyop_graph_create(18, &graph));
    add(graph, NODE("Mul", "y", "size", "two"));
    add(graph, NODE("MatMul", "product", "x", "w"));
    add(graph, NODE("Relu", "positive", "product"));
    add(graph, NODE("Sub", "difference", "positive", "x"));
    add(graph, NODE("Abs", "size", "difference"));
    assert_ok(polyop_graph_add_input(graph, "x", TYPE_FLOAT32, any_rows));
    assert_ok(polyop_graph_add_constant(graph, "w", TYPE_FLOAT32, shape_parse("2x2"),
                                        (float[]){1, 2, 3, -4}));
    assert_ok(polyop_graph_add_constant(graph, "two", TYPE_FLOAT32, (Shape){0}, &(float){2}));
    assert_ok(polyop_graph_add_output(graph, "y"));
    options.struct_size = sizeof options;
    options.device = options.device ? options.device : test_device();
    assert_ok(polyop_graph_compile(graph, &options, &model));
    polyop_graph_release(graph);
    return model;
}

static Tensor run(PolyopModel *model, Tensor x)
{
    Tensor y = NULL;
    assert_ok(polyop_model_run(model, &x, 1, &y, 1));
    return y;
}

START_TEST(each_run_has_its_own_inputs_and_outputs)
{
    PolyopModel *model = compile_layer((PolyopModelOptions){0});
    ck_assert_int_eq(polyop_model_step_count(model), 1);
    Tensor results[6];
    for (int i = 0; i < LENGTH(results); i++) {
        if (i == 4)
            assert_ok(polyop_memory_trim(test_device()));
        results[i] = run(model, tensor_of("1x2", i, 1));
    }
    polyop_model_release(model);
    for (int i = 0; i < LENGTH(results); i++)
        assert_values(results[i], "1x2", 6, 2 * fabs(fmax(2 * i - 4, 0) - 1));
}
END_TEST

START_TEST(more_shapes_than_plans)
{
    PolyopModel *model = compile_layer((PolyopModelOptions){0});
    for (int turn = 0; turn < 120; turn++) {
        Shape shape = {.ndim = 2, .dims = {turn / 3 % 20, 2}};
        Tensor y = run(model, make_tensor(test_device(), TYPE_FLOAT32, shape, VALUES(5, 1))), total;
        assert_ok(polyop_sum(y, NULL, 0, false, &total));
        assert_values(total, "", 16.0 * (double)shape.dims[0]);
    }
    polyop_model_release(model);
}
END_TEST

START_TEST(a_run_can_be_recorded)
{
    PolyopModel *model = compile_layer((PolyopModelOptions){0});
    PolyopRecording *recording = NULL;
    Tensor x = tensor_of("1x2", 5, 1);
    assert_ok(polyop_recording_begin(test_device(), &recording));
    assert_ok(polyop_tensor_copy(run(model, x), x));
    assert_ok(polyop_recording_end(recording));
    assert_values(run(model, x), "1x2", 6, 10);
    polyop_model_release(model);
    for (int i = 0; i < 2; i++)
        assert_ok(polyop_recording_replay(recording));
    assert_values(x, "1x2", 60, 20);
    polyop_recording_release(recording);
}
END_TEST

typedef struct {
    int calls, first, done, total;
} Told;

static void note_progress(void *user_data, int done, int total)
{
    Told *told = user_data;
    *told = (Told){told->calls + 1, told->calls ? told->first : done, done, total};
}

START_TEST(progress_is_told_only_while_kernels_are_lacking)
{
    PolyopDevice *device = open_device(test_options());
    Told told = {0};
    PolyopModel *model = compile_layer((PolyopModelOptions){
        .device = device, .on_progress = note_progress, .progress_user_data = &told});
    Tensor x = tensor_on(device, TYPE_FLOAT32, "1x2", 5, 1);
    run(model, x);
    ck_assert(told.calls >= 2 && told.first == 0 && told.done == told.total);
    told.calls = 0;
    run(model, x);
    ck_assert_int_eq(told.calls, 0);
    polyop_model_release(model);
    polyop_device_close(device);
}
END_TEST

static const PolyopAttribute odd_mode = {"mode", POLYOP_ATTRIBUTE_TEXTS, 1, NAMES("spiral"),
                                         .dtype = TYPE_INT8};

START_TEST(all_that_is_unsupported_is_named_at_once)
{
    PolyopNode pad = NODE("Pad", "padded", "x", "pads"), unknown = NODE("Teleport", "y", "padded");
    const DataType types[] = {TYPE_FLOAT32, TYPE_INT64};
    assert_ok(polyop_graph_supports(test_device(), 18, &pad, types));
    pad.attributes = &odd_mode;
    pad.attributes_len = 1;
    assert_fails(polyop_graph_supports(test_device(), 18, &pad, types), STATUS_NOT_SUPPORTED,
                 "mode is \"spiral\"", "reflect");
    assert_fails(polyop_graph_supports(test_device(), 18, &unknown, types), STATUS_NOT_SUPPORTED,
                 "Teleport");
    assert_fails(polyop_graph_supports(test_device(), 18, &NODE("Exp", "y", "x"), types + 1),
                 STATUS_NOT_SUPPORTED, "int64");

    PolyopGraph *graph = NULL;
    PolyopModel *model = NULL;
    assert_ok(polyop_graph_create(18, &graph));
    assert_ok(polyop_graph_add_input(graph, "x", TYPE_FLOAT32, any_rows));
    assert_ok(polyop_graph_add_input(graph, "pads", TYPE_INT64, shape_parse("4")));
    add(graph, pad);
    add(graph, unknown);
    assert_ok(polyop_graph_add_output(graph, "y"));
    PolyopModelOptions options = {.struct_size = sizeof options, .device = test_device()};
    assert_fails(polyop_graph_compile(graph, &options, &model), STATUS_NOT_SUPPORTED, "spiral",
                 "Teleport");
    polyop_graph_release(graph);
}
END_TEST

START_TEST(a_constant_is_borrowed_as_a_file_stores_it)
{
    enum {
        INT4 = 22
    };
    const uint8_t packed[] = {0x7f, 0x08};
    PolyopGraph *graph = NULL;
    PolyopModel *model = NULL;
    PolyopModelPort scale = {
        sizeof scale, "scale", TYPE_FLOAT32, {.ndim = 1, .dims = {-1}}, {"count"}};
    PolyopModelOptions options = {.struct_size = sizeof options, .device = test_device()};
    assert_ok(polyop_graph_create(21, &graph));
    assert_ok(polyop_graph_declare_input(graph, &scale));
    assert_ok(polyop_graph_borrow_constant(graph, "w", INT4, shape_parse("1x3"), packed, 2));
    add(graph, NODE("DequantizeLinear", "y", "w", "scale"));
    assert_ok(polyop_graph_declare_output(
        graph, &(PolyopModelPort){sizeof scale, "y", TYPE_FLOAT32, .shape.ndim = -1}));
    assert_ok(polyop_graph_compile(graph, &options, &model));
    assert_ok(polyop_model_describe_input(model, 0, &scale));
    ck_assert_str_eq(scale.dim_names[0], "count");
    float y[3];
    Tensor result = run(model, tensor_on(test_device(), TYPE_FLOAT32, "3", 1, 2, 3));
    assert_ok(polyop_tensor_read(result, y, sizeof y));
    ck_assert(y[0] == -1 && y[1] == 14 && y[2] == -24);
    polyop_model_release(model);

    assert_fails(polyop_graph_borrow_constant(graph, "v", INT4, shape_parse("4"), NULL, 2),
                 STATUS_INVALID_ARGUMENT, "data is NULL");
    assert_fails(polyop_graph_declare_input(graph, NULL), STATUS_INVALID_ARGUMENT, "port is NULL");
    assert_ok(polyop_graph_borrow_constant(graph, "short", INT4, shape_parse("5"), packed, 2));
    assert_fails(polyop_graph_compile(graph, &options, &model), STATUS_INVALID_ARGUMENT,
                 "\"short\" has 2 bytes");
    polyop_graph_release(graph);
}
END_TEST

static Status check_sampling(const char *image, const char *grid)
{
    PolyopGraph *graph = NULL;
    assert_ok(polyop_graph_create(20, &graph));
    assert_ok(polyop_graph_add_input(graph, "x", TYPE_FLOAT32, shape_parse(image)));
    assert_ok(polyop_graph_add_input(graph, "grid", TYPE_FLOAT32, shape_parse(grid)));
    add(graph, NODE("GridSample", "y", "x", "grid"));
    assert_ok(polyop_graph_add_output(graph, "y"));
    Status status = polyop_graph_check(test_device(), graph);
    polyop_graph_release(graph);
    return status;
}

START_TEST(a_check_sees_declared_shapes)
{
    assert_ok(check_sampling("1x2x4x4", "1x3x3x2"));
    assert_fails(check_sampling("1x2x4x4x4", "1x3x3x3x3"), STATUS_NOT_SUPPORTED, "2-D images");
    assert_fails(polyop_graph_check(test_device(), NULL), STATUS_UNINITIALIZED_OBJECT,
                 "graph is NULL");
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    PolyopGraph *graph = NULL;
    PolyopModel *model = NULL;
    PolyopModelOptions options = {.struct_size = sizeof options, .device = test_device()};
    assert_fails(polyop_graph_create(0, &graph), STATUS_NOT_SUPPORTED, "opset is 0");
    assert_fails(polyop_graph_add_output(NULL, "y"), STATUS_UNINITIALIZED_OBJECT, "graph is NULL");
    assert_ok(polyop_graph_create(18, &graph));
    assert_fails(polyop_graph_add_input(graph, "", TYPE_FLOAT32, any_rows), STATUS_INVALID_ARGUMENT,
                 "name is empty");
    assert_fails(polyop_graph_add_input(graph, "x", (DataType)99, any_rows),
                 STATUS_INVALID_ARGUMENT, "dtype is 99");
    assert_fails(polyop_graph_add_constant(graph, "w", TYPE_FLOAT32, shape_parse("2"), NULL),
                 STATUS_INVALID_ARGUMENT, "data is NULL");
    assert_fails(polyop_graph_add_node(graph, NULL), STATUS_INVALID_ARGUMENT, "node is NULL");
    add(graph, NODE("Relu", "y", "absent"));
    assert_ok(polyop_graph_add_output(graph, "y"));
    assert_fails(polyop_graph_compile(graph, &options, &model), STATUS_INVALID_ARGUMENT, "absent");
    polyop_graph_release(graph);
    polyop_graph_release(NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_run_has_its_own_inputs_and_outputs);
    tcase_add_test(tests, more_shapes_than_plans);
    tcase_add_test(tests, a_run_can_be_recorded);
    tcase_add_test(tests, progress_is_told_only_while_kernels_are_lacking);
    tcase_add_test(tests, all_that_is_unsupported_is_named_at_once);
    tcase_add_test(tests, a_constant_is_borrowed_as_a_file_stores_it);
    tcase_add_test(tests, a_check_sees_declared_shapes);
    tcase_add_test(tests, bad_arguments_are_refused);
}
