#ifndef POLYOP_CORE_THREAD_EXIT_H
#define POLYOP_CORE_THREAD_EXIT_H

/* Sees to it that the batches and scopes which the calling thread leaves open end when it does. */
void clean_up_at_thread_exit(void);

#endif
