#include "base/error.h"

#include <stdio.h>

Status error_set_list(Error *error, Status status, const char *format, va_list arguments)
{
    error->status = status;
    vsnprintf(error->text, sizeof error->text, format, arguments);
    return status;
}

Status error_set(Error *error, Status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, status, format, arguments);
    va_end(arguments);
    return status;
}

Status error_out_of_host_memory(Error *error)
{
    return error_set(error, STATUS_ALLOC_FAILED, "out of host memory");
}
