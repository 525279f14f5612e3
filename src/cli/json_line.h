/* The JSON of the modes that show no profile: -I, -r and --list-events. */
#pragma once

#include "options.h"

#include <json-c/json.h>

static inline bool wants_json(const struct options *options)
{
    return options->format && strcmp(options->format->name, "json") == 0;
}

static inline struct json_object *json_line_new(void)
{
    struct json_object *line = json_object_new_object();
    json_object_object_add(line, "version", json_object_new_int(1));
    return line;
}

/* Writes it and frees it. */
static inline void json_line_finish(struct json_object *line, FILE *out)
{
    fprintf(out, "%s\n", json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(line);
}
