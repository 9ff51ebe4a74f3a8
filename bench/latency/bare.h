/* The least that a driver can be asked: to run an empty kernel once, and wait. bare_opencl.c and
 * bare_vulkan.c each implement this, and exit if the driver fails. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

/* On the first device whose name begins with this. */
void bare_open(const char *name);
void bare_launch_and_wait(void);
void bare_close(void);

#endif
