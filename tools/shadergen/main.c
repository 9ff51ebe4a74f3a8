/* shadergen GLSLC ROOT TEMPLATE OUTPUT_DIR
 *
 * For ROOT/TEMPLATE, such as shaders/pool.kernel, writes OUTPUT_DIR/pool.h (argument structs and
 * launchers), pool.c (SPIR-V, OpenCL C and the launch table) and pool.d (what was read). Each
 * kernel's GLSL, SPIR-V and OpenCL C stay beside them, for reading and for offline compilers. */
#include "emit.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

extern char **environ;

static bool run_glslc(char *glslc, char *source, char *module)
{
    char *arguments[] = {glslc, "--target-env=vulkan1.1", "-O", "-Werror", source, "-o", module,
                         NULL};
    pid_t child;
    int status;
    if (posix_spawnp(&child, glslc, NULL, NULL, arguments, environ) != 0)
        fail((Place){"shadergen", 0}, "cannot run %s", glslc);
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

/* Compiles only if the GLSL has changed since the module was made. */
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
    if (!file_read(module_path, &module) || module.length == 0)
        if (!run_glslc(glslc, source_path, module_path) || !file_read(module_path, &module))
            fail(kernel->place, "kernel '%s' does not compile as GLSL for %s", kernel->name,
                 type_names[variant.type]);
    return module;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: shadergen GLSLC ROOT TEMPLATE OUTPUT_DIR\n", stderr);
        return 2;
    }
    const char *file = argv[3], *folder = argv[4];
    const char *base = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    const char *stem = format_string("%.*s", (int)strcspn(base, "."), base);

    Template template = {.root = argv[2]};
    template_parse(&template, file);
    const char *glsl_prelude = template_read_source(&template, GLSL_PRELUDE, (Place){file, 0});
    const char *opencl_prelude = template_read_source(&template, OPENCL_PRELUDE, (Place){file, 0});

    KernelCode code[MAX_KERNELS] = {0};
    for (int i = 0; i < template.kernel_count; i++) {
        const Kernel *kernel = template.kernels[i];
        code[i].opencl = emit_opencl(kernel);
        file_update(format_string("%s/%s.cl", folder, kernel->name), &code[i].opencl);
        for (int type = 0; type < KERNEL_TYPE_COUNT; type++) {
            for (int storage16 = 0; storage16 < 2; storage16++) {
                Variant variant = {type, storage16};
                if (variant_is_needed(kernel, variant))
                    code[i].spirv[type][storage16] =
                        build_spirv(argv[1], folder, kernel, variant, glsl_prelude);
            }
        }
    }

    const char *table_path = format_string("%s/%s.c", folder, stem);
    Text header = emit_host_header(&template, stem);
    Text table = emit_host_table(&template, stem, opencl_prelude, code);
    Text rule = {0};
    text_print(&rule, "%s:%s\n", escape_for_make(table_path), template.dependencies.data);
    remove(table_path); /* always rewritten, so that make sees the rule's target as fresh */
    file_update(table_path, &table);
    file_update(format_string("%s/%s.h", folder, stem), &header);
    file_update(format_string("%s/%s.d", folder, stem), &rule);
    return 0;
}
