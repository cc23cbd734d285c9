/* Short forms over Jansson. Getters take NULL, and give NULL or 0 for a missing or mistyped key. */
#ifndef GPURUN_BASE_JSON_H
#define GPURUN_BASE_JSON_H

#include <jansson.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

const char *json_get_text(const json_t *object, const char *key);
bool json_text_is(const json_t *object, const char *key, const char *text);
double json_get_real(const json_t *object, const char *key);
uint64_t json_get_count(const json_t *object, const char *key);
/* A string as it is, and any other value as JSON; NULL for null or none. The caller frees it. */
char *json_as_text(const json_t *value);

/* The member, which becomes an empty JSON_ARRAY or JSON_OBJECT unless it is of that type. */
json_t *json_ensure(json_t *object, const char *key, json_type type);

/* NULL text and numbers that aren't finite become null; bytes that aren't UTF-8 become U+FFFD. */
json_t *json_text(const char *text);
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_real(json_t *object, const char *key, double value);
void json_set_count(json_t *object, const char *key, uint64_t value);

/* Parses an object whose member `list` is a long array. Each of its items goes to `take` and is
 * dropped, since a tree needs nine times the room of its text; the array is left empty. Other
 * JSON gives an empty object, and what is not JSON, or has a member twice, gives NULL. */
json_t *json_parse_long(const char *text, size_t bytes, const char *list,
                        void (*take)(const json_t *item, void *context), void *context,
                        json_error_t *error);
/* On one line, with each real as short as it can be and still exact, and no control character. */
void json_write(const json_t *value, FILE *out);

#endif
