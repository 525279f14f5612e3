#include "hstack/symbolize/range_names.h"

#include "../elf/range_table.h"
#include "debug_file.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/os/target_root.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

enum { LARGEST_LIST = 1 << 30, LONGEST_LINE = 1 << 16, LARGEST_KERNEL_FUNCTION = 1 << 18 };

struct range_names {
    int fd;
    struct range_table table;
    VECTOR(char *) texts; /* the names point into these */

    off_t size_seen, lines_end; /* of a perf map, which grows */
    int64_t shift;              /* of the kernel's list */
};

static struct range_names *names_of(struct module *module)
{
    if (!module->names)
        module->names = NEW(struct range_names, .fd = -1);
    return module->names;
}

static void forget(struct range_names *names)
{
    range_table_clear(&names->table);
    VECTOR_FOR_EACH (text, &names->texts)
        free(*text);
    VECTOR_FREE(&names->texts);
    names->size_seen = names->lines_end = 0;
}

void range_names_free(struct range_names *names)
{
    if (!names)
        return;
    forget(names);
    guard_close(&names->fd);
    free(names);
}

/* Ends the line at `*at` with a NUL in place of its trailing white space, and moves to the next one. */
static char *take_line(char **at, char *end)
{
    char *line = *at, *stop = memchr(line, '\n', end - line) ?: end;
    *at = MIN(stop + 1, end);
    while (stop > line && isspace((unsigned char)stop[-1]))
        stop--;
    *stop = '\0';
    return line;
}

/* A hexadecimal number, and the blanks that must follow it. */
static bool take_number(char **at, uint64_t *number)
{
    char *start = *at + strspn(*at, " \t"), *end;
    errno = 0;
    *number = strtoull(start, &end, 16);
    *at = end + strspn(end, " \t");
    return isxdigit((unsigned char)*start) && errno == 0 && *at > end;
}

/* Anyone may write to /tmp, so only a file of the target's user, or of root, is believed. */
static int open_perf_map(struct module *module, const struct target_root *root, pid_t pid)
{
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", pid);
    AUTO_CLOSE int fd = root ? target_root_open_as_owner(root, path) : target_root_open(NULL, path);
    struct stat status;
    if (fd < 0 && errno != ENOENT)
        module_report(module, "cannot read %s: %s", path,
                      errno == EINVAL ? "it is no file" : strerror(errno));
    if (fd < 0 || fstat(fd, &status))
        return -1;
    if (status.st_uid == 0 || status.st_uid == (root ? root->uid : geteuid()))
        return take_fd(&fd);
    module_report(module, "%s belongs to another user, and is not used", path);
    return -1;
}

void range_names_prepare(struct module *module)
{
    if (module->kind != MODULE_ANONYMOUS || !module->pid || module->names)
        return;
    int fd = open_perf_map(module, module->root, module->inner_pid ?: module->pid);
    if (fd < 0 && module->root && module->inner_pid && module->inner_pid != module->pid) {
        /* Agents for the JVM copy it out of the container, under the PID that we see. */
        struct target_root outside = *module->root;
        outside.fd = -1;
        fd = open_perf_map(module, &outside, module->pid);
    }
    if (fd >= 0)
        names_of(module)->fd = fd;
}

static bool add_perf_line(struct range_names *names, char *line)
{
    uint64_t start, size;
    line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    if (!take_number(&line, &start) || !take_number(&line, &size) || start + size < start)
        return false;
    range_table_add(&names->table, (struct range){start, start + size, {line}});
    return true;
}

/* Reads what has been appended. A last line without its end is read again next time, and then wins. */
static void follow_perf_map(struct module *module, struct range_names *names)
{
    /* Not fstat: a file with holes can claim any size at no cost. */
    off_t size = MAX(lseek(names->fd, 0, SEEK_HOLE), 0);
    if (size == names->size_seen)
        return;
    if (size < names->size_seen)
        forget(names);
    names->size_seen = size;
    if (size > LARGEST_LIST) {
        module_report(module, "its perf map is larger than 1 GiB, and is not read");
        return;
    }
    char *text = *VECTOR_PUSH(&names->texts, xmalloc(size - names->lines_end + 1));
    char *end = text + MAX(pread(names->fd, text, size - names->lines_end, names->lines_end), 0);
    char *unfinished = (char *)memrchr(text, '\n', end - text) ?: text - 1;
    names->lines_end += end - ++unfinished > LONGEST_LINE ? end - text : unfinished - text;
    for (char *at = text; at < end;) {
        char *line = take_line(&at, end);
        if (!add_perf_line(names, line) && line[0] && line < unfinished)
            module_report(module, "its perf map has lines that are not START SIZE NAME; they are left out");
    }
}

void range_names_use_kallsyms(struct module *kernel, int fd, int64_t shift)
{
    range_names_free(kernel->names);
    kernel->names = NEW(struct range_names, .fd = fd, .shift = shift);
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

/* A line is "ADDRESS TYPE NAME [MODULE]". There are no sizes: a function ends where any symbol begins. */
static void read_kallsyms(struct range_names *names)
{
    size_t length;
    char *text = file_read_rest(names->fd, LARGEST_LIST, &length);
    close(take_fd(&names->fd));
    if (!text)
        return;
    VECTOR_PUSH(&names->texts, text);
    VECTOR(struct range) symbols = {0};
    for (char *at = text; at < text + length;) {
        char *line = take_line(&at, text + length);
        uint64_t address;
        if (!take_number(&line, &address) || address == 0 || !line[0] || line[1] != ' ')
            continue;
        line[2 + strcspn(line + 2, " \t")] = '\0';
        bool is_code = strchr("tTwW", line[0]) && line[2] && strcmp(line + 2, "_etext");
        VECTOR_PUSH(&symbols, (struct range){address + names->shift, .name = is_code ? line + 2 : NULL});
    }
    VECTOR_SORT(&symbols, compare_starts);
    names->table.compare = range_compare_symbols;
    uint64_t next = UINT64_MAX;
    for (size_t i = symbols.count; i-- > 0;) {
        struct range symbol = symbols.items[i];
        symbol.end = symbol.start + MIN(next - symbol.start, LARGEST_KERNEL_FUNCTION);
        if (symbol.name)
            range_table_add(&names->table, symbol);
        if (i > 0 && symbols.items[i - 1].start != symbol.start)
            next = symbol.start;
    }
    VECTOR_FREE(&symbols);
}

static void load_kernel(struct module *kernel)
{
    if (!kernel->names)
        range_names_use_kallsyms(kernel, open("/proc/kallsyms", O_RDONLY | O_CLOEXEC), 0);
    if (kernel->names->fd < 0)
        return;
    read_kallsyms(kernel->names);
    if (kernel->names->table.ranges.count == 0)
        module_report(kernel, "kallsyms shows no addresses. Run with sudo, or lower kernel.kptr_restrict.");
}

const char *range_names_find(struct module *module, uint64_t address, uint64_t *start)
{
    range_names_prepare(module);
    if (module->kind == MODULE_KERNEL)
        load_kernel(module);
    else if (module->names)
        follow_perf_map(module, module->names);
    const struct range *range = module->names ? range_table_find(&module->names->table, address) : NULL;
    if (!range)
        return NULL;
    *start = range->start;
    return text_intern(range->name);
}
