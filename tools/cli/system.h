/* What the command asks of the operating system: system_posix.c or system_windows.c gives it. */
#ifndef POLYOP_CLI_SYSTEM_H
#define POLYOP_CLI_SYSTEM_H

#include "explanation.h"

#include <stdbool.h>
#include <stdio.h>

/* main's argv[0]. */
extern const char *program_name;

/* On a monotonic clock. */
double system_seconds(void);
void system_sleep(int seconds);

/* The width of the terminal that stream goes to; 0 if it goes to none. */
int system_terminal_columns(FILE *stream);

/* After this, the first request to stop, such as Ctrl-C, is only noted. */
void system_catch_interrupts(void);
bool system_interrupted(void);

/* Makes a folder and those above it, unless it is there. errno says why this and the next fail. */
bool system_make_folder(const char *path);
/* Opens for writing a file that must be new, and so is never a link to somewhere else. */
FILE *system_create_file(const char *path);
/* Removes a file, a link or an empty folder, if there is one. */
void system_remove_file(const char *path);
/* A new folder with a hidden name in that one: its path, which the caller frees, or NULL. */
char *system_make_hidden_folder(const char *parent);
/* Flushes a stream all the way to the disk. */
bool system_sync(FILE *stream);
/* Renames a file over whatever has that name, and gives it the permissions of a file that does. */
bool system_replace_file(const char *from, const char *to);

typedef enum {
    PATH_ABSENT,
    PATH_FILE,
    PATH_FOLDER,
    PATH_DEVICE /* or a pipe */
} PathKind;

/* These three follow links. The last gives a path to free, which is a copy if nothing is there. */
PathKind system_path_kind(const char *path);
bool system_same_file(const char *a, const char *b);
char *system_real_path(const char *path);
/* How many of a path's bytes are its folder, with the separator after it. */
size_t system_folder_length(const char *path);

/* Whether a byte may be part of a file's name. */
bool system_allows_in_name(char byte);
/* Whether a name means a device, whatever its extension, as "NUL" does on Windows. */
bool system_reserves_name(const char *name);
/* Whether two names mean one file, on the system's usual file systems. */
bool system_same_name(const char *a, const char *b);

/* Another process of this program, which does not outlive it where the system can see to that. */
typedef struct Child Child;

typedef enum {
    RECEIVED,
    RECEIVE_ENDED,
    RECEIVE_TIMED_OUT,
    RECEIVE_INTERRUPTED
} Reception;

/* Runs `polyop command`; NULL if it cannot. */
Child *child_start(const char *command, Explanation *why_not);
/* If the child has gone, the next child_receive says so. */
void child_send(Child *child, const void *data, size_t bytes);
/* seconds may be INFINITY. */
Reception child_receive(Child *child, void *data, size_t bytes, double seconds);
/* Ends its input, and kills it if it has not exited after `seconds`. True if it exited with 0;
 * otherwise *how completes "the process ...". */
bool child_finish(Child *child, double seconds, Explanation *how);

/* In a child: the stream to its parent, or NULL. stdin then carries the parent's bytes, and what a
 * driver prints on standard output goes to standard error. */
FILE *child_connect(void);

#endif
