#include "npy_header.h"

#include "base/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const type_codes[] = {
    [TYPE_INT8] = "i1",    [TYPE_UINT8] = "u1",   [TYPE_INT16] = "i2",   [TYPE_UINT16] = "u2",
    [TYPE_INT32] = "i4",   [TYPE_UINT32] = "u4",  [TYPE_INT64] = "i8",   [TYPE_UINT64] = "u8",
    [TYPE_FLOAT16] = "f2", [TYPE_FLOAT32] = "f4", [TYPE_FLOAT64] = "f8", [TYPE_BOOL] = "b1"};

typedef struct {
    const char *rest;
    NpyHeader *header;
    Explanation *why_not;
} Parser;

typedef struct {
    char text[32];
} Word;

static char own_byte_order(void)
{
    const uint16_t one = 1;
    return *(const uint8_t *)&one ? '<' : '>';
}

static bool malformed(const Parser *parser, const char *expected)
{
    return REFUSE(parser->why_not, "its header is malformed: %s should come before \"%.*s\"",
                  expected, (int)MIN(strcspn(parser->rest, "\n"), 20), parser->rest);
}

/* Skips white space, and then the token if it comes next. */
static bool take(Parser *parser, const char *token)
{
    parser->rest += strspn(parser->rest, " \t\r\n");
    if (strncmp(parser->rest, token, strlen(token)) != 0)
        return false;
    parser->rest += strlen(token);
    return true;
}

static bool expect(Parser *parser, const char *token)
{
    return take(parser, token) || malformed(parser, token);
}

static bool parse_string(Parser *parser, Word *word)
{
    const char *end =
        take(parser, "'") || take(parser, "\"") ? strchr(parser->rest, parser->rest[-1]) : NULL;
    snprintf(word->text, sizeof word->text, "%.*s", end ? (int)(end - parser->rest) : 0,
             parser->rest);
    if (!end)
        return malformed(parser, "a string");
    parser->rest = end + 1;
    return true;
}

static bool parse_type(Parser *parser)
{
    if (take(parser, "[") || take(parser, "("))
        return REFUSE(parser->why_not, "it holds a structured array; save one of its fields");
    Word type;
    if (!parse_string(parser, &type))
        return false;
    char order = type.text[0];
    const char *code = type.text + (order && strchr("<>|=", order));
    for (size_t dtype = 0; dtype < COUNT_OF(type_codes); dtype++) {
        if (type_codes[dtype] && strcmp(code, type_codes[dtype]) == 0) {
            parser->header->dtype = (DataType)dtype;
            parser->header->other_byte_order =
                (order == '<' || order == '>') && order != own_byte_order();
            return true;
        }
    }
    if (*code == 'O')
        return REFUSE(parser->why_not, "it holds pickled Python objects; save an array of numbers");
    return REFUSE(parser->why_not,
                  "its type is '%s'; it must be bool, an integer, float16, float32 or float64",
                  type.text);
}

static bool parse_order(Parser *parser)
{
    parser->header->fortran_order = take(parser, "True");
    return parser->header->fortran_order || take(parser, "False") ||
           malformed(parser, "True or False");
}

/* Takes what follows an item of a list: a comma, the closing bracket, or both. */
static bool parse_separator(Parser *parser, const char *closing, bool *closed)
{
    bool has_comma = take(parser, ",");
    *closed = take(parser, closing);
    return has_comma || *closed || malformed(parser, closing);
}

static bool parse_shape(Parser *parser)
{
    Shape *shape = &parser->header->shape;
    int64_t room = INT32_MAX;
    if (!expect(parser, "("))
        return false;
    for (bool closed = take(parser, ")"); !closed;) {
        if (!isdigit((unsigned char)*parser->rest))
            return malformed(parser, "a size");
        if (shape->ndim == POLYOP_MAX_DIMS)
            return REFUSE(parser->why_not, "it has more than %d dimensions", POLYOP_MAX_DIMS);
        char *end;
        int64_t extent = strtoll(parser->rest, &end, 10);
        parser->rest = end + (*end == 'L'); /* Python 2's long integers */
        /* Zeros are left out, so that the strides of an empty array fit too. */
        if (extent > room)
            return REFUSE(parser->why_not, "it is too large; a tensor has under 2^31 elements");
        room /= MAX(extent, 1);
        shape->dims[shape->ndim++] = extent;
        if (!parse_separator(parser, ")", &closed))
            return false;
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(Parser *parser);
} entries[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static bool parse_entry(Parser *parser, bool *seen)
{
    Word key;
    if (!parse_string(parser, &key) || !expect(parser, ":"))
        return false;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!seen[i] && strcmp(key.text, entries[i].key) == 0) {
            seen[i] = true;
            return entries[i].parse(parser);
        }
    }
    return REFUSE(parser->why_not, "its header has an unknown or repeated key '%s'", key.text);
}

bool npy_header_parse(const char *text, NpyHeader *header, Explanation *why_not)
{
    Parser parser = {text, header, why_not};
    bool seen[COUNT_OF(entries)] = {false};
    *header = (NpyHeader){0};
    if (!expect(&parser, "{"))
        return false;
    for (bool closed = take(&parser, "}"); !closed;)
        if (!parse_entry(&parser, seen) || !parse_separator(&parser, "}", &closed))
            return false;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (!seen[i])
            return REFUSE(why_not, "its header has no '%s'", entries[i].key);
    take(&parser, "");
    return !*parser.rest || malformed(&parser, "the end");
}

NpyHeaderText npy_header_text(DataType dtype, Shape shape)
{
    NpyHeaderText header;
    char *text = header.text;
    size_t size = sizeof header.text;
    const char *code = type_codes[dtype];
    size_t used =
        (size_t)snprintf(text, size, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                         code[1] == '1' ? '|' : own_byte_order(), code);
    for (int axis = 0; axis < shape.ndim; axis++)
        used += (size_t)snprintf(text + used, size - used, "%s%" PRId64, axis ? ", " : "",
                                 shape.dims[axis]);
    snprintf(text + used, size - used, "%s), }", shape.ndim == 1 ? "," : "");
    return header;
}
