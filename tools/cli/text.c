#include "text.h"

#include "allocate.h"

#include <stdio.h>

char *text_format_list(const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int size = vsnprintf(NULL, 0, format, measured) + 1;
    va_end(measured);
    char *text = must_allocate(size, 1);
    vsnprintf(text, (size_t)size, format, arguments);
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

char *put_utf8(char *to, uint32_t code)
{
    static const unsigned char first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = code >= 0x10000 ? 3 : code >= 0x800 ? 2 : code >= 0x80;
    *to++ = (char)(first_bits[more] | code >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

bool join_surrogates(uint32_t *code, uint32_t next)
{
    if (*code >> 10 != 0xd800 >> 10 || next >> 10 != 0xdc00 >> 10)
        return false;
    *code = 0x10000 + ((*code & 0x3ff) << 10 | (next & 0x3ff));
    return true;
}
