/* Searches the table of formats. */
#include "formats.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <strings.h>

#define FORMAT_ADDRESS(row) &(row),
static const struct format *const formats[] = {FORMAT_TABLE(FORMAT_ADDRESS)};

struct error *format_by_name(const char *name, const struct format **format)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (strcasecmp(name, formats[i]->name) == 0) {
            *format = formats[i];
            return NULL;
        }
    }
    return error_new(EINVAL, "unknown format (use %s)", format_names(0));
}

static bool has_extension(const char *path, const char *extension)
{
    return extension && strlen(path) >= strlen(extension) &&
           strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

/* The longest match wins, as .speedscope.json ends with .json. */
const struct format *format_by_extension(const char *path)
{
    const struct format *found = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        for (size_t n = 0; n < ARRAY_SIZE(formats[i]->extensions); n++) {
            const char *extension = formats[i]->extensions[n];
            if (has_extension(path, extension) && strlen(extension) > longest) {
                found = formats[i];
                longest = strlen(extension);
            }
        }
    }
    return found;
}

const char *format_names(unsigned traits)
{
    const char *names[ARRAY_SIZE(formats)];
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if ((formats[i]->traits & traits) == traits)
            names[count++] = formats[i]->name;

    AUTO_FREE char *list = xstrdup("");
    for (size_t i = 0; i < count; i++)
        list = reconcat(list, list, i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i], NULL);
    return text_intern(list);
}

const struct format *format_default(bool summarizes)
{
    return summarizes ? &report_format : &stacks_format;
}
