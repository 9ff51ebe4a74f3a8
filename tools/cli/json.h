/* Values in a JSON file, which jsmn splits into tokens. */
#ifndef POLYOP_CLI_JSON_H
#define POLYOP_CLI_JSON_H

#include "bytes.h"
#include "system.h"

typedef struct Json Json;

/* A value's place in its file. Every function takes JSON_MISSING as a value of the wrong type. */
typedef int JsonValue;
enum {
    JSON_MISSING = -1,
    JSON_ROOT = 0
};

Json *json_load(const char *path, Explanation *why_not);
/* Takes over the bytes, whatever happens. */
Json *json_parse(Bytes text, Explanation *why_not);
void json_free(Json *json);

JsonValue json_member(const Json *json, JsonValue object, const char *name);

/* -1 for what is no array. */
int json_length(const Json *json, JsonValue array);
/* The element after `previous`, or the first after JSON_MISSING; at the end, JSON_MISSING. Of an
 * object, these are its keys. */
JsonValue json_element(const Json *json, JsonValue array, JsonValue previous);
JsonValue json_value_of(const Json *json, JsonValue key);

/* NULL for what is no string. It lasts as long as json. */
const char *json_string(const Json *json, JsonValue value);
/* NaN for what is no finite number. */
double json_number(const Json *json, JsonValue value);
/* word is "true", "false" or "null". */
bool json_is(const Json *json, JsonValue value, const char *word);

#endif
