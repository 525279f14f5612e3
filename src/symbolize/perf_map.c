/* Reads a perf map, which has a line "START SIZE NAME" for each function and grows while it is read. */
#include "hstack/symbolize/perf_map.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/elf/range_table.h"
#include "hstack/os/target_root.h"
#include "symbol_file.h"

#include <sys/stat.h>

enum { LONGEST_LINE = 1 << 16 };

struct perf_map {
    int fd;
    off_t size_seen;
    off_t lines_end; /* the offset after the last complete line */
    struct range_table table;
    VECTOR(char *) texts; /* the names point into these */
};

static void clear(struct perf_map *map)
{
    range_table_clear(&map->table);
    VECTOR_FOR_EACH (text, &map->texts)
        free(*text);
    VECTOR_FREE(&map->texts);
    map->size_seen = map->lines_end = 0;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    clear(map);
    close(map->fd);
    free(map);
}

/* Anyone may write to /tmp, so the file must belong to the target's user or to root. */
static int open_file(struct module *module, const struct target_root *root, pid_t pid)
{
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", pid);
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

void perf_map_open(struct module *module)
{
    if (module->kind != MODULE_ANONYMOUS || !module->pid || module->perf_map)
        return;
    int fd = open_file(module, module->root, module->inner_pid ?: module->pid);
    if (fd < 0 && module->root && module->inner_pid && module->inner_pid != module->pid) {
        /* Agents for the JVM copy it out of the container, under the PID that we see. */
        struct target_root outside = *module->root;
        outside.fd = -1;
        fd = open_file(module, &outside, module->pid);
    }
    if (fd >= 0)
        module->perf_map = NEW(struct perf_map, .fd = fd);
}

static bool add_line(struct perf_map *map, char *line)
{
    uint64_t start, size;
    line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0; /* UTF-8's byte order mark */
    if (!symbol_file_number(&line, &start) || !symbol_file_number(&line, &size) || start + size < start)
        return false;
    range_table_add(&map->table, (struct range){start, start + size, {line}});
    return true;
}

/* A last line without a newline is read again next time, and the later entry overrides the earlier. */
static void read_new_lines(struct module *module, struct perf_map *map)
{
    /* Not fstat: a sparse file can have any size at no cost to its writer. */
    off_t size = MAX(lseek(map->fd, 0, SEEK_HOLE), 0);
    if (size == map->size_seen)
        return;
    if (size < map->size_seen)
        clear(map);
    map->size_seen = size;
    if (size > LARGEST_SYMBOL_FILE) {
        module_report(module, "its perf map is larger than 1 GiB, and is not read");
        return;
    }
    char *text = *VECTOR_PUSH(&map->texts, xmalloc(size - map->lines_end + 1));
    char *end = text + MAX(pread(map->fd, text, size - map->lines_end, map->lines_end), 0);
    char *unfinished = (char *)memrchr(text, '\n', end - text) ?: text - 1;
    map->lines_end += end - ++unfinished > LONGEST_LINE ? end - text : unfinished - text;
    for (char *at = text; at < end;) {
        char *line = symbol_file_line(&at, end);
        if (!add_line(map, line) && line[0] && line < unfinished)
            module_report(module, "its perf map has lines that are not START SIZE NAME; they are left out");
    }
}

const char *perf_map_find(struct module *module, uint64_t address, uint64_t *start)
{
    perf_map_open(module);
    if (!module->perf_map)
        return NULL;
    read_new_lines(module, module->perf_map);
    return range_table_find_name(&module->perf_map->table, address, start);
}
