/* Everything that polyop asks of the operating system: os_posix.c or os_windows.c gives it.
 * Paths are UTF-8 on Windows. */
#ifndef POLYOP_BASE_OS_H
#define POLYOP_BASE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef struct {
    void *lock;
    _Atomic unsigned long owner;
    unsigned depth;
} Mutex;
/* clang-format off */
#define MUTEX_INITIALIZER {NULL, 0, 0}
/* clang-format on */
#else
#include <pthread.h>
typedef pthread_mutex_t Mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#endif

/* A mutex from mutex_init is recursive; one from MUTEX_INITIALIZER need not be. */
void mutex_init(Mutex *mutex);
void mutex_destroy(Mutex *mutex);
void mutex_lock(Mutex *mutex);
bool mutex_try_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

/* Runs `work` on a new thread, which must be joined. False if there is none to be had. */
typedef struct {
    void (*work)(void *argument);
    void *argument;
#ifdef _WIN32
    void *handle;
#else
    pthread_t handle;
#endif
} Thread;
bool thread_start(Thread *thread);
void thread_join(Thread *thread);
/* Those that the process may run on. */
int os_core_count(void);

/* Has cleanup run when the calling thread exits. Every caller passes the same function. */
void os_at_thread_exit(void (*cleanup)(void));

/* Seconds on a monotonic clock. */
double os_seconds(void);
/* For less than a second. */
void os_sleep(double seconds);

/* Unpredictable bits; where the system refuses to give any, the time and the process. */
uint64_t os_entropy(void);

/* The first of a NULL-terminated list of libraries that loads, or NULL. It is never unloaded:
 * drivers leave threads and exit handlers behind. */
void *os_library_open(const char *const *names);

typedef void (*OsFunction)(void);
OsFunction os_library_function(void *library, const char *name);

/* A copy of an environment variable, which the caller frees, or NULL. */
char *os_environment(const char *name);

static inline bool os_is_separator(char character)
{
#ifdef _WIN32
    return character == '/' || character == '\\';
#else
    return character == '/';
#endif
}

/* The folder for the user's caches; false if there is none or it does not fit. */
bool os_user_cache_dir(char *path, size_t capacity);

/* The whole of a regular file of at most max_size bytes, which the caller frees, or NULL. */
void *os_file_read(const char *path, size_t max_size, size_t *size);

/* False unless it is a regular file; the second also if that range is not all in it. */
bool os_file_size(const char *path, uint64_t *size);
bool os_file_read_part(const char *path, uint64_t offset, size_t size, void *data);

/* The absolute path of something that exists, with links followed and '/' between its parts. False
 * if there is none, or it does not fit. */
bool os_path_resolve(const char *path, char *resolved, size_t capacity);

/* Makes the folders above path, then replaces it atomically: no reader sees half a file. A process
 * that dies meanwhile leaves a file named as path with a dot and more after it. */
bool os_file_replace(const char *path, const void *data, size_t size);

/* Waits until no other process has locked this path, which need not exist, and makes the folders
 * above it. Where the file system has no locks, it returns at once. */
intptr_t os_path_lock(const char *path);
void os_path_unlock(intptr_t lock);

/* These two say nothing if they fail. The first sets the time of the last change to now. */
void os_file_touch(const char *path);
void os_file_remove(const char *path);

typedef struct {
    const char *name; /* without the folder; it lasts until the visitor returns */
    uint64_t bytes;
    double age_seconds; /* since its last change; negative if that is in the future */
} OsFile;

/* Shows each regular file directly in the folder to the visitor, which may remove it. */
void os_folder_visit(const char *folder, void (*visitor)(const OsFile *file, void *context),
                     void *context);

#endif
