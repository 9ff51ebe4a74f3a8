/* Makes one chosen allocation or submission fail. The host's allocator is wrapped here; the
 * drivers' functions are in faulty_opencl.c and faulty_vulkan.c. */
#ifndef TESTS_STRESS_FAULTS_H
#define TESTS_STRESS_FAULTS_H

#include <stdbool.h>

typedef enum {
    SITE_HOST = 1,       /* malloc and its kin */
    SITE_DRIVER = 2,     /* a driver's call that needs memory, and can fail with no effect */
    SITE_SUBMISSION = 4, /* one that starts work, waits for it or gives a mapping back */
    SITE_RECORDING = 8,  /* vkEndCommandBuffer, whose failure spoils the commands */
    SITE_FILE = 16       /* the process is killed halfway through a write */
} Site;

typedef struct {
    unsigned sites;
    int position; /* how many calls at those sites succeed first */
    bool lasting; /* every later one fails too */
    bool loss;    /* the driver says that the device is lost, rather than out of memory */
} Fault;

void fault_arm(Fault fault);
/* The function that was first made to fail, or NULL if the fault's turn never came. */
const char *fault_disarm(void);

/* For the stand-ins. */
bool fault_strikes(Site site, const char *function);
bool fault_is_loss(void);

/* How many blocks the library has allocated and not freed. */
long live_host_blocks(void);

/* Call once OpenCL has been loaded. */
void make_opencl_faulty(void);
long live_opencl_objects(void);

#endif
