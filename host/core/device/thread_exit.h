#ifndef POLYOP_CORE_DEVICE_THREAD_EXIT_H
#define POLYOP_CORE_DEVICE_THREAD_EXIT_H

/* The node is thread-local, and is linked in once however often it is given. */
typedef struct ThreadCleanup {
    void (*run)(void);
    struct ThreadCleanup *next;
} ThreadCleanup;
void run_at_thread_exit(ThreadCleanup *cleanup);

#endif
