/* A model's outputs as .npy files in a folder. Failures are complained of. */
#ifndef POLYOP_CLI_RUN_RESULT_FILES_H
#define POLYOP_CLI_RUN_RESULT_FILES_H

#include "results.h"

/* Starts as {0}. */
typedef struct {
    char **paths; /* for each output */
    int count;
} ResultFiles;

bool result_files_name(ResultFiles *files, const PolyopModel *model, const char *folder);
void result_files_free(ResultFiles *files);

/* False if one of them would replace that file, which may be NULL. */
bool result_files_spare(const ResultFiles *files, const char *source);
/* Likewise for what may be the external data of the model at that path. */
bool result_files_spare_data(const ResultFiles *files, const char *model);

/* Older files stay as they are if the disk cannot take all the new ones. */
bool result_files_write(const ResultFiles *files, const Results *results);

#endif
