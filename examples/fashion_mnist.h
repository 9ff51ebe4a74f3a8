/* Reads Fashion-MNIST: Zalando's grey pictures of ten kinds of clothing, as gzipped IDX files. */
#ifndef EXAMPLES_FASHION_MNIST_H
#define EXAMPLES_FASHION_MNIST_H

#include <stdbool.h>
#include <stdint.h>

enum {
    IMAGE_SIDE = 28,
    IMAGE_PIXELS = IMAGE_SIDE * IMAGE_SIDE,
    CLASS_COUNT = 10
};

typedef struct {
    int count;
    uint8_t *pixels; /* [count, IMAGE_PIXELS] */
    uint8_t *labels; /* [count], each below CLASS_COUNT */
} Dataset;

extern const char *const class_names[CLASS_COUNT];

/* split is "train" or "t10k". On failure, says why on stderr. */
bool dataset_load(const char *directory, const char *split, Dataset *dataset);
void dataset_free(Dataset *dataset);

#endif
