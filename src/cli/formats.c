/* Searches the table of formats. */
#include "formats.h"

#include "file_target.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/decoder.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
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

/* Any other name may hold text: out.txt, stacks.log, dump.4081. */
static const char foreign_extensions[] =
    "png jpg jpeg gif webp bmp tif tiff avif ico svgz pdf ps eps dot gv doc docx xls xlsx ods "
    "gz zst zstd xz bz2 lz4 lzma br zip tar tgz 7z csv tsv xml yaml yml toml jsonl ndjson parquet sqlite db "
    "data pb proto jfr cpuprofile nettrace pftrace";

struct error *format_check_extension(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    AUTO_FREE char *extension = xstrdup(dot ? dot + 1 : "");
    for (char *at = extension; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!*extension || !text_lists(foreign_extensions, extension))
        return NULL;
    AUTO_FREE char *known = xstrdup(".txt");
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (formats[i]->extensions[0])
            known = reconcat(known, known, " ", formats[i]->extensions[0], NULL);
    return error_new(EINVAL, "-o %s: hstack writes no %s files. Use one of %s, or name a format with -f.",
                     path, dot, known);
}

bool format_may_replace(const struct format *format, const char *path)
{
    enum { INSPECTED = 512 };
    char head[INSPECTED];
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    ssize_t size = fd < 0 ? 0 : file_reread_small(fd, head, sizeof head);
    if (size <= 0 || !memchr(head, '\0', (size_t)size))
        return true;
    if (!format || !format->magic || !text_starts_with(head, format->magic))
        return false;
    /* A core or a perf.data that gzip has packed begins as pprof's format does. */
    return !compression_of(head, (size_t)size) || !file_target_is_known(path);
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
