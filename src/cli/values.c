/* Parses the values of options: times, rates, counts, ids and sort keys. */
#include "values.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>

#define DIGITS "0123456789"
#define SPACE " \t\r\n"
#define SEPARATORS "," SPACE
#define YEAR (SECOND * 3600 * 24 * 366)

struct value_unit {
    const char *name;
    double factor;
};

/* A positive decimal number, and its unit without the space around it. */
static struct error *split_amount(const char *text, double *amount, char **unit)
{
    text += strspn(text, SPACE);
    size_t whole = strspn(text, DIGITS),
           length = whole + (text[whole] == '.' ? 1 + strspn(text + whole + 1, DIGITS) : 0);
    AUTO_FREE char *number = xstrndup(text, length);
    const char *rest = text + length + strspn(text + length, SPACE);
    size_t unit_length = strlen(rest);
    while (unit_length && strchr(SPACE, rest[unit_length - 1]))
        unit_length--;
    *amount = strtod(number, NULL);
    *unit = xstrndup(rest, unit_length);
    if (*rest == ',')
        return error_new(EINVAL, "a comma is ambiguous (write 1.5 or 1500)");
    return *amount > 0 ? NULL : error_new(EINVAL, "expected a number above 0");
}

static const struct value_unit *find_unit(const struct value_unit *units, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(units[i].name, name) == 0)
            return &units[i];
    return NULL;
}

static struct error *to_nanoseconds(double amount, uint64_t *nanoseconds)
{
    *nanoseconds = amount <= (double)YEAR ? (uint64_t)MAX(amount + 0.5, 1) : 0;
    return *nanoseconds ? NULL : error_new(EINVAL, "that is longer than a year");
}

struct error *parse_time(const char *text, bool may_be_bare, uint64_t *nanoseconds)
{
    static const struct value_unit units[] = {{"us", 1e3},   {"µs", 1e3},  {"μs", 1e3}, {"ms", 1e6},
                                              {"s", 1e9},    {"sec", 1e9}, {"", 1e9},   {"m", 60e9},
                                              {"min", 60e9}, {"h", 3600e9}};
    double amount;
    AUTO_FREE char *name = NULL;
    struct error *error = split_amount(text, &amount, &name);
    if (error)
        return error;
    const struct value_unit *unit = find_unit(units, ARRAY_SIZE(units), name);
    if (!*name && !may_be_bare)
        return error_new(EINVAL, "the unit is missing (use us, ms, s or m)");
    return unit ? to_nanoseconds(amount * unit->factor, nanoseconds)
                : error_new(EINVAL, "unknown unit \"%s\" (use us, ms, s or m)", name);
}

struct error *parse_frequency(const char *text, uint64_t *nanoseconds)
{
    static const struct value_unit units[] = {{"", 1}, {"Hz", 1}, {"k", 1e3}, {"kHz", 1e3}};
    double amount;
    AUTO_FREE char *name = NULL;
    struct error *error = split_amount(text, &amount, &name);
    if (error)
        return error;
    const struct value_unit *unit = find_unit(units, ARRAY_SIZE(units), name);
    return unit ? to_nanoseconds(1e9 / (amount * unit->factor), nanoseconds)
                : error_new(EINVAL, "unknown unit \"%s\" (use Hz or kHz, or -i for a time)", name);
}

struct error *parse_count(const char *text, uint64_t *count)
{
    char *end;
    text += strspn(text, SPACE);
    *count = strtoull(text, &end, 10);
    bool is_whole = isdigit((unsigned char)*text) && !end[strspn(end, SPACE)];
    return is_whole && *count > 0 && *count <= INT64_MAX
               ? NULL
               : error_new(EINVAL, "expected a whole number above 0, in digits");
}

bool looks_like_ids(const char *text)
{
    return !text[strspn(text, DIGITS SEPARATORS)] && strpbrk(text, DIGITS);
}

struct error *parse_ids(const char *text, pid_t **ids, size_t *count)
{
    *count = 0;
    *ids = xcalloc(strlen(text) + 1, sizeof **ids);
    if (!looks_like_ids(text))
        return error_new(EINVAL, "expected ids, such as 4081,4090");
    for (char *end; *(text += strspn(text, SEPARATORS)); text = end) {
        unsigned long long id = strtoull(text, &end, 10);
        if (id == 0 || id > INT_MAX)
            return error_new(EINVAL, "no process or thread can have that id");
        (*ids)[(*count)++] = (pid_t)id;
    }
    return NULL;
}

static struct error *add_sort_key(const char *name, struct view_options *view)
{
    static const struct {
        const char *name;
        enum sort_key key;
    } keys[] = {{"comm", SORT_COMM},  {"pid", SORT_PID},   {"thread", SORT_THREAD},
                {"tid", SORT_THREAD}, {"dso", SORT_DSO},   {"symbol", SORT_SYMBOL},
                {"sym", SORT_SYMBOL}, {"line", SORT_LINE}, {"srcline", SORT_LINE}};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        if (strcasecmp(name, keys[i].name) != 0)
            continue;
        for (size_t known = 0; known < view->sort_count; known++)
            if (view->sort[known] == keys[i].key)
                return NULL;
        view->sort[view->sort_count++] = keys[i].key;
        return NULL;
    }
    return error_new(EINVAL, "unknown key \"%s\" (use comm, pid, thread, dso, symbol or line)", name);
}

struct error *parse_sort_keys(const char *text, struct view_options *view)
{
    AUTO_FREE char *copy = xstrdup(text);
    struct error *error = NULL;
    for (char *rest = copy, *name; !error && (name = strsep(&rest, SEPARATORS));)
        if (*name)
            error = add_sort_key(name, view);
    return error || view->sort_count ? error : add_sort_key("", view);
}
