#include "emit.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    REPLACEMENT = 0xfffd
};

/* The first character of text. *length is its bytes, which is 1 for a stray byte. */
static uint32_t decode(const char *text, size_t *length)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *length = 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return bytes[0] < 0x80 ? bytes[0] : REPLACEMENT;
    uint32_t code = bytes[0] & (0x7fu >> count);
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < smallest[count] || code > 0x10ffff || is_surrogate)
        return REPLACEMENT;
    *length = count;
    return code == 0xfffe || code == 0xffff ? REPLACEMENT : code; /* XML forbids these two */
}

static void put_text(FILE *stream, Syntax syntax, const char *text)
{
    static const char *const special[] = {[AS_TERMINAL] = "",
                                          [AS_JSON] = "\"\\",
                                          [AS_XML] = "&<>\"'",
                                          [AS_MARKDOWN] = "\\`*_[]<>&|~$"};
    for (size_t length; *text; text += length) {
        uint32_t code = decode(text, &length);
        bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
        if (is_control && syntax == AS_JSON)
            fprintf(stream, "\\u%04x", (unsigned)code);
        else if (is_control && code <= '\r' && code >= '\t')
            fputc(' ', stream);
        else if (is_control || code == REPLACEMENT)
            fputs("\xef\xbf\xbd", stream);
        else if (length > 1 || !strchr(special[syntax], *text))
            fwrite(text, 1, length, stream);
        else
            fprintf(stream, syntax == AS_XML ? "&#%d;" : "\\%c", *text);
    }
}

int text_width(const char *text)
{
    int width = 0;
    for (size_t length; *text; text += length, width++)
        decode(text, &length);
    return width;
}

static void put_argument(FILE *stream, Syntax syntax, const char *conversion, va_list *arguments)
{
    char kind = conversion[strlen(conversion) - 1];
    if (kind == 's') {
        int width = strchr(conversion, '*') ? va_arg(*arguments, int) : 0;
        const char *text = va_arg(*arguments, const char *);
        put_text(stream, syntax, text);
        for (int column = width ? text_width(text) : 0; column < width; column++)
            fputc(' ', stream);
    } else if (kind == 'd') {
        int whole = va_arg(*arguments, int);
        fprintf(stream, conversion, whole);
    } else if (kind == '%') {
        fputc('%', stream);
    } else {
        fprintf(stream, conversion, va_arg(*arguments, double));
    }
}

void emit(FILE *stream, Syntax syntax, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        size_t length = strcspn(format, "%");
        fwrite(format, 1, length, stream);
        if (length == 0) {
            char conversion[16];
            length = 2 + strspn(format + 1, "-*.0123456789");
            snprintf(conversion, sizeof conversion, "%.*s", (int)length, format);
            put_argument(stream, syntax, conversion, &arguments);
        }
        format += length;
    }
    va_end(arguments);
}
