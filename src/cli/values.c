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

struct error *parse_time_or_zero(const char *text, uint64_t *nanoseconds)
{
    const char *number = text + strspn(text, SPACE), *unit = number + strspn(number, "0.");
    if (*number != '0' || isdigit((unsigned char)*unit))
        return parse_time(text, true, nanoseconds);
    AUTO_FREE char *one = text_format("1%s", unit);
    struct error *error = parse_time(one, true, nanoseconds);
    *nanoseconds = 0;
    return error;
}

/* One or two digits, up to `largest`. */
static bool take_clock_field(const char **text, uint64_t largest, uint64_t *sum)
{
    size_t length = strspn(*text, DIGITS);
    uint64_t value = strtoull(*text, NULL, 10);
    *text += length;
    *sum = *sum * 60 + value;
    return length >= 1 && length <= 2 && value <= largest;
}

struct error *parse_moment(const char *text, struct moment *moment)
{
    *moment = (struct moment){text, .is_time_of_day = strchr(text, ':')};
    if (!moment->is_time_of_day)
        return parse_time_or_zero(text, &moment->time);
    const char *at = text + strspn(text, SPACE);
    uint64_t seconds = 0;
    bool is_valid =
        take_clock_field(&at, 23, &seconds) && *at++ == ':' && take_clock_field(&at, 59, &seconds);
    moment->time = seconds * 60 * SECOND;
    if (is_valid && *at == ':') {
        at++;
        is_valid = take_clock_field(&at, 59, &seconds);
        moment->time = seconds * SECOND;
        if (*at == '.')
            for (uint64_t unit = SECOND / 10; isdigit((unsigned char)*++at); unit /= 10)
                moment->time += (uint64_t)(*at - '0') * unit;
    }
    return is_valid && !at[strspn(at, SPACE)]
               ? NULL
               : error_new(EINVAL,
                           "expected a time of day such as 23:14:19.5, or one since the start such as 1.5s");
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
