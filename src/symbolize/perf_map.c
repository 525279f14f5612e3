/* Reads a perf map, which has a line "START SIZE NAME" for each function and grows while it is read. */
#include "hstack/symbolize/perf_map.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"
#include "symbol_file.h"

#include <sys/stat.h>

enum { LONGEST_LINE = 1 << 16, CHECKED_BYTES = 64 };

struct perf_map {
    struct module *module;
    int fd;
    off_t size_seen;
    struct timespec written_at;
    bool is_unlinked;
    off_t lines_end;                /* the offset after the last complete line */
    char last_bytes[CHECKED_BYTES]; /* before that offset */
    struct range_table table;
    struct range unfinished;
    VECTOR(char *) texts; /* the names point into these */
};

static void clear(struct perf_map *map)
{
    range_table_clear(&map->table);
    VECTOR_FOR_EACH (text, &map->texts)
        free(*text);
    VECTOR_FREE(&map->texts);
    map->size_seen = map->lines_end = 0;
    map->unfinished = (struct range){0};
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    clear(map);
    close(map->fd);
    free(map);
}

int jit_file_open(struct module *module, const struct target_root *root, const char *path)
{
    AUTO_CLOSE int fd = root ? target_root_open_as_owner(root, path) : target_root_open(NULL, path);
    struct stat status;
    if (fd < 0 && errno != ENOENT)
        module_report(module, "cannot read %s: %s", path,
                      errno == EINVAL ? "it is not a regular file" : strerror(errno));
    if (fd < 0 || fstat(fd, &status))
        return -1;
    if (status.st_uid == 0 || status.st_uid == (root ? root->uid : geteuid()))
        return take_fd(&fd);
    module_report(module, "%s belongs to another user, and is not used", path);
    return -1;
}

static int open_file(struct module *module, const struct target_root *root, pid_t pid)
{
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", pid);
    return jit_file_open(module, root, path);
}

struct perf_map *perf_map_open(struct module *module)
{
    if (module->kind != MODULE_ANONYMOUS || !module->pid)
        return NULL;
    int fd = open_file(module, module->root, module->inner_pid ?: module->pid);
    if (fd < 0 && module->root && module->inner_pid && module->inner_pid != module->pid) {
        /* Agents for the JVM copy it out of the container, under the PID that we see. */
        struct target_root outside = *module->root;
        outside.fd = -1;
        fd = open_file(module, &outside, module->pid);
    }
    return fd >= 0 ? NEW(struct perf_map, .module = module, .fd = fd) : NULL;
}

static bool parse_line(char *line, struct range *range)
{
    uint64_t start, size;
    line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0; /* UTF-8's byte order mark */
    if (!symbol_file_number(&line, &start) || !symbol_file_number(&line, &size) || start + size < start)
        return false;
    *range = (struct range){start, start + size, {line}};
    return true;
}

static void read_last_bytes(const struct perf_map *map, char *bytes)
{
    off_t size = MIN(map->lines_end, CHECKED_BYTES);
    memset(bytes, 0, CHECKED_BYTES);
    if (pread(map->fd, bytes, size, map->lines_end - size) < 0)
        bytes[0] = 0;
}

/* jcmd writes the whole map anew. */
static bool was_rewritten(const struct perf_map *map, off_t size)
{
    char bytes[CHECKED_BYTES];
    read_last_bytes(map, bytes);
    return size <= map->size_seen || memcmp(bytes, map->last_bytes, sizeof bytes);
}

/* A last line without a newline is read again next time. */
static void read_new_lines(struct perf_map *map, off_t size)
{
    char *text = *VECTOR_PUSH(&map->texts, xmalloc(size - map->lines_end + 1));
    char *end = text + MAX(pread(map->fd, text, size - map->lines_end, map->lines_end), 0);
    char *unfinished = (char *)memrchr(text, '\n', end - text) ?: text - 1;
    map->lines_end += end - ++unfinished > LONGEST_LINE ? end - text : unfinished - text;
    read_last_bytes(map, map->last_bytes);
    map->unfinished = (struct range){0};
    for (char *at = text; at < end;) {
        char *line = symbol_file_line(&at, end);
        struct range range;
        if (line >= unfinished)
            parse_line(line, &map->unfinished);
        else if (parse_line(line, &range))
            range_table_add(&map->table, range);
        else if (line[0])
            module_report(map->module,
                          "its perf map has lines that are not START SIZE NAME; they are left out");
    }
}

bool perf_map_update(struct perf_map *map)
{
    struct stat status = {0};
    map->is_unlinked = fstat(map->fd, &status) == 0 && !status.st_nlink;
    bool is_written = memcmp(&status.st_mtim, &map->written_at, sizeof map->written_at);
    map->written_at = status.st_mtim;
    /* Not st_size: a sparse file can have any size at no cost to its writer. */
    off_t size = MAX(lseek(map->fd, 0, SEEK_HOLE), 0);
    if (size == map->size_seen && !is_written)
        return false;
    if (was_rewritten(map, size))
        clear(map);
    map->size_seen = size;
    if (size > LARGEST_SYMBOL_FILE)
        module_report(map->module, "its perf map is larger than 1 GiB, and is not read");
    else
        read_new_lines(map, size);
    return true;
}

bool perf_map_is_unlinked(const struct perf_map *map)
{
    return map->is_unlinked;
}

struct range_table *perf_map_functions(struct perf_map *map)
{
    return &map->table;
}

const struct range *perf_map_unfinished(const struct perf_map *map, uint64_t address)
{
    return address >= map->unfinished.start && address < map->unfinished.end ? &map->unfinished : NULL;
}
