#include "labels.h"

#include "allocate.h"
#include "bytes.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_MIB = 64,
    BYTE_ORDER_MARK = 0xfeff
};

#define UTF8_MARK "\xef\xbb\xbf"

/* Windows PowerShell's > writes UTF-16. */
static void convert_from_utf16(Bytes *file, bool big_endian)
{
    size_t units = file->size / 2;
    char *text = must_allocate((int64_t)units + 1, 3), *end = text;
    for (size_t i = 0; i < units; i++) {
        uint32_t code = number_at(file->data + 2 * i, 2, big_endian);
        uint32_t next = i + 1 < units ? number_at(file->data + 2 * i + 2, 2, big_endian) : 0;
        i += join_surrogates(&code, next);
        end = put_utf8(end, code);
    }
    free(file->data);
    *file = (Bytes){(uint8_t *)text, (size_t)(end - text)};
}

static void split_lines(Labels *labels)
{
    const char *rest = labels->text;
    if (strncmp(rest, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        rest += strlen(UTF8_MARK);
    char *name = labels->text;
    for (int line = 1; *rest; line++) {
        const char *start = rest;
        size_t length = strcspn(start, "\r\n");
        rest += length;
        rest += *rest == '\r';
        rest += *rest == '\n';
        memmove(name, start, length);
        name[length] = '\0';
        name += length + 1;
        if (length > 0)
            labels->count = line;
    }
}

bool labels_read(const char *path, Labels *labels, Explanation *why_not)
{
    Bytes file;
    if (!read_file(path, MAX_FILE_MIB, &file, why_not))
        return false;
    bool big_endian = file.data[0] == BYTE_ORDER_MARK >> 8;
    if (file.size >= 2 && number_at(file.data, 2, big_endian) == BYTE_ORDER_MARK)
        convert_from_utf16(&file, big_endian);
    if (memchr(file.data, 0, file.size)) {
        free(file.data);
        return REFUSE(why_not, "it is not text");
    }
    *labels = (Labels){.text = (char *)file.data};
    split_lines(labels);
    return true;
}

const char *label_of(const Labels *labels, int64_t index)
{
    if (index >= labels->count)
        return "";
    const char *name = labels->text;
    for (; index > 0; index--)
        name += strlen(name) + 1;
    return name;
}
