#include "options.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2
};

static void print_usage(const char *program, const char *summary, const Options *defaults)
{
    printf("usage: %s [OPTIONS]\n\n%s\n\n"
           "  --steps N         training steps (default %d)\n"
           "  --device D        vulkan, opencl, vulkan:1 or part of a name; see `polyop devices`\n"
           "  --losses          print each step's loss instead of the progress bar\n",
           program, summary, defaults->steps);
    if (defaults->data_directory)
        printf("  --test-images N   test on the first N images only (default: all)\n"
               "  --data DIR        where the four *-ubyte.gz files are\n"
               "                    (default %s)\n",
               defaults->data_directory);
    printf("  --help            print this text\n");
}

static const char *text_value(const char *option, const char *value)
{
    if (!value) {
        fprintf(stderr, "%s needs a value; try --help\n", option);
        exit(EXIT_USAGE);
    }
    return value;
}

static int count_value(const char *option, const char *value)
{
    char *end;
    long long count = strtoll(text_value(option, value), &end, 10);
    if (*end || count < 1 || count > INT_MAX) {
        fprintf(stderr, "%s needs a whole number from 1 to %d, not '%s'\n", option, INT_MAX, value);
        exit(EXIT_USAGE);
    }
    return (int)count;
}

Options parse_options(int argc, char **argv, const char *program, const char *summary,
                      Options defaults)
{
    Options options = defaults;
    bool reads_images = defaults.data_directory != NULL;
    for (int i = 1; i < argc; i++) {
        const char *option = argv[i]; /* argv[argc] is NULL, which text_value reports */
        if (strcmp(option, "--steps") == 0) {
            options.steps = count_value(option, argv[++i]);
        } else if (reads_images && strcmp(option, "--test-images") == 0) {
            options.test_images = count_value(option, argv[++i]);
        } else if (strcmp(option, "--device") == 0) {
            options.device = text_value(option, argv[++i]);
        } else if (reads_images && strcmp(option, "--data") == 0) {
            options.data_directory = text_value(option, argv[++i]);
        } else if (strcmp(option, "--losses") == 0) {
            options.print_losses = true;
        } else if (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0) {
            print_usage(program, summary, &defaults);
            exit(EXIT_SUCCESS);
        } else {
            fprintf(stderr, "unknown option '%s'; try --help\n", option);
            exit(EXIT_USAGE);
        }
    }
    return options;
}
