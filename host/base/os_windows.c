#include "base/os.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <bcrypt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

_Static_assert(sizeof(SRWLOCK) == sizeof(void *), "a Mutex keeps its SRWLOCK in a pointer");

void mutex_init(Mutex *mutex)
{
    *mutex = (Mutex)MUTEX_INITIALIZER;
}

void mutex_destroy(Mutex *mutex)
{
    (void)mutex;
}

void mutex_lock(Mutex *mutex)
{
    DWORD self = GetCurrentThreadId();
    if (mutex->owner != self) {
        AcquireSRWLockExclusive((SRWLOCK *)&mutex->lock);
        mutex->owner = self;
    }
    mutex->depth++;
}

bool mutex_try_lock(Mutex *mutex)
{
    DWORD self = GetCurrentThreadId();
    if (mutex->owner != self && !TryAcquireSRWLockExclusive((SRWLOCK *)&mutex->lock))
        return false;
    mutex->owner = self;
    mutex->depth++;
    return true;
}

void mutex_unlock(Mutex *mutex)
{
    if (--mutex->depth > 0)
        return;
    mutex->owner = 0;
    ReleaseSRWLockExclusive((SRWLOCK *)&mutex->lock);
}

static DWORD WINAPI run_thread(void *argument)
{
    const Thread *thread = argument;
    thread->work(thread->argument);
    return 0;
}

/* Compilers recurse deeply. */
bool thread_start(Thread *thread)
{
    thread->handle =
        CreateThread(NULL, 16 << 20, run_thread, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

void thread_join(Thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

int os_core_count(void)
{
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return (int)system.dwNumberOfProcessors;
}

static DWORD exit_slot = FLS_OUT_OF_INDEXES;
static BOOLEAN(WINAPI *process_is_exiting)(void);
static _Thread_local void (*exit_cleanup)(void);

/* When the process exits the drivers' threads are gone already, and waiting for them would hang. */
static void WINAPI run_exit_cleanup(void *unused)
{
    (void)unused;
    if (!(process_is_exiting && process_is_exiting()) && exit_cleanup)
        exit_cleanup();
}

static BOOL CALLBACK create_exit_slot(INIT_ONCE *once, void *parameter, void **context)
{
    (void)once, (void)parameter, (void)context;
    process_is_exiting = (BOOLEAN(WINAPI *)(void))os_library_function(
        GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    HMODULE self; /* threads that exit after a FreeLibrary still run our cleanup */
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                           (const wchar_t *)&exit_slot, &self))
        exit_slot = FlsAlloc(run_exit_cleanup);
    return TRUE;
}

void os_at_thread_exit(void (*cleanup)(void))
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, create_exit_slot, NULL, NULL);
    exit_cleanup = cleanup;
    if (exit_slot != FLS_OUT_OF_INDEXES)
        FlsSetValue(exit_slot, &exit_slot);
}

