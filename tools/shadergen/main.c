/* shadergen [--spirv-dir DIR] [--no-spirv] [--no-opencl] GLSLC ROOT TEMPLATE OUTPUT_DIR
 *
 * For ROOT/TEMPLATE, such as shaders/pool.kernel, writes OUTPUT_DIR/pool.h (argument structs and
 * launchers), pool.names.h (enums), pool.c (SPIR-V, OpenCL C and the launch table) and pool.d (what
 * was read). Each kernel's GLSL, SPIR-V and OpenCL C stay beside them, for reading and for offline
 * compilers.
 * --spirv-dir keeps the GLSL and SPIR-V in DIR instead, which several builds may share. */
#include "emit.h"
#include "special_values.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

typedef struct {
    char *glslc;
    const char *root, *file, *folder, *spirv_folder;
    bool spirv, opencl;
} Options;

static bool parse_options(int argc, char **argv, Options *options)
{
    *options = (Options){.spirv = true, .opencl = true};
    int i = 1;
    for (; i < argc - 4; i++) {
        if (strcmp(argv[i], "--spirv-dir") == 0)
            options->spirv_folder = argv[++i];
        else if (strcmp(argv[i], "--no-spirv") == 0)
            options->spirv = false;
        else if (strcmp(argv[i], "--no-opencl") == 0)
            options->opencl = false;
        else
            return false;
    }
    if (i != argc - 4)
        return false;
    options->glslc = argv[i];
    options->root = argv[i + 1];
    options->file = argv[i + 2];
    options->folder = argv[i + 3];
    if (!options->spirv_folder)
        options->spirv_folder = options->folder;
    return true;
}

/* Keeps other builds away from a template's modules until this process exits. A folder that
 * cannot be written needs no lock. */
static void lock_modules(const char *folder, const char *stem)
{
    const char *path = format_string("%s/%s.lock", folder, stem);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file >= 0 && lockf(file, F_LOCK, 0) != 0)
        close(file);
}

static char *target_of(const Kernel *kernel)
{
    FOR_EACH_DECLARED (extension, kernel, DECLARE_EXTENSION)
        if (strcmp(extension->name, "GL_NV_cooperative_matrix2") == 0)
            return "--target-env=vulkan1.3"; /* it needs SPIR-V 1.6 */
    return "--target-env=vulkan1.1";
}

static bool run_glslc(char *glslc, const Kernel *kernel, char *source, char *module, bool is_quiet)
{
    char *arguments[] = {glslc, target_of(kernel), "-O", "-Werror", source, "-o", module, NULL};
    pid_t child;
    int status;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (is_quiet)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(&child, glslc, &actions, NULL, arguments, environ) != 0)
        fail((Place){"shadergen", 0}, "cannot run %s", glslc);
    posix_spawn_file_actions_destroy(&actions);
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static bool knows_extensions(char *glslc, const char *stem, const Kernel *kernel, Variant variant)
{
    char *path = format_string("%s.probe.comp", stem);
    Text probe = emit_glsl_requirements(kernel, variant);
    text_print(&probe, "void main() {}\n");
    file_update(path, &probe);
    bool knows = run_glslc(glslc, kernel, path, "/dev/null", true);
    remove(path);
    return knows;
}

/* Compiles only if the GLSL has changed since the module was made. Empty if the compiler is too old
 * for the kernel's extensions. */
static Text build_spirv(char *glslc, const char *folder, const Kernel *kernel, Variant variant,
                        const char *prelude)
{
    const char *stem = format_string("%s/%s.%s%s", folder, kernel->name, type_names[variant.type],
                                     variant.storage16 ? ".storage16" : "");
    char *source_path = format_string("%s.comp", stem);
    char *module_path = format_string("%s.spv", stem);
    Text source = emit_glsl(kernel, variant, prelude);
    Text module = {0};
    if (file_update(source_path, &source))
        remove(module_path);
    if (file_read(module_path, &module) && module.length > 0)
        return module;
    if (kernel_count(kernel, DECLARE_EXTENSION) > 0 &&
        !knows_extensions(glslc, stem, kernel, variant))
        return (Text){0};
    char *unfinished_path = format_string("%s.unfinished", stem);
    if (!run_glslc(glslc, kernel, source_path, unfinished_path, false) ||
        !file_read(unfinished_path, &module))
        fail(kernel->place, "kernel '%s' does not compile as GLSL for %s", kernel->name,
             type_names[variant.type]);
    remove(unfinished_path);
    module =
        preserve_special_values(&module, strcmp(type_names[variant.type], "f64") == 0 ? 64 : 32);
    file_update(module_path, &module);
    return module;
}

static void build_kernel(const Options *options, const Kernel *kernel, const char *glsl_prelude,
                         const char *opencl_prelude, KernelCode *code)
{
    if (options->opencl && kernel_count(kernel, DECLARE_EXTENSION) == 0) {
        code->opencl = emit_opencl(kernel, opencl_prelude);
        file_update(format_string("%s/%s.cl", options->folder, kernel->name), &code->opencl);
    }
    if (!options->spirv || kernel->is_for_opencl)
        return;
    for (int type = 0; type < KERNEL_TYPE_COUNT; type++) {
        for (int storage16 = 0; storage16 < 2; storage16++) {
            Variant variant = {type, storage16};
            if (variant_is_needed(kernel, variant))
                code->spirv[type][storage16] = build_spirv(options->glslc, options->spirv_folder,
                                                           kernel, variant, glsl_prelude);
        }
    }
}

int main(int argc, char **argv)
{
    Options options;
    if (!parse_options(argc, argv, &options)) {
        fputs("usage: shadergen [--spirv-dir DIR] [--no-spirv] [--no-opencl] "
              "GLSLC ROOT TEMPLATE OUTPUT_DIR\n",
              stderr);
        return 2;
    }
    const char *file = options.file, *folder = options.folder;
    const char *base = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    const char *stem = format_string("%.*s", (int)strcspn(base, "."), base);

    Template template = {.root = options.root};
    template_parse(&template, file);
    const char *glsl_prelude = template_read_source(&template, GLSL_PRELUDE, (Place){file, 0});
    const char *opencl_prelude = template_read_source(&template, OPENCL_PRELUDE, (Place){file, 0});

    if (options.spirv)
        lock_modules(options.spirv_folder, stem);
    KernelCode code[MAX_KERNELS] = {0};
    for (int i = 0; i < template.kernel_count; i++)
        build_kernel(&options, template.kernels[i], glsl_prelude, opencl_prelude, &code[i]);

    const char *table_path = format_string("%s/%s.c", folder, stem);
    Text header = emit_host_header(&template, stem);
    Text table = emit_host_table(&template, stem, code);
    Text names = emit_host_names(&template), rule = {0};
    text_print(&rule, "%s:%s\n", escape_for_make(table_path), template.dependencies.data);
    remove(table_path); /* always rewritten, so that make sees the rule's target as fresh */
    file_update(table_path, &table);
    file_update(format_string("%s/%s.h", folder, stem), &header);
    file_update(format_string("%s/%s.names.h", folder, stem), &names);
    file_update(format_string("%s/%s.d", folder, stem), &rule);
    return 0;
}
