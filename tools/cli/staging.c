#include "staging.h"

#include "allocate.h"
#include "system.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>

static char *staged_path(const Staging *staging, const char *target)
{
    return text_format("%s/%s", staging->folder, target + system_folder_length(target));
}

static void free_keeping_errno(char *text)
{
    int cause = errno;
    free(text);
    errno = cause;
}

FILE *staging_open(Staging *staging, const char *target)
{
    if (system_path_kind(target) == PATH_FOLDER) {
        errno = EISDIR;
        return NULL;
    }
    if (!staging->folder) {
        char *parent = text_format("%.*s.", (int)system_folder_length(target), target);
        staging->folder = system_make_hidden_folder(parent);
        free_keeping_errno(parent);
    }
    if (!staging->folder)
        return NULL;
    staging->targets = must_resize(staging->targets, staging->count + 1, sizeof *staging->targets);
    staging->targets[staging->count++] = text_format("%s", target);
    char *path = staged_path(staging, target);
    FILE *file = system_create_file(path);
    free_keeping_errno(path);
    return file;
}

bool staging_close(FILE *file)
{
    bool written = system_sync(file) && !ferror(file);
    int cause = errno;
    bool closed = fclose(file) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

const char *staging_commit(const Staging *staging)
{
    for (int i = 0; i < staging->count; i++) {
        char *path = staged_path(staging, staging->targets[i]);
        bool replaced = system_replace_file(path, staging->targets[i]);
        free_keeping_errno(path);
        if (!replaced)
            return staging->targets[i];
    }
    return NULL;
}

void staging_end(Staging *staging)
{
    for (int i = 0; i < staging->count; i++) {
        char *path = staged_path(staging, staging->targets[i]);
        system_remove_file(path);
        free(path);
        free(staging->targets[i]);
    }
    if (staging->folder)
        system_remove_file(staging->folder);
    free(staging->folder);
    free(staging->targets);
    *staging = (Staging){0};
}
