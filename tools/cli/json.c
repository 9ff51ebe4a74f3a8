#include "json.h"

#include "allocate.h"
#include "bytes.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS /* without them, a long array takes quadratic time */
#include <jsmn.h>

enum {
    MAX_FILE_MIB = 64,
    REPLACEMENT = 0xfffd
};

struct Json {
    char *text; /* each string and primitive is decoded and ended in place */
    size_t bytes;
    jsmntok_t *tokens;
    int token_count;
};

/* jsmn has checked that there are four digits. */
static uint32_t hexadecimal(const char *digits)
{
    char copy[5] = "";
    memcpy(copy, digits, 4);
    return (uint32_t)strtoul(copy, NULL, 16);
}

/* *from is at "\u", and is moved past the character. */
static uint32_t take_escaped_code(const char **from, const char *end)
{
    uint32_t code = hexadecimal(*from + 2);
    *from += 6;
    if (end - *from >= 6 && strncmp(*from, "\\u", 2) == 0 &&
        join_surrogates(&code, hexadecimal(*from + 2)))
        *from += 6;
    return code == 0 || (code >= 0xd800 && code <= 0xdfff) ? REPLACEMENT : code;
}

static void decode_string(char *to, const char *end)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    for (const char *from = to; from < end;) {
        if (*from != '\\') {
            *to++ = *from++;
        } else if (from[1] == 'u') {
            to = put_utf8(to, take_escaped_code(&from, end));
        } else {
            const char *letter = strchr(letters, from[1]);
            *to++ = *(letter ? &controls[letter - letters] : &from[1]);
            from += 2;
        }
    }
    *to = '\0';
}

static bool tokenize(Json *json, Explanation *why_not)
{
    if (json->bytes >= 3 && memcmp(json->text, "\xef\xbb\xbf", 3) == 0)
        memset(json->text, ' ', 3); /* Windows editors add this mark */
    jsmn_parser parser;
    jsmn_init(&parser);
    int result = JSMN_ERROR_NOMEM;
    for (int capacity = 1024; result == JSMN_ERROR_NOMEM; capacity *= 2) {
        json->tokens = must_resize(json->tokens, capacity, sizeof *json->tokens);
        result = jsmn_parse(&parser, json->text, json->bytes, json->tokens, (unsigned)capacity);
    }
    const jsmntok_t *tokens = json->tokens;
    if (result == 0)
        snprintf(why_not->text, sizeof why_not->text, "it is not JSON: it is empty");
    else if (result == JSMN_ERROR_PART)
        snprintf(why_not->text, sizeof why_not->text, "it is not JSON: it ends too soon");
    else if (result < 0)
        snprintf(why_not->text, sizeof why_not->text, "it is not JSON at byte %u", parser.pos);
    else if (tokens[result - 1].start > tokens[JSON_ROOT].end - 1)
        snprintf(why_not->text, sizeof why_not->text, "it is not JSON: more follows byte %d",
                 tokens[JSON_ROOT].end);
    else
        json->token_count = result;
    return json->token_count > 0;
}

Json *json_load(const char *path, Explanation *why_not)
{
    Bytes file;
    return read_file(path, MAX_FILE_MIB, &file, why_not) ? json_parse(file, why_not) : NULL;
}

Json *json_parse(Bytes text, Explanation *why_not)
{
    Json *json = must_allocate(1, sizeof *json);
    json->text = (char *)text.data;
    json->bytes = text.size;
    if (!tokenize(json, why_not)) {
        json_free(json);
        return NULL;
    }
    for (const jsmntok_t *token = json->tokens; token < json->tokens + json->token_count; token++) {
        if (token->type == JSMN_STRING)
            decode_string(json->text + token->start, json->text + token->end);
        else if (token->type == JSMN_PRIMITIVE)
            json->text[token->end] = '\0';
    }
    return json;
}

void json_free(Json *json)
{
    free(json->text);
    free(json->tokens);
    free(json);
}

static bool has_type(const Json *json, JsonValue value, jsmntype_t type)
{
    return value >= 0 && value < json->token_count && json->tokens[value].type == type;
}

static JsonValue next_child(const Json *json, JsonValue parent, JsonValue previous)
{
    for (JsonValue value = (previous == JSON_MISSING ? parent : previous) + 1;
         value < json->token_count && json->tokens[value].start < json->tokens[parent].end; value++)
        if (json->tokens[value].parent == parent)
            return value;
    return JSON_MISSING;
}

JsonValue json_member(const Json *json, JsonValue object, const char *name)
{
    if (!has_type(json, object, JSMN_OBJECT))
        return JSON_MISSING;
    for (JsonValue key = JSON_MISSING; (key = next_child(json, object, key)) != JSON_MISSING;) {
        const char *text = json_string(json, key);
        if (text && strcmp(text, name) == 0)
            return json_value_of(json, key);
    }
    return JSON_MISSING;
}

JsonValue json_value_of(const Json *json, JsonValue key)
{
    return has_type(json, key, JSMN_STRING) && json->tokens[key].size == 1 ? key + 1 : JSON_MISSING;
}

int json_length(const Json *json, JsonValue array)
{
    return has_type(json, array, JSMN_ARRAY) ? json->tokens[array].size : -1;
}

JsonValue json_element(const Json *json, JsonValue array, JsonValue previous)
{
    return next_child(json, array, previous);
}

const char *json_string(const Json *json, JsonValue value)
{
    return has_type(json, value, JSMN_STRING) ? json->text + json->tokens[value].start : NULL;
}

double json_number(const Json *json, JsonValue value)
{
    if (!has_type(json, value, JSMN_PRIMITIVE))
        return NAN;
    char *end;
    double number = strtod(json->text + json->tokens[value].start, &end);
    return *end || !isfinite(number) ? NAN : number;
}

bool json_is(const Json *json, JsonValue value, const char *word)
{
    return has_type(json, value, JSMN_PRIMITIVE) &&
           strcmp(json->text + json->tokens[value].start, word) == 0;
}
