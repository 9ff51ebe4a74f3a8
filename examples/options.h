/* The command line of the training examples. */
#ifndef EXAMPLES_OPTIONS_H
#define EXAMPLES_OPTIONS_H

#include <stdbool.h>

typedef struct {
    const char *device; /* NULL: the default one */
    const char *data_directory;
    int steps;
    int test_images; /* at most this many */
    bool print_losses;
} Options;

/* Exits after --help or a bad option. --data and --test-images exist only if the defaults name a
 * data directory. */
Options parse_options(int argc, char **argv, const char *program, const char *summary,
                      Options defaults);

#endif
