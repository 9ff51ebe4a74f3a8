#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void fail(Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (place.line > 0)
        fprintf(stderr, "%s:%d: error: ", place.file, place.line);
    else
        fprintf(stderr, "%s: error: ", place.file);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

typedef union Allocation {
    union Allocation *previous;
    max_align_t alignment;
} Allocation;

/* The chain keeps every block reachable, so that leak checkers stay quiet. */
static Allocation *newest_allocation;

void *allocate_zeroed(size_t bytes)
{
    Allocation *block = calloc(1, sizeof *block + bytes);
    if (!block)
        fail((Place){"shadergen", 0}, "out of memory");
    block->previous = newest_allocation;
    newest_allocation = block;
    return block + 1;
}

static void reserve(Text *text, size_t more)
{
    if (text->data && text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 1;
    char *data = allocate_zeroed(text->capacity);
    if (text->data)
        memcpy(data, text->data, text->length);
    text->data = data;
}

void text_add(Text *text, const char *data, size_t length)
{
    reserve(text, length);
    if (length > 0)
        memcpy(text->data + text->length, data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

PRINTF_LIKE(2, 0) static void print_list(Text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    reserve(text, length);
    vsnprintf(text->data + text->length, length + 1, format, again);
    text->length += length;
    va_end(again);
}

void text_print(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(text, format, arguments);
    va_end(arguments);
}

char *format_string(const char *format, ...)
{
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    print_list(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

bool file_read(const char *path, Text *contents)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char block[4096];
    size_t length;
    do {
        length = fread(block, 1, sizeof block, file);
        text_add(contents, block, length);
    } while (length == sizeof block);
    bool complete = !ferror(file);
    fclose(file);
    return complete;
}

bool file_update(const char *path, const Text *contents)
{
    Text old = {0};
    if (file_read(path, &old) && old.length == contents->length &&
        memcmp(old.data, contents->data, old.length) == 0)
        return false;
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(contents->data, 1, contents->length, file) != contents->length ||
        fclose(file) != 0)
        fail((Place){path, 0}, "cannot write the file");
    return true;
}
