#include "complain.h"

#include "emit.h"
#include "text.h"

#include <stdlib.h>

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = text_format_list(format, arguments);
    va_end(arguments);
    fflush(stdout);
    emit(stderr, AS_TERMINAL, "polyop run: %s\n", message);
    free(message);
}

bool succeeded(PolyopStatus status)
{
    return status == STATUS_SUCCESS || COMPLAIN("%s", polyop_last_error());
}
