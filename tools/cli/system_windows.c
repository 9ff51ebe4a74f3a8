#include "system.h"

#ifdef _WIN32

#include "allocate.h"
#include "text.h"

#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <windows.h>

enum {
    PATH_CHARACTERS = 32768,
    KILL_MILLISECONDS = 5000
};

struct Child {
    HANDLE process, job, input, output;
};

static volatile LONG interrupted;

double system_seconds(void)
{
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return (double)now.QuadPart / (double)frequency.QuadPart;
}

void system_sleep(int seconds)
{
    Sleep(1000 * (DWORD)seconds);
}

int system_terminal_columns(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO console;
    if (!GetConsoleScreenBufferInfo((HANDLE)_get_osfhandle(_fileno(stream)), &console))
        return 0;
    return console.srWindow.Right - console.srWindow.Left + 1;
}

static BOOL WINAPI note_interrupt(DWORD event)
{
    return event == CTRL_C_EVENT && InterlockedExchange(&interrupted, 1) == 0;
}

void system_catch_interrupts(void)
{
    SetConsoleCtrlHandler(note_interrupt, TRUE);
}

bool system_interrupted(void)
{
    return interrupted;
}

bool system_make_folder(const char *path)
{
    char *above = text_format("%s", path);
    for (char *slash = strpbrk(above, "/\\"); slash; slash = strpbrk(slash + 1, "/\\")) {
        *slash = '\0';
        _mkdir(above); /* a drive or a share fails, and any other fault shows below */
        *slash = '\\';
    }
    free(above);
    DWORD attributes = GetFileAttributesA(path);
    return (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY)) ||
           _mkdir(path) == 0;
}

FILE *system_create_file(const char *path)
{
    int file = _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
    return file < 0 ? NULL : _fdopen(file, "wb");
}

void system_remove_file(const char *path)
{
    if (_unlink(path) != 0)
        _rmdir(path);
}

char *system_make_hidden_folder(const char *parent)
{
    for (unsigned number = GetTickCount();; number++) {
        char *path = text_format("%s/.polyop-%u", parent, number);
        if (_mkdir(path) == 0)
            return path;
        bool is_taken = errno == EEXIST;
        free(path);
        if (!is_taken)
            return NULL;
    }
}

bool system_sync(FILE *stream)
{
    return fflush(stream) == 0 && _commit(_fileno(stream)) == 0;
}

/* A file takes its permissions from its folder. */
bool system_replace_file(const char *from, const char *to)
{
    errno = EACCES;
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}

static HANDLE open_to_ask(const char *path)
{
    return CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                       OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static PathKind examine(const char *path, BY_HANDLE_FILE_INFORMATION *facts)
{
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return PATH_ABSENT;
    bool is_on_disk =
        GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, facts);
    CloseHandle(file);
    return !is_on_disk                                          ? PATH_DEVICE
           : facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? PATH_FOLDER
                                                                : PATH_FILE;
}

PathKind system_path_kind(const char *path)
{
    BY_HANDLE_FILE_INFORMATION unused;
    return examine(path, &unused);
}

bool system_same_file(const char *a, const char *b)
{
    BY_HANDLE_FILE_INFORMATION first, second;
    return examine(a, &first) == PATH_FILE && examine(b, &second) == PATH_FILE &&
           first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh &&
           first.nFileIndexLow == second.nFileIndexLow;
}

char *system_real_path(const char *path)
{
    char real[MAX_PATH];
    HANDLE file = open_to_ask(path);
    DWORD length = 0;
    if (file != INVALID_HANDLE_VALUE) {
        length = GetFinalPathNameByHandleA(file, real, sizeof real, 0);
        CloseHandle(file);
    }
    /* A drive's path is without its "\\?\", under which "/" would be no separator. */
    bool is_on_drive = length > 6 && length < sizeof real && real[5] == ':';
    return text_format("%s", is_on_drive ? real + 4 : path);
}

size_t system_folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !strchr("/\\:", path[length - 1]))
        length--;
    return length;
}

/* What is beyond ASCII would be read in the code page, and not as UTF-8. */
bool system_allows_in_name(char byte)
{
    return (unsigned char)byte < 0x80 && !strchr("/\\<>:\"|?*", byte);
}

