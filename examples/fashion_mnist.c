#include "fashion_mnist.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    IDX_UNSIGNED_BYTES = 0x800, /* the magic number, less the rank */
    MAX_ITEMS = 1000000,        /* keeps a damaged header from asking for gigabytes */
    PATH_SIZE = 4096
};

const char *const class_names[CLASS_COUNT] = {
    "T-shirt", "trousers", "pullover", "dress", "coat",
    "sandal",  "shirt",    "sneaker",  "bag",   "ankle boot",
};

/* Gives 0, which no header field may be, at the end of the file. */
static uint32_t read_big_endian(gzFile file)
{
    uint8_t bytes[4];
    if (gzread(file, bytes, sizeof bytes) != (int)sizeof bytes)
        return 0;
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Reads labels (rank 1) or images (rank 3). Returns what is wrong with the file, or NULL. */
static const char *read_idx(gzFile file, uint32_t rank, uint8_t **data, int *count)
{
    if (read_big_endian(file) != IDX_UNSIGNED_BYTES + rank)
        return rank == 1 ? "not an IDX file of labels" : "not an IDX file of images";
    uint32_t items = read_big_endian(file);
    if (items == 0 || items > MAX_ITEMS)
        return "it must hold between one and a million items";
    unsigned bytes = items;
    for (uint32_t axis = 1; axis < rank; axis++) {
        if (read_big_endian(file) != IMAGE_SIDE)
            return "its images are not 28 by 28";
        bytes *= IMAGE_SIDE;
    }

    *count = (int)items;
    *data = malloc(bytes);
    if (!*data)
        return "out of memory";
    /* Reading on to the end makes zlib verify the checksum. */
    bool size_matches = gzread(file, *data, bytes) == (int)bytes && gzgetc(file) == -1;
    int error = Z_OK;
    gzerror(file, &error);
    return size_matches && error == Z_OK ? NULL : "it is truncated or damaged";
}

static bool load_idx(const char *directory, const char *split, uint32_t rank, uint8_t **data,
                     int *count)
{
    char path[PATH_SIZE];
    int length = snprintf(path, sizeof path, "%s/%s-%s-ubyte.gz", directory, split,
                          rank == 1 ? "labels-idx1" : "images-idx3");
    errno = ENAMETOOLONG;
    gzFile file = length < PATH_SIZE ? gzopen(path, "rb") : NULL;
    if (!file) {
        fprintf(stderr,
                "cannot open %s: %s\n"
                "Install the package dataset-fashion-mnist, or name the folder with --data.\n",
                path, strerror(errno));
        return false;
    }
    const char *problem = read_idx(file, rank, data, count);
    gzclose(file);
    if (problem)
        fprintf(stderr, "cannot read %s: %s\n", path, problem);
    return !problem;
}

static bool labels_fit_images(const Dataset *dataset, int label_count, const char *split)
{
    if (label_count != dataset->count) {
        fprintf(stderr, "the %s set has %d images but %d labels\n", split, dataset->count,
                label_count);
        return false;
    }
    for (int i = 0; i < label_count; i++) {
        if (dataset->labels[i] >= CLASS_COUNT) {
            fprintf(stderr, "label %d of the %s set is %d, but there are only %d classes\n", i,
                    split, dataset->labels[i], CLASS_COUNT);
            return false;
        }
    }
    return true;
}

bool dataset_load(const char *directory, const char *split, Dataset *dataset)
{
    *dataset = (Dataset){0};
    int label_count = 0;
    if (load_idx(directory, split, 3, &dataset->pixels, &dataset->count) &&
        load_idx(directory, split, 1, &dataset->labels, &label_count) &&
        labels_fit_images(dataset, label_count, split))
        return true;
    dataset_free(dataset);
    return false;
}

void dataset_free(Dataset *dataset)
{
    free(dataset->pixels);
    free(dataset->labels);
    *dataset = (Dataset){0};
}
