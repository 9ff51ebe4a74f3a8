#define _GNU_SOURCE /* sched_getaffinity */
#include "base/os.h"

#ifndef _WIN32
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void mutex_init(Mutex *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void mutex_destroy(Mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

void mutex_lock(Mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

bool mutex_try_lock(Mutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}

void mutex_unlock(Mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

static void *run_thread(void *argument)
{
    const Thread *thread = argument;
    thread->work(thread->argument);
    return NULL;
}

/* Compilers recurse deeply, and the application's signals are for its own threads. */
bool thread_start(Thread *thread)
{
    enum {
        STACK_BYTES = 16 << 20
    };
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return false;
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(&thread->handle, &attributes, run_thread, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void thread_join(Thread *thread)
{
    pthread_join(thread->handle, NULL);
}

int os_core_count(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (int)count : 1;
}

static pthread_key_t exit_key;
static bool exit_key_exists;
static _Thread_local void (*exit_cleanup)(void);

static void run_exit_cleanup(void *unused)
{
    (void)unused;
    exit_cleanup();
}

static void create_exit_key(void)
{
    exit_key_exists = pthread_key_create(&exit_key, run_exit_cleanup) == 0;
}

void os_at_thread_exit(void (*cleanup)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    exit_cleanup = cleanup;
    if (exit_key_exists)
        pthread_setspecific(exit_key, &exit_key);
}

double os_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void os_sleep(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}

uint64_t os_entropy(void)
{
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) == 0)
        return bits;
    return (uint64_t)(os_seconds() * 1e9) ^ (uint64_t)getpid() << 40;
}

void *os_library_open(const char *const *names)
{
    void *library = NULL;
    for (; *names && !library; names++)
        library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
    return library;
}

OsFunction os_library_function(void *library, const char *name)
{
    union {
        void *object;
        OsFunction function;
    } symbol = {.object = dlsym(library, name)};
    return symbol.function;
}

char *os_environment(const char *name)
{
    const char *value = getenv(name);
    return value ? strdup(value) : NULL;
}

bool os_user_cache_dir(char *path, size_t capacity)
{
    const char *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    int length = -1;
    if (xdg && xdg[0] == '/') /* the XDG specification has relative paths ignored */
        length = snprintf(path, capacity, "%s", xdg);
    else if (home && home[0])
        length = snprintf(path, capacity, "%s/.cache", home);
    return length > 0 && (size_t)length < capacity;
}

void *os_file_read(const char *path, size_t max_size, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not block us */
    if (file < 0)
        return NULL;
    struct stat status;
    char *data = NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        (unsigned long long)status.st_size <= max_size) {
        *size = (size_t)status.st_size;
        data = malloc(*size + 1);
    }
    if (data && read(file, data, *size) != (ssize_t)*size) {
        free(data);
        data = NULL;
    }
    close(file);
    return data;
}

bool os_file_size(const char *path, uint64_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *size = (uint64_t)status.st_size;
    return true;
}

bool os_file_read_part(const char *path, uint64_t offset, size_t size, void *data)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    size_t done = 0;
    for (ssize_t got = 1; done < size && got > 0; done += got > 0 ? (size_t)got : 0)
        got = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
    close(file);
    return done == size;
}

bool os_path_resolve(const char *path, char *resolved, size_t capacity)
{
    char whole[PATH_MAX];
    return realpath(path, whole) && (size_t)snprintf(resolved, capacity, "%s", whole) < capacity;
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700); /* whatever goes wrong here shows when the file is made */
        *slash = '/';
    }
}

bool os_file_replace(const char *path, const void *data, size_t size)
{
    size_t capacity = strlen(path) + sizeof ".XXXXXX";
    char *temporary = malloc(capacity);
    if (!temporary)
        return false;
    snprintf(temporary, capacity, "%s.XXXXXX", path);
    make_parent_folders(temporary);
    int file = mkstemp(temporary);
    bool done = file >= 0;
    if (done) {
        done = write(file, data, size) == (ssize_t)size;
        done = close(file) == 0 && done && rename(temporary, path) == 0;
        if (!done)
            unlink(temporary);
    }
    free(temporary);
    return done;
}

/* The folder is locked, as the file is replaced and a lock file would be left behind. */
intptr_t os_path_lock(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", strchr(path, '/') ? "" : "./", path);
    make_parent_folders(folder);
    char *slash = strrchr(folder, '/');
    if (slash)
        slash[1] = '\0';
    int file = open(folder, O_RDONLY | O_CLOEXEC);
    while (file >= 0 && flock(file, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return file;
}

void os_path_unlock(intptr_t lock)
{
    if (lock >= 0)
        close((int)lock);
}

void os_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void os_file_remove(const char *path)
{
    unlink(path);
}

void os_folder_visit(const char *folder, void (*visitor)(const OsFile *file, void *context),
                     void *context)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    time_t now = time(NULL);
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            visitor(
                &(OsFile){entry->d_name, (uint64_t)status.st_size, difftime(now, status.st_mtime)},
                context);
    }
    closedir(listing);
}
#endif
