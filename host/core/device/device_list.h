/* The devices of all backends, ranked, and the selectors that pick among them. */
#ifndef POLYOP_CORE_DEVICE_DEVICE_LIST_H
#define POLYOP_CORE_DEVICE_DEVICE_LIST_H

#include "backend/backend.h"

typedef struct {
    const Backend *backend;
    int index; /* in the backend's own list */
    PolyopDeviceProperties properties;
} Candidate;

/* NULL for a backend that this build leaves out. */
const Backend *backend_for(PolyopBackend api);

/* Why the API has no device, or which driver hides its own. The text is empty if all is well. */
Error device_advice(PolyopBackend api);

/* An empty selector picks the best device. */
Status device_select(const char *selector, Candidate *chosen, Error *error);

#endif
