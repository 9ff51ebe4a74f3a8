#include "core/device/last_error.h"

#include <stdio.h>

static _Thread_local char last_error[ERROR_TEXT_SIZE + 64];

Status report_failure(const char *function, Status status, const char *text)
{
    snprintf(last_error, sizeof last_error, "%s: %s", function, text);
    return status;
}

Status report(const char *function, const Error *error)
{
    return error->status ? report_failure(function, error->status, error->text) : STATUS_SUCCESS;
}

const char *polyop_last_error(void)
{
    return last_error;
}

Status report_format(const char *function, Status status, const char *format, ...)
{
    Error error;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&error, status, format, arguments);
    va_end(arguments);
    return report(function, &error);
}