double os_seconds(void)
{
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

void os_sleep(double seconds)
{
    Sleep((DWORD)(1e3 * seconds + 0.5));
}

uint64_t os_entropy(void)
{
    uint64_t bits = 0;
    if (BCryptGenRandom(NULL, (UCHAR *)&bits, sizeof bits, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0)
        return bits;
    return (uint64_t)(os_seconds() * 1e9) ^ (uint64_t)GetCurrentProcessId() << 40;
}

/* The program's folder and the system's are searched, but not the current one. */
void *os_library_open(const char *const *names)
{
    HMODULE library = NULL;
    for (; *names && !library; names++)
        library = LoadLibraryExA(*names, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    return library;
}

OsFunction os_library_function(void *library, const char *name)
{
    return (OsFunction)GetProcAddress(library, name);
}

/* These two give text that the caller frees, or NULL. */
static wchar_t *widen(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = count > 0 ? calloc((size_t)count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

static char *narrow(const wchar_t *wide)
{
    int count = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = count > 0 ? calloc((size_t)count, 1) : NULL;
    if (text)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, count, NULL, NULL);
    return text;
}

char *os_environment(const char *name)
{
    wchar_t *wide_name = widen(name);
    DWORD count = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = count > 0 ? calloc(count, sizeof *wide) : NULL;
    char *value =
        wide && GetEnvironmentVariableW(wide_name, wide, count) < count ? narrow(wide) : NULL;
    free(wide);
    free(wide_name);
    return value;
}

bool os_user_cache_dir(char *path, size_t capacity)
{
    char *folder = os_environment("LOCALAPPDATA");
    int length = folder ? snprintf(path, capacity, "%s", folder) : -1;
    free(folder);
    return length > 0 && (size_t)length < capacity;
}

/* The absolute path, in the form that may pass 260 characters. The caller frees it. */
static wchar_t *native_path(const char *path)
{
    static const wchar_t prefix[] = L"\\\\?\\UNC";
    wchar_t *given = widen(path);
    DWORD count = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    size_t capacity = count + wcslen(prefix);
    wchar_t *full = count > 0 ? calloc(count, sizeof *full) : NULL;
    wchar_t *native = NULL;
    if (full && GetFullPathNameW(given, count, full, NULL) < count)
        native = calloc(capacity, sizeof *native);
    if (native) {
        bool has_drive = full[0] != L'\\';
        bool is_share = !has_drive && full[2] != L'?' && full[2] != L'.';
        wcsncat(native, prefix, has_drive ? 4 : is_share ? 7 : 0);
        wcscat(native, full + is_share);
    }
    free(full);
    free(given);
    return native;
}

static HANDLE open_existing(const char *path, DWORD access, DWORD flags)
{
    wchar_t *native = native_path(path);
    if (!native)
        return INVALID_HANDLE_VALUE;
    HANDLE file = CreateFileW(native, access, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, flags, NULL);
    free(native);
    return file;
}

void *os_file_read(const char *path, size_t max_size, size_t *size)
{
    HANDLE file = open_existing(path, GENERIC_READ, FILE_ATTRIBUTE_NORMAL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    LARGE_INTEGER length;
    char *data = NULL;
    if (GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &length) &&
        (uint64_t)length.QuadPart <= max_size) {
        *size = (size_t)length.QuadPart;
        data = malloc(*size + 1);
    }
    DWORD done = 0;
    if (data && !(ReadFile(file, data, (DWORD)*size, &done, NULL) && done == *size)) {
        free(data);
        data = NULL;
    }
    CloseHandle(file);
    return data;
}

bool os_file_size(const char *path, uint64_t *size)
{
    HANDLE file = open_existing(path, GENERIC_READ, FILE_ATTRIBUTE_NORMAL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    LARGE_INTEGER length;
    bool found = GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &length);
    if (found)
        *size = (uint64_t)length.QuadPart;
    CloseHandle(file);
    return found;
}

bool os_file_read_part(const char *path, uint64_t offset, size_t size, void *data)
{
    HANDLE file = open_existing(path, GENERIC_READ, FILE_ATTRIBUTE_NORMAL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const DWORD most = 1 << 30;
    LARGE_INTEGER start = {.QuadPart = (LONGLONG)offset};
    bool good = SetFilePointerEx(file, start, NULL, FILE_BEGIN);
    for (size_t done = 0; good && done < size; done += most) {
        DWORD wanted = size - done < most ? (DWORD)(size - done) : most, got = 0;
        good = ReadFile(file, (char *)data + done, wanted, &got, NULL) && got == wanted;
    }
    CloseHandle(file);
    return good;
}

bool os_path_resolve(const char *path, char *resolved, size_t capacity)
{
    HANDLE file = open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS); /* which opens folders */
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD count = GetFinalPathNameByHandleW(file, NULL, 0, 0);
    wchar_t *wide = count > 0 ? calloc(count, sizeof *wide) : NULL;
    char *whole =
        wide && GetFinalPathNameByHandleW(file, wide, count, 0) < count ? narrow(wide) : NULL;
    CloseHandle(file);
    bool fits = whole && (size_t)snprintf(resolved, capacity, "%s", whole) < capacity;
    for (char *at = resolved; fits && (at = strchr(at, '\\')) != NULL;)
        *at = '/';
    free(whole);
    free(wide);
    return fits;
}

static void make_parent_folders(wchar_t *path)
{
    for (wchar_t *slash = wcschr(path, L'\\'); slash; slash = wcschr(slash + 1, L'\\')) {
        *slash = L'\0';
        CreateDirectoryW(path, NULL); /* whatever goes wrong here shows when the file is made */
        *slash = L'\\';
    }
}

static bool write_then_rename(const wchar_t *temporary, const wchar_t *target, const void *data,
                              size_t size)
{
    HANDLE file =
        CreateFileW(temporary, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD written = 0;
    bool done = WriteFile(file, data, (DWORD)size, &written, NULL) && written == size;
    done = CloseHandle(file) && done && MoveFileExW(temporary, target, MOVEFILE_REPLACE_EXISTING);
    if (!done)
        DeleteFileW(temporary);
    return done;
}

bool os_file_replace(const char *path, const void *data, size_t size)
{
    size_t capacity = strlen(path) + sizeof ".0123456789abcdef";
    char *name = malloc(capacity);
    if (!name)
        return false;
    snprintf(name, capacity, "%s.%016" PRIx64, path, os_entropy());
    wchar_t *temporary = native_path(name), *target = native_path(path);
    if (target)
        make_parent_folders(target);
    bool done = temporary && target && write_then_rename(temporary, target, data, size);
    free(target);
    free(temporary);
    free(name);
    return done;
}

/* The lock is a file that only one process can have open, and that goes when it is closed. */
intptr_t os_path_lock(const char *path)
{
    char name[4200];
    snprintf(name, sizeof name, "%s.lock", path);
    wchar_t *native = native_path(name);
    HANDLE file = INVALID_HANDLE_VALUE;
    if (native)
        make_parent_folders(native);
    while (native) {
        file = CreateFileW(native, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE,
                           NULL);
        if (file != INVALID_HANDLE_VALUE || GetLastError() != ERROR_SHARING_VIOLATION)
            break;
        os_sleep(0.01);
    }
    free(native);
    return (intptr_t)file;
}

void os_path_unlock(intptr_t lock)
{
    if (lock != -1)
        CloseHandle((HANDLE)lock);
}

void os_file_touch(const char *path)
{
    wchar_t *native = native_path(path);
    if (!native)
        return;
    HANDLE file = CreateFileW(native, FILE_WRITE_ATTRIBUTES,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
    free(native);
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void os_file_remove(const char *path)
{
    wchar_t *native = native_path(path);
    if (native)
        DeleteFileW(native);
    free(native);
}

static double seconds_of(FILETIME time)
{
    return 1e-7 * (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

static HANDLE find_first_in(const char *folder, WIN32_FIND_DATAW *found)
{
    size_t capacity = strlen(folder) + sizeof "/*";
    char *pattern = malloc(capacity);
    if (pattern)
        snprintf(pattern, capacity, "%s/*", folder);
    wchar_t *native = pattern ? native_path(pattern) : NULL;
    HANDLE search = native ? FindFirstFileW(native, found) : INVALID_HANDLE_VALUE;
    free(native);
    free(pattern);
    return search;
}

void os_folder_visit(const char *folder, void (*visitor)(const OsFile *file, void *context),
                     void *context)
{
    WIN32_FIND_DATAW found = {0};
    HANDLE search = find_first_in(folder, &found);
    if (search == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    do {
        char *name = narrow(found.cFileName);
        if (name &&
            !(found.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)))
            visitor(&(OsFile){name, (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                              seconds_of(now) - seconds_of(found.ftLastWriteTime)},
                    context);
        free(name);
    } while (FindNextFileW(search, &found));
    FindClose(search);
}
#endif
