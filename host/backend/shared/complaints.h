#ifndef POLYOP_BACKEND_COMPLAINTS_H
#define POLYOP_BACKEND_COMPLAINTS_H

#include "backend/backend.h"

/* Logs what a driver or a layer has to say, on one line, and returns it as an INTERNAL_ERROR. */
Error complaint_log(const BackendOptions *options, const char *source, const char *text);

#endif
