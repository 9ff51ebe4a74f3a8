#include "explanation.h"

#include <stdarg.h>
#include <stdio.h>

void explain(Explanation *why_not, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why_not->text, sizeof why_not->text, format, arguments);
    va_end(arguments);
}
