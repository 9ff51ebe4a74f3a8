/* Files that take the place of older ones only once all of them are whole and on the disk.
 *
 * Until then they are in a hidden folder beside their targets, under their own names: so two names
 * that the file system takes for one are an error, and not a lost file. */
#ifndef POLYOP_CLI_STAGING_H
#define POLYOP_CLI_STAGING_H

#include <stdbool.h>
#include <stdio.h>

/* Starts as {0}. */
typedef struct {
    char *folder;
    char **targets;
    int count;
} Staging;

/* When these three fail, errno says why. All targets are in one folder. */
FILE *staging_open(Staging *staging, const char *target);
bool staging_close(FILE *file);
/* Gives NULL, or the target that could not be replaced. */
const char *staging_commit(const Staging *staging);

/* Removes whatever has not been committed. */
void staging_end(Staging *staging);

#endif
