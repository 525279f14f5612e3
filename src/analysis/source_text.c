/* Finds, reads and caches source files. */
#include "hstack/analysis/source_text.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/table.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistr.h>

/* SQLite's amalgamation, among the largest sources in use, has 9 MB and 260,000 lines. */
enum { SIZE_LIMIT = 32 << 20, LINE_LIMIT = 2000000, TAB_WIDTH = 8 };

struct cached_source {
    struct source_file file;
    char *text; /* the lines point into it */
};

struct cache_row {
    struct {
        const struct module *module;
        const char *path;
    } key;
    struct cached_source *loaded;
};

struct source_cache {
    const struct source_options *options;
    TABLE(struct cache_row) rows;
};

struct source_cache *source_cache_new(const struct source_options *options)
{
    return NEW(struct source_cache, .options = options);
}

void source_cache_free(struct source_cache *cache)
{
    if (!cache)
        return;
    VECTOR_FOR_EACH (row, &cache->rows) {
        VECTOR_FREE(&row->loaded->file.lines);
        free(row->loaded->text);
        free(row->loaded);
    }
    TABLE_FREE(&cache->rows);
    free(cache);
}

static int open_in_folder(const char *folder, const char *tail, const struct module *module)
{
    AUTO_CLOSE int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = root < 0 ? -1 : target_root_open(&(struct target_root){.fd = root}, tail);
    if (fd >= 0 || !module->root)
        return fd;

    /* A link or ".." may lead out of the folder. There, the rights of the target's user apply. */
    struct target_root owner = *module->root;
    owner.fd = -1;
    AUTO_FREE char *path = text_format("%s/%s", folder, tail);
    return target_root_open_as_owner(&owner, path);
}

/* Opens the longest suffix of the path that exists in one of the folders. */
static int open_in_folders(const struct source_options *options, const struct module *module,
                           const char *path)
{
    /* A system file must match by a folder too, or the program's own read.c would be taken for libc's. */
    bool needs_folder = module->is_system || text_starts_with(path, "/usr/include/");
    for (const char *tail = path; tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        if (needs_folder && !strchr(tail, '/'))
            break;
        for (size_t i = 0; i < options->folders.count; i++) {
            int fd = open_in_folder(options->folders.items[i], tail, module);
            if (fd >= 0)
                return fd;
        }
    }
    return -1;
}

/* Bazel builds in /proc/self/cwd, which stands for the folder of whoever reads the path. */
static const char *without_own_folder(const char *path)
{
    static const char own[] = "/proc/self/cwd/";
    return text_starts_with(path, own) ? path + strlen(own) + strspn(path + strlen(own), "/") : path;
}

static int open_source(const struct source_options *options, const struct module *module, const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return -1;
    path = without_own_folder(path);
    int fd = open_in_folders(options, module, path);
    /* A distribution's relative paths have nothing to do with the working folder. */
    if (fd >= 0 || (module->is_system && path[0] != '/'))
        return fd;
    return target_root_open_as_owner(module->root, path);
}

/* Converts as far as the text is valid. iconv would need the C library's conversion modules. */
static char *from_utf16(char *bytes, size_t *length)
{
    enum { BYTE_ORDER_MARK = 0xfeff };
    uint16_t *units = (uint16_t *)bytes, *end = units + *length / 2;
    bool is_swapped = *units++ != BYTE_ORDER_MARK;
    for (uint16_t *unit = units; is_swapped && unit < end; unit++)
        *unit = __builtin_bswap16(*unit);
    const uint16_t *invalid = u16_check(units, (size_t)(end - units));
    *length *= 2;
    uint8_t *text = xcalloc(*length + 1, 1);
    return (char *)u16_to_u8(units, (size_t)((invalid ? invalid : end) - units), text, length);
}

/* Only UTF-16 needs converting. Other encodings have ASCII line ends, and their other bytes are escaped. */
static char *read_source(int fd, size_t *length)
{
    AUTO_FREE char *bytes = file_read_rest(fd, SIZE_LIMIT, length);
    if (bytes && (text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff")))
        return from_utf16(bytes, length);
    return TAKE(bytes);
}

/* gcc and clang end a line at a lone CR. These languages' compilers, and the assembler, do not. */
static bool lone_cr_ends_line(const char *path)
{
    return !text_ends_with(path, ".go") && !text_ends_with(path, ".rs") && !text_ends_with(path, ".s");
}

static void write_line(FILE *out, char *line)
{
    size_t column = 0;
    for (char *piece; (piece = strsep(&line, "\t"));) {
        text_write(out, piece);
        for (; *piece; piece++)
            column += (*piece & 0xc0) != 0x80;
        size_t gap = line ? TAB_WIDTH - column % TAB_WIDTH : 0;
        fprintf(out, "%*s", (int)gap, "");
        column += gap;
    }
    fputc('\0', out);
}

static void split_lines(struct cached_source *loaded, char *text, size_t length, bool lone_cr)
{
    for (char *at = text; (at = memchr(at, '\0', length - (size_t)(at - text)));)
        *at = ' ';
    if (text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;

    size_t size, count = 0;
    FILE *out = text_stream(&loaded->text, &size);
    for (; *text && count < LINE_LIMIT; count++) {
        char *end = text + strcspn(text, lone_cr ? "\r\n" : "\n");
        char *next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
        end[end > text && end[-1] == '\r' ? -1 : 0] = '\0';
        write_line(out, text);
        text = next;
    }
    fclose(out);
    for (char *line = loaded->text; count--; line += strlen(line) + 1)
        VECTOR_PUSH(&loaded->file.lines, line);
}

static bool is_newer(const struct stat *source, const struct module *module)
{
    /* Whole seconds, as copies and archives keep no more. */
    return module->modified_at && source->st_mtime > (time_t)(module->modified_at / SECOND);
}

static struct cached_source *load(const struct source_options *options, const struct module *module,
                                  const char *path)
{
    struct cached_source *loaded = NEW(struct cached_source, .file.status = SOURCE_MISSING);
    AUTO_CLOSE int fd = path && !options->disabled ? open_source(options, module, path) : -1;
    struct stat status;
    /* The files of /proc and /sys claim to be empty, and reading some of them consumes what they hold. */
    if (fd < 0 || fstat(fd, &status) || status.st_size == 0 || status.st_size > SIZE_LIMIT)
        return loaded;
    size_t length;
    AUTO_FREE char *text = read_source(fd, &length);
    if (text) {
        split_lines(loaded, text, length, lone_cr_ends_line(path));
        loaded->file.status = is_newer(&status, module) ? SOURCE_NEWER : SOURCE_FOUND;
    }
    return loaded;
}

const struct source_file *source_cache_file(struct source_cache *cache, const struct module *module,
                                            const struct location *location)
{
    const char *path = location->path ? location->path : location->file;
    struct cache_row *row = TABLE_ROW(&cache->rows, {module, path});
    if (!row->loaded)
        row->loaded = load(cache->options, module, path);
    return &row->loaded->file;
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    return line >= 1 && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

const char *source_status_name(enum source_status status)
{
    return status == SOURCE_FOUND ? "found" : status == SOURCE_NEWER ? "newer" : "missing";
}
