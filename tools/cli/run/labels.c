#include "labels.h"

#include "allocate.h"
#include "base/numbers.h"
#include "base/words.h"
#include "json.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_MIB = 64,
    BYTE_ORDER_MARK = 0xfeff,
    MAX_INDEX_DIGITS = 9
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

void labels_add(Labels *labels, int64_t index, const char *name, size_t length)
{
    if ((labels->count & (labels->count - 1)) == 0)
        labels->items =
            must_resize(labels->items, 2 * (int64_t)labels->count + 1, sizeof *labels->items);
    labels->items[labels->count++] = (Label){index, text_format("%.*s", (int)length, name)};
}

void labels_free(Labels *labels)
{
    for (int i = 0; i < labels->count; i++)
        free(labels->items[i].name);
    free(labels->items);
    *labels = (Labels){0};
}

int64_t index_in(const char *text, size_t length)
{
    bool is_index =
        length > 0 && length <= MAX_INDEX_DIGITS && strspn(text, "0123456789") == length;
    return is_index ? strtol(text, NULL, 10) : -1;
}

/* A name, or as Keras has them, ["n01440764", "tench"]. */
static const char *name_in(const Json *json, JsonValue value)
{
    if (json_length(json, value) == 2)
        value = json_element(json, value, json_element(json, value, JSON_MISSING));
    return json_string(json, value);
}

/* "3": "name", or "name": 3. */
static bool take_member(const Json *json, JsonValue key, Labels *labels)
{
    const char *text = json_string(json, key);
    JsonValue value = json_value_of(json, key);
    const char *name = name_in(json, value);
    double index = !text  ? -1
                   : name ? (double)index_in(text, strlen(text))
                          : json_number(json, value);
    if (!text || !(index >= 0 && index <= INT32_MAX) || index != floor(index))
        return false;
    labels_add(labels, (int64_t)index, name ? name : text, strlen(name ? name : text));
    return true;
}

static bool labels_from_json(const Json *json, Labels *labels, Explanation *why_not)
{
    static const char *const holders[] = {"id2label", "label2id", "label_names", "class_names",
                                          "labels",   "names",    "classes",     "categories"};
    JsonValue all = JSON_ROOT;
    for (size_t i = 0; i < COUNT_OF(holders) && all == JSON_ROOT; i++) {
        JsonValue held = json_member(json, JSON_ROOT, holders[i]);
        if (held != JSON_MISSING && json_element(json, held, JSON_MISSING) != JSON_MISSING)
            all = held;
    }
    labels->is_numbered = json_length(json, all) < 0;
    JsonValue first_value = json_value_of(json, json_element(json, all, JSON_MISSING));
    bool is_understood = true;
    for (JsonValue item = JSON_MISSING;
         is_understood && (item = json_element(json, all, item)) != JSON_MISSING;) {
        const char *name = labels->is_numbered ? NULL : json_string(json, item);
        if (name)
            labels_add(labels, labels->count, name, strlen(name));
        is_understood = name || (labels->is_numbered && take_member(json, item, labels));
    }
    /* Settings, such as "layers": 6, look like names with indices, but leave gaps. */
    for (int i = 0; all == JSON_ROOT && i < labels->count; i++)
        is_understood &= labels->items[i].index <= labels->count || name_in(json, first_value);
    return (is_understood && labels->count > 0) ||
           REFUSE(why_not,
                  "it is JSON, but has no list of names, id2label or map of indices to names");
}

/* A list of lines may well start with "[PAD]". */
static bool looks_like_json(const char *text)
{
    text += strspn(text, " \t\r\n");
    const char *next = *text ? text + 1 + strspn(text + 1, " \t\r\n") : text;
    bool stands_alone = *text && strchr("\r\n", text[1]);
    return *text == '{' ? *next && strchr("\"'}", *next)
                        : *text == '[' && *next && (stands_alone || strchr("\"'[{", *next));
}

static int by_index(const void *a, const void *b)
{
    int64_t first = ((const Label *)a)->index, second = ((const Label *)b)->index;
    return (first > second) - (first < second);
}

static bool parse(Bytes file, Labels *labels, Explanation *why_not)
{
    size_t mark = strncmp((char *)file.data, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK);
    char *text = (char *)file.data + mark;
    if (looks_like_json(text)) {
        Json *json = json_parse(file, why_not);
        bool is_read = json && labels_from_json(json, labels, why_not);
        if (json)
            json_free(json);
        return is_read;
    }
    bool is_dictionary = text[strspn(text, " \t\r\n")] == '{';
    labels_from_lines(text, labels);
    free(file.data);
    return !is_dictionary || labels->is_numbered ||
           REFUSE(why_not,
                  "it starts with '{', but is neither JSON nor one `index: name` to a line");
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
    labels->is_given = true;
    if (!parse(file, labels, why_not))
        return false;
    if (labels->is_numbered)
        qsort(labels->items, (size_t)labels->count, sizeof *labels->items, by_index);
    for (int i = 1; i < labels->count; i++)
        if (labels->items[i].index == labels->items[i - 1].index)
            return REFUSE(why_not, "it names class %" PRId64 " twice", labels->items[i].index);
    return true;
}

/* What lists have before their first class. */
static bool is_preamble(const char *line)
{
    return !*line || *line == '#' || is_label_heading(line) ||
           words_find("background, __background__, dummy, ???", line, strlen(line)) >= 0;
}

bool labels_fit(Labels *labels, int64_t classes, Explanation *why_not)
{
    if (labels->count == 0)
        return true;
    int64_t first = labels->items[0].index,
            surplus = labels->items[labels->count - 1].index + 1 - classes;
    int64_t skipped = 0; /* as many as a list that counts from 1 has none for */
    for (int i = 0; i < labels->count && first + i < surplus && is_preamble(labels->items[i].name);
         i++)
        skipped++;
    if (surplus > 0 && first + skipped == surplus && labels->count - skipped == classes) {
        for (int i = 0; i < labels->count; i++)
            labels->items[i].index -= surplus;
        labels->is_numbered = true;
        return true;
    }
    if (labels->is_numbered && surplus > 0)
        return REFUSE(why_not, "it names class %" PRId64 ", but the model has %" PRId64 " classes",
                      surplus + classes - 1, classes);
    bool may_be_shifted = (surplus > 0 || surplus == -1) && MIN(classes, labels->count) > 2;
    bool may_have_heading = surplus > 0 && strpbrk(labels->items[0].name, ",;:\t");
    if (!labels->is_numbered && (may_be_shifted || may_have_heading))
        return REFUSE(why_not,
                      "it has %d names for %" PRId64
                      " classes, so all may be shifted; add or remove "
                      "the background class or the heading, or number the lines",
                      labels->count, classes);
    return true;
}

const char *label_of(const Labels *labels, int64_t index)
{
    const Label key = {index, NULL};
    const Label *found =
        labels->count ? bsearch(&key, labels->items, (size_t)labels->count, sizeof key, by_index)
                      : NULL;
    return found ? found->name : "";
}
