#include "system.h"

#ifndef _WIN32

#include "allocate.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    PATH_BYTES = 4096,
    POLL_MILLISECONDS = 200,
    KILL_SECONDS = 5,
    EXIT_NOT_STARTED = 127
};

struct Child {
    pid_t id;
    int input, output;
};

static volatile sig_atomic_t interrupted;

double system_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void system_sleep(int seconds)
{
    poll(NULL, 0, 1000 * seconds);
}

int system_terminal_columns(FILE *stream)
{
    const char *kind = getenv("TERM");
    if (!isatty(fileno(stream)) || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

void system_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool system_interrupted(void)
{
    return interrupted;
}

static bool make_one_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return mkdir(path, 0777) == 0 || errno == EEXIST;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool system_make_folder(const char *path)
{
    char *above = text_format("%s", path);
    bool made = true;
    for (char *slash = strchr(above, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = slash == above || make_one_folder(above);
        *slash = '/';
    }
    free(above);
    return made && make_one_folder(path);
}

FILE *system_create_file(const char *path)
{
    return fopen(path, "wbx");
}

void system_remove_file(const char *path)
{
    remove(path);
}

char *system_make_hidden_folder(const char *parent)
{
    char *path = text_format("%s/.polyop-XXXXXX", parent);
    if (mkdtemp(path))
        return path;
    free(path);
    return NULL;
}

/* Some file systems cannot sync, and say so with EINVAL. */
bool system_sync(FILE *stream)
{
    return fflush(stream) == 0 && (fsync(fileno(stream)) == 0 || errno == EINVAL);
}

bool system_replace_file(const char *from, const char *to)
{
    struct stat old;
    if (lstat(to, &old) == 0 && S_ISREG(old.st_mode))
        chmod(from, old.st_mode & 0777);
    return rename(from, to) == 0;
}

PathKind system_path_kind(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return PATH_ABSENT;
    return S_ISREG(status.st_mode)   ? PATH_FILE
           : S_ISDIR(status.st_mode) ? PATH_FOLDER
                                     : PATH_DEVICE;
}

bool system_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *system_real_path(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : text_format("%s", path);
}

size_t system_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

bool system_allows_in_name(char byte)
{
    return byte != '/';
}

bool system_reserves_name(const char *name)
{
    (void)name;
    return false;
}

bool system_same_name(const char *a, const char *b)
{
#ifdef __APPLE__
    return strcasecmp(a, b) == 0;
#else
    return strcmp(a, b) == 0;
#endif
}

/* argv[0] may be a wrapper's name, so /proc is asked first. That names the dynamic linker when the
 * program was started through it, as Android's terminal apps must do. */
static void execute_self(const char *command)
{
    char path[PATH_BYTES] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) {
        const char *name = strrchr(path, '/');
        if (name && (strncmp(name, "/ld-", 4) == 0 || strncmp(name, "/linker", 7) == 0))
            execl(path, path, program_name, command, (char *)NULL);
        else
            execl(path, path, command, (char *)NULL);
        execl("/proc/self/exe", program_name, command, (char *)NULL); /* it has been replaced */
    }
    execlp(program_name, program_name, command, (char *)NULL);
}

/* Forking is safe, as the parent has no threads and opens no driver. */
Child *child_start(const char *command, Explanation *why_not)
{
    int ends[4] = {-1, -1, -1, -1};
    int *input = ends, *output = ends + 2;
    pid_t id = pipe(input) == 0 && pipe(output) == 0 ? fork() : -1;
    if (id < 0) {
        snprintf(why_not->text, sizeof why_not->text, "%s", strerror(errno));
        for (int i = 0; i < 4 && ends[i] >= 0; i++)
            close(ends[i]);
        return NULL;
    }
    if (id == 0) {
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        for (int i = 0; i < 4; i++)
            if (ends[i] > STDOUT_FILENO)
                close(ends[i]);
        execute_self(command);
        perror("polyop: cannot run itself");
        _exit(EXIT_NOT_STARTED);
    }
    close(input[0]);
    close(output[1]);
    Child *child = must_allocate(1, sizeof *child);
    *child = (Child){id, input[1], output[0]};
    return child;
}

void child_send(Child *child, const void *data, size_t bytes)
{
    void (*handler)(int) = signal(SIGPIPE, SIG_IGN);
    for (const char *rest = data; bytes > 0;) {
        ssize_t count = write(child->input, rest, bytes);
        if (count < 0)
            break;
        rest += count;
        bytes -= (size_t)count;
    }
    signal(SIGPIPE, handler);
}

Reception child_receive(Child *child, void *data, size_t bytes, double seconds)
{
    for (char *rest = data; bytes > 0;) {
        struct pollfd watched = {.fd = child->output, .events = POLLIN};
        int milliseconds = (int)ceil(fmin(1000 * seconds, POLL_MILLISECONDS));
        int ready = poll(&watched, 1, milliseconds);
        if (interrupted)
            return RECEIVE_INTERRUPTED;
        /* Counted rather than read off the clock, so that time spent suspended is no hang. */
        if (ready == 0 && (seconds -= milliseconds / 1000.0) <= 0)
            return RECEIVE_TIMED_OUT;
        if (ready <= 0)
            continue;
        ssize_t count = read(child->output, rest, bytes);
        if (count <= 0)
            return RECEIVE_ENDED;
        rest += count;
        bytes -= (size_t)count;
    }
    return RECEIVED;
}

static bool reap(const Child *child, double seconds, int *status)
{
    double deadline = system_seconds() + seconds;
    while (waitpid(child->id, status, WNOHANG) == 0) {
        if (system_seconds() >= deadline)
            return false;
        poll(NULL, 0, 2);
    }
    return true;
}

bool child_finish(Child *child, double seconds, Explanation *how)
{
    close(child->input);
    int status = 0;
    bool exited = reap(child, seconds, &status);
    if (!exited) {
        kill(child->id, SIGKILL);
        reap(child, KILL_SECONDS, &status); /* one that is stuck in the kernel is left behind */
        snprintf(how->text, sizeof how->text, "did not exit, and was killed");
    } else if (WIFSIGNALED(status)) {
        snprintf(how->text, sizeof how->text, "ended with signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    } else {
        snprintf(how->text, sizeof how->text, "exited with status %d", WEXITSTATUS(status));
    }
    close(child->output);
    free(child);
    return exited && status == 0;
}

FILE *child_connect(void)
{
    /* A driver's own children, such as a linker, must not hold the pipe open after a crash. */
    int channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return channel < 0 ? NULL : fdopen(channel, "wb");
}

#endif
