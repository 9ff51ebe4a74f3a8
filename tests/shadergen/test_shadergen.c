/* The generator as the build runs it: what it makes of a template, and how it refuses a bad one. */
#include "support.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static Path root;

static void write_file(const char *name, const char *text)
{
    FILE *file = fopen(path_in(root, name).text, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool exists(const char *name)
{
    return access(path_in(root, name).text, F_OK) == 0;
}

/* Valid until the next call. */
static const char *contents_of(const char *name)
{
    static char text[1 << 18];
    FILE *file = fopen(path_in(root, name).text, "rb");
    ck_assert_msg(file, "%s was not written", name);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    ck_assert(fclose(file) == 0);
    return text;
}

/* A source tree with the real preludes. */
static void make_tree(void)
{
    root = scratch_folder();
    ck_assert(mkdir(path_in(root, "shaders").text, 0700) == 0 &&
              mkdir(path_in(root, "out").text, 0700) == 0);
    ck_assert(symlink(SOURCE_DIR "/cl_kernels", path_in(root, "cl_kernels").text) == 0);
    ck_assert(symlink(SOURCE_DIR "/shaders/prelude.glsl",
                      path_in(root, "shaders/prelude.glsl").text) == 0);
}

/* Returns the exit status; what it prints goes to the file "messages". */
static int generate(const char *template)
{
    write_file("shaders/sample.kernel", template);
    Path out = path_in(root, "out"), messages = path_in(root, "messages");
    char *arguments[] = {SHADERGEN, GLSLC, root.text, "shaders/sample.kernel", out.text, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages.text,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status = 0;
    ck_assert(posix_spawn(&child, SHADERGEN, &actions, NULL, arguments, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void assert_generates(const char *template)
{
    ck_assert_msg(generate(template) == 0, "%s", contents_of("messages"));
}

static const char scale[] = "@enum Mode PLAIN DOUBLED\n"
                            "@kernel scale_rows\n"
                            "@types f32 f16 bf16 f64\n"
                            "@constant MODE\n"
                            "@param uint count, real factor, Divisor row, int shifts[2]\n"
                            "@read T x, real bias?\n"
                            "@write T y\n"
                            "struct Pair { real a, b; };\n"
                            "real third() { return 1.0 / 3.0e0 + 0.5f * to_real(0x1e+2); } // 7.5\n"
                            "real scaled(uint i) { return load(x, i) * args.factor * third(); }\n"
                            "void run(uint item) { store(y, item, scaled(item)); }\n";

START_TEST(one_template_gives_both_languages_and_the_launch_table)
{
    make_tree();
    assert_generates(scale);
    static const char *const modules[] = {"f32", "f16",           "bf16",
                                          "f64", "f16.storage16", "bf16.storage16"};
    for (int i = 0; i < LENGTH(modules); i++) {
        char name[64];
        snprintf(name, sizeof name, "out/scale_rows.%s.spv", modules[i]);
        ck_assert_mem_eq(contents_of(name), &(uint32_t){0x07230203}, 4);
    }
    ck_assert(!exists("out/scale_rows.f32.storage16.spv"));

    assert_contains(contents_of("out/scale_rows.f32.comp"),
                    "return 1.0 / 3.0e0 + 0.5f * to_real(0x1e+2);");
    assert_contains(contents_of("out/scale_rows.f64.comp"),
                    "return 1.0LF / 3.0e0LF + 0.5f * to_real(0x1e+2);");
    assert_contains(contents_of("out/scale_rows.f64.comp"),
                    "layout(constant_id = 5) const uint MODE");

    const char *opencl = contents_of("out/scale_rows.cl");
    assert_contains(opencl,
                    "FUNCTION real third(CONTEXT_PARAMETERS) { return REAL(1.0) / REAL(3.0e0)");
    assert_contains(opencl, "store(y, item, scaled(CONTEXT, item));");
    assert_contains(opencl, "* third(CONTEXT);");
    assert_contains(opencl, "typedef struct Pair Pair;");
    assert_contains(opencl, "#line 8 \"shaders/sample.kernel\"\n");
    ck_assert_ptr_null(strstr(opencl, "7.5"));

    assert_contains(contents_of("out/sample.names.h"), "    PLAIN,\n    DOUBLED,\n} Mode;");
    const char *header = contents_of("out/sample.h");
    assert_contains(
        header,
        "    Span x;\n    Span bias;\n    Span y;\n    double factor;\n    uint32_t row;\n"
        "    uint32_t count;\n    int32_t shifts[2];\n    uint32_t MODE;\n} ScaleRowsArgs;");
    assert_contains(header, "void launch_scale_rows(");
    assert_contains(contents_of("out/sample.c"),
                    "{\"bias\", \"bias_type\", ELEMENTS_REAL, 0, 1, 0}");
    assert_contains(contents_of("out/sample.c"), ".word_count = 3,");
}
END_TEST

#define HEAD "@kernel k\n@types f32\n@write T y\n"
#define BODY "void run(uint item) { store(y, item, 1.0); }\n"

START_TEST(parameters_beyond_128_bytes_leave_the_push_constants)
{
    make_tree();
    assert_generates(HEAD "@param uint words[30]\n" BODY);
    assert_contains(contents_of("out/k.f32.comp"),
                    "layout(push_constant, std430) uniform Parameters");
    assert_generates(HEAD "@param uint words[31]\n" BODY);
    assert_contains(contents_of("out/k.f32.comp"),
                    "layout(binding = 1, std430) restrict readonly buffer Parameters");
}
END_TEST

START_TEST(a_twin_has_more_declarations_and_constants_may_be_arrays)
{
    make_tree();
    write_file("shaders/more.inc", "@constant STEP[2]\n@read real extra\n");
    assert_generates(HEAD "@twin more.inc\n" BODY);
    ck_assert_ptr_null(strstr(contents_of("out/k.f32.comp"), "STEP_1"));
    assert_contains(contents_of("out/k_twin.f32.comp"),
                    "layout(constant_id = 6) const uint STEP_1");
    assert_contains(contents_of("out/k_twin.cl"), "READ_BUFFER(1, extra)");
    assert_contains(contents_of("out/sample.c"), ".twin = &k_twin_kernel");
}
END_TEST

START_TEST(an_include_is_read_once_is_a_dependency_and_keeps_its_lines)
{
    make_tree();
    write_file("shaders/part.inc", "@include part.inc\r\nreal one() { return 1.0; }\r\n");
    assert_generates(HEAD "@include part.inc\n@include part.inc\n" BODY);
    assert_contains(contents_of("out/sample.d"), "shaders/part.inc");
    assert_contains(contents_of("out/sample.d"), "cl_kernels/prelude.cl");

    write_file("shaders/part.inc", "/* two\n lines */\nreal one() { return nothing; }\n");
    for (int attempt = 0; attempt < 2;
         attempt++) { /* the module of the last good run is not reused */
        ck_assert_int_eq(generate(HEAD "@include part.inc\n" BODY), 1);
        assert_contains(contents_of("messages"), "shaders/part.inc:3: error: 'nothing'");
    }
}
END_TEST

static const struct {
    const char *template, *message;
} mistakes[] = {
    {"", "sample.kernel: error: there is no @kernel"},
    {HEAD "@frobnicate\n" BODY, "sample.kernel:4: error: unknown directive '@frobnicate'"},
    {"@kernel k\n@types f8\n", "sample.kernel:2: error: unknown type 'f8'"},
    {HEAD "@read float x\n" BODY, "sample.kernel:4: error: unknown buffer type 'float'"},
    {HEAD "@param long n\n" BODY, "sample.kernel:4: error: unknown parameter type 'long'"},
    {HEAD "@param uint y\n" BODY,
     "sample.kernel:4: error: 'y' is already declared at shaders/sample.kernel:3"},
    {HEAD "@param uint n[MANY]\n" BODY, "sample.kernel:4: error: the length 'MANY'"},
    {HEAD "@param uint n m\n" BODY, "sample.kernel:4: error: unexpected 'm'"},
    {HEAD "@param uint n[200]\n" BODY, "sample.kernel:1: error: kernel 'k' has 808 bytes"},
    {HEAD "@shared real tile\n" BODY, "sample.kernel:4: error: expected the length of 'tile'"},
    {HEAD "@include absent.inc\n" BODY, "sample.kernel:4: error: cannot read"},
    {HEAD "\n/* open\n" BODY, "sample.kernel:5: error: this comment never ends"},
    {HEAD BODY "@kernel k\n", "sample.kernel:5: error: there is already a kernel 'k'"},
    {HEAD, "sample.kernel:1: error: kernel 'k' does not define void run"},
    {"@kernel k\n@write T y\n" BODY, "sample.kernel:1: error: kernel 'k' has no @types"},
    {HEAD "\nvoid run(uint item)\n{\n    store(y, item, args.absent);\n}\n",
     "sample.kernel:7: error: 'absent'"},
};

START_TEST(a_mistake_is_reported_at_its_line)
{
    make_tree();
    ck_assert_int_eq(generate(mistakes[_i].template), 1);
    assert_contains(contents_of("messages"), mistakes[_i].message);
    ck_assert(!exists("out/sample.c"));
}
END_TEST

START_TEST(a_kernel_with_an_extension_is_for_vulkan_only)
{
    make_tree();
    assert_generates(
        "@kernel ranks\n@types f32\n@extension GL_KHR_shader_subgroup_basic\n"
        "@write uint y\nvoid run(uint item) { store_uint(y, item, gl_SubgroupID); }\n");
    ck_assert(exists("out/ranks.f32.spv") && !exists("out/ranks.cl"));
    ck_assert_ptr_null(strstr(contents_of("out/sample.c"), ".opencl"));
}
END_TEST

START_TEST(a_kernel_for_a_cpu_under_opencl_needs_no_glsl)
{
    make_tree();
    assert_generates(
        "@kernel ranks\n@types f32\n@opencl\n"
        "@write uint y\nvoid run(uint item) { store_uint(y, item, sizeof(size_t)); }\n");
    ck_assert(!exists("out/ranks.f32.spv") && exists("out/ranks.cl"));
    ck_assert_ptr_null(strstr(contents_of("out/sample.c"), ".spirv"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_template_gives_both_languages_and_the_launch_table);
    tcase_add_test(tests, parameters_beyond_128_bytes_leave_the_push_constants);
    tcase_add_test(tests, a_twin_has_more_declarations_and_constants_may_be_arrays);
    tcase_add_test(tests, an_include_is_read_once_is_a_dependency_and_keeps_its_lines);
    tcase_add_test(tests, a_kernel_with_an_extension_is_for_vulkan_only);
    tcase_add_test(tests, a_kernel_for_a_cpu_under_opencl_needs_no_glsl);
    tcase_add_loop_test(tests, a_mistake_is_reported_at_its_line, 0, LENGTH(mistakes));
}
