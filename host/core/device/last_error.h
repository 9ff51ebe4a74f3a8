/* How a public function's failure reaches polyop_last_error. */
#ifndef POLYOP_CORE_DEVICE_LAST_ERROR_H
#define POLYOP_CORE_DEVICE_LAST_ERROR_H

#include "base/error.h"

/* Returns the error's status. Success leaves the last error as it was. */
Status report(const char *function, const Error *error);
Status report_failure(const char *function, Status status, const char *text);
Status report_format(const char *function, Status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