bool system_reserves_name(const char *name)
{
    static const char *const devices[] = {"CON",  "PRN",  "AUX",    "NUL",
                                          "COM#", "LPT#", "CONIN$", "CONOUT$"};
    char stem[sizeof "CONOUT$" + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, ". "), name);
    if (strlen(stem) == 4 && stem[3] >= '0' && stem[3] <= '9')
        stem[3] = '#';
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        if (system_same_name(stem, devices[i]))
            return true;
    return false;
}

bool system_same_name(const char *a, const char *b)
{
    return _stricmp(a, b) == 0;
}

static void close_handle(HANDLE handle)
{
    if (handle)
        CloseHandle(handle);
}

static bool create_process(Child *child, const char *command, HANDLE input, HANDLE output)
{
    static wchar_t path[PATH_CHARACTERS];
    char narrow_line[128];
    wchar_t line[sizeof narrow_line];
    snprintf(narrow_line, sizeof narrow_line, "polyop %s", command);
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = input,
                            .hStdOutput = output,
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION created;
    if (!MultiByteToWideChar(CP_UTF8, 0, narrow_line, -1, line, sizeof narrow_line) ||
        !GetModuleFileNameW(NULL, path, PATH_CHARACTERS) ||
        !SetHandleInformation(input, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !SetHandleInformation(output, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !CreateProcessW(path, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &created))
        return false;
    CloseHandle(created.hThread);
    child->process = created.hProcess;

    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    child->job = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(child->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(child->job, child->process);
    return true;
}

Child *child_start(const char *command, Explanation *why_not)
{
    Child *child = must_allocate(1, sizeof *child);
    HANDLE their_input = NULL, their_output = NULL;
    if (!CreatePipe(&their_input, &child->input, NULL, 0) ||
        !CreatePipe(&child->output, &their_output, NULL, 0) ||
        !create_process(child, command, their_input, their_output)) {
        snprintf(why_not->text, sizeof why_not->text, "Windows error %lu", GetLastError());
        close_handle(child->input);
        close_handle(child->output);
        free(child);
        child = NULL;
    }
    close_handle(their_input);
    close_handle(their_output);
    return child;
}

void child_send(Child *child, const void *data, size_t bytes)
{
    DWORD written;
    WriteFile(child->input, data, (DWORD)bytes, &written, NULL);
}

/* An anonymous pipe cannot be waited for with a timeout. Most cases end within one tick of the
 * scheduler, so at first this yields instead of sleeping. */
Reception child_receive(Child *child, void *data, size_t bytes, double seconds)
{
    double start = system_seconds();
    for (char *rest = data; bytes > 0;) {
        DWORD count = 0;
        bool is_open = PeekNamedPipe(child->output, NULL, 0, NULL, &count, NULL);
        double waited = system_seconds() - start;
        if (interrupted)
            return RECEIVE_INTERRUPTED;
        if (!is_open || (count && !ReadFile(child->output, rest, (DWORD)bytes, &count, NULL)))
            return RECEIVE_ENDED;
        if (!count && waited >= seconds)
            return RECEIVE_TIMED_OUT;
        if (!count)
            Sleep(waited < 0.016 ? 0 : 1);
        rest += count;
        bytes -= count;
    }
    return RECEIVED;
}

bool child_finish(Child *child, double seconds, Explanation *how)
{
    CloseHandle(child->input);
    DWORD code = 1, limit = seconds < 1e6 ? (DWORD)(1000 * seconds) : INFINITE;
    if (WaitForSingleObject(child->process, limit) == WAIT_OBJECT_0) {
        GetExitCodeProcess(child->process, &code);
        snprintf(how->text, sizeof how->text, "exited with status 0x%lx", code);
    } else {
        TerminateProcess(child->process, code);
        WaitForSingleObject(child->process, KILL_MILLISECONDS);
        snprintf(how->text, sizeof how->text, "did not exit, and was killed");
    }
    CloseHandle(child->output);
    CloseHandle(child->process);
    close_handle(child->job);
    free(child);
    return code == 0;
}

FILE *child_connect(void)
{
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX); /* a crash shows no dialog */
    int channel = _dup(_fileno(stdout));
    if (channel < 0)
        return NULL;
    _dup2(_fileno(stderr), _fileno(stdout));
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(channel, _O_BINARY);
    return _fdopen(channel, "wb");
}

#endif
