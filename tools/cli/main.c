/* The `polyop` command. */
#include "commands.h"
#include "runner.h"

#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} Command;

static const Command commands[] = {
    {"devices", "list the Vulkan and OpenCL devices, best first", command_devices},
    {"run", "run an ONNX model on .npy files or a photo", command_run},
    {"conform", "check a device against the float64 reference", command_conform},
    {"bench", "time kernels beside the device's measured peak", command_bench},
    {"tune", "find and store the fastest kernels for a device", command_tune},
    {"compare", "set reports from conform side by side", command_compare},
};
static const size_t command_count = sizeof commands / sizeof *commands;

const char *program_name;

static void print_usage(FILE *stream)
{
    fputs("usage: polyop COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < command_count; i++)
        fprintf(stream, "  %-12s%s\n", commands[i].name, commands[i].summary);
    fputs("  --version   print the library's version\n"
          "  --help      print this text, or after a command its options\n",
          stream);
}

static int dispatch(const char *name, int argc, char **argv)
{
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("polyop %s\n", polyop_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(name, WORKER_COMMAND) == 0)
        return command_conform_worker(argc, argv);
    for (size_t i = 0; i < command_count; i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc, argv);

    fprintf(stderr, "polyop: unknown command '%s'\n", name);
    print_usage(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    program_name = argv[0];
    int exit_code = dispatch(argv[1], argc - 2, argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("polyop: cannot write to standard output\n", stderr);
        return EXIT_FAILURE;
    }
    return exit_code;
}
