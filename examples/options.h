/* The command line of train_fashion_mnist. */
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

/* Exits after --help or a bad option. */
Options parse_options(int argc, char **argv);

#endif
