/* Building JSON with json-c. NULL is null, and whatever is given a value takes it over. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

/* Goes up when a member is removed or changes its meaning. */
enum { JSON_VERSION = 1 };

#define JSON_LAYOUT (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

void json_write(FILE *out, struct json_object *value);

/* An object with its version, for a result that is one line. */
struct json_object *json_line_new(void);
void json_line_write(FILE *out, struct json_object *line);

/* Escaped as by text_escape. */
struct json_object *new_text(const char *text);

/* Returns the value. */
struct json_object *list_append(struct json_object *list, struct json_object *value);

/* Only this one copies the name, and escapes it. For the others it must outlive the object. */
void put_named(struct json_object *object, const char *name, struct json_object *value);

void put(struct json_object *object, const char *name, struct json_object *value);
struct json_object *put_list(struct json_object *object, const char *name);
struct json_object *put_object(struct json_object *object, const char *name);
void put_text(struct json_object *object, const char *name, const char *text);
void put_flag(struct json_object *object, const char *name, bool flag);
void put_number(struct json_object *object, const char *name, uint64_t number);
void put_number_if(struct json_object *object, const char *name, bool known, uint64_t number);

/* With six digits; with three decimals. NAN is null. */
void put_percent(struct json_object *object, const char *name, double percent);
void put_figure(struct json_object *object, const char *name, double figure);

/* As a string such as "0x7f3a", since many readers round numbers beyond 2^53. */
struct json_object *new_address(uint64_t address);
