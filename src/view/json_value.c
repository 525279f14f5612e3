/* Builds JSON values with json-c, and escapes all text. */
#include "hstack/view/json_value.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <inttypes.h>
#include <math.h>

void json_write(FILE *out, struct json_object *value)
{
    fputs(json_object_to_json_string_ext(value, JSON_LAYOUT), out);
    json_object_put(value);
}

struct json_object *json_line_new(void)
{
    struct json_object *line = json_object_new_object();
    put_number(line, "version", JSON_VERSION);
    return line;
}

void json_line_write(FILE *out, struct json_object *line)
{
    json_write(out, line);
    fputc('\n', out);
}

struct json_object *new_text(const char *text)
{
    AUTO_FREE char *escaped = text ? text_escape(text) : NULL;
    return escaped ? json_object_new_string(escaped) : NULL;
}

struct json_object *list_append(struct json_object *list, struct json_object *value)
{
    json_object_array_add(list, value);
    return value;
}

void put_named(struct json_object *object, const char *name, struct json_object *value)
{
    AUTO_FREE char *escaped = text_escape(name);
    json_object_object_add(object, escaped, value);
}

void put(struct json_object *object, const char *name, struct json_object *value)
{
    json_object_object_add_ex(object, name, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

struct json_object *put_list(struct json_object *object, const char *name)
{
    struct json_object *list = json_object_new_array();
    put(object, name, list);
    return list;
}

struct json_object *put_object(struct json_object *object, const char *name)
{
    struct json_object *member = json_object_new_object();
    put(object, name, member);
    return member;
}

void put_text(struct json_object *object, const char *name, const char *text)
{
    put(object, name, new_text(text));
}

void put_number(struct json_object *object, const char *name, uint64_t number)
{
    put(object, name, json_object_new_uint64(number));
}

void put_flag(struct json_object *object, const char *name, bool flag)
{
    put(object, name, json_object_new_boolean(flag));
}

void put_number_if(struct json_object *object, const char *name, bool known, uint64_t number)
{
    put(object, name, known ? json_object_new_uint64(number) : NULL);
}

static struct json_object *new_real(const char *format, double value)
{
    AUTO_FREE char *text = text_format(format, value);
    return isfinite(value) ? json_object_new_double_s(value, text) : NULL;
}

void put_percent(struct json_object *object, const char *name, double percent)
{
    put(object, name, new_real("%.6g", percent));
}

void put_figure(struct json_object *object, const char *name, double figure)
{
    put(object, name, new_real("%.3f", figure));
}

struct json_object *new_address(uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return json_object_new_string(text);
}
