#ifndef POLYOP_CORE_THREAD_EXIT_H
#define POLYOP_CORE_THREAD_EXIT_H

/* Sees to it that the batches and scopes which the calling thread leaves open end when it does. */
void clean_up_at_thread_exit(void);

/* For state above the core. The node is thread-local, and is linked in once however often given. */
typedef struct ThreadCleanup {
    void (*run)(void);
    struct ThreadCleanup *next;
} ThreadCleanup;
void run_at_thread_exit(ThreadCleanup *cleanup);

#endif
