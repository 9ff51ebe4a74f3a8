/* The provider of one session. */
#ifndef POLYOP_PROVIDER_PROVIDER_H
#define POLYOP_PROVIDER_PROVIDER_H

#include "devices.h"

typedef struct {
    OrtEp base;
    const OrtLogger *logger;
    OrtSessionOptions *session_options; /* a copy, for the weights that they replace */
    PolyopDevice *device;
    PolyopDeviceProperties properties;
    bool float16, may_fall_back;
} Provider;

/* options->device is not NULL. */
OrtEp *provider_create(Job *job, const Options *options, const OrtSessionOptions *session_options,
                       const OrtLogger *logger);
void provider_release(OrtEp *provider);

void provider_log(const Provider *provider, OrtLoggingLevel level, const char *message);

#endif
