/* Reads the JIT_CODE_LOAD and JIT_CODE_MOVE records of a jitdump file, which grows while it is read. */
#include "jitdump.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/cursor.h"

#include <stddef.h>

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, FLAG_ARCH_TIMESTAMP = 1 };
enum { CODE_LOAD, CODE_MOVE };
enum { RECORD_HEADER_SIZE = 16, USUAL_RECORD = 512, LONGEST_NAME = 1 << 16 };

struct dumped_function {
    off_t code_offset;
    char name[];
};

struct jitdump {
    struct module *module;
    int fd;
    off_t next;         /* the offset of the next record; 0 until the header has been read */
    uint64_t next_time; /* of that record, if it is known to be still to come */
    bool has_clock, is_damaged;
    struct range_table table;
    VECTOR(struct dumped_function *) functions; /* the table's names point into these */
};

struct jitdump *jitdump_new(struct module *module, int fd)
{
    return NEW(struct jitdump, .module = module, .fd = fd);
}

void jitdump_free(struct jitdump *dump)
{
    if (!dump)
        return;
    VECTOR_FOR_EACH (function, &dump->functions)
        free(*function);
    VECTOR_FREE(&dump->functions);
    range_table_clear(&dump->table);
    close(dump->fd);
    free(dump);
}

static bool report_damage(struct jitdump *dump)
{
    module_report(dump->module, "its jitdump file is damaged at byte %lld, and is read only that far",
                  (long long)dump->next);
    dump->is_damaged = true;
    return false;
}

static struct cursor read_next(const struct jitdump *dump, uint8_t *buffer, size_t size)
{
    ssize_t got = pread(dump->fd, buffer, size, dump->next);
    return (struct cursor){buffer, MAX(got, 0)};
}

static bool read_header(struct jitdump *dump)
{
    uint8_t bytes[HEADER_SIZE];
    if (dump->next || dump->is_damaged)
        return !dump->is_damaged;
    struct cursor in = read_next(dump, bytes, sizeof bytes);
    uint32_t magic = cursor_number(&in, 4);
    cursor_bytes(&in, 4); /* version */
    uint32_t size = cursor_number(&in, 4);
    cursor_bytes(&in, 20); /* machine, padding, pid, time */
    dump->has_clock = !(cursor_number(&in, 8) & FLAG_ARCH_TIMESTAMP);
    if (in.failed)
        return false;
    if (magic != MAGIC || size < HEADER_SIZE)
        return report_damage(dump);
    dump->next = size;
    return true;
}

bool jitdump_has_clock(struct jitdump *dump)
{
    return read_header(dump) && dump->has_clock;
}

/* False if the record is longer than the bytes given, or is malformed. */
static bool add_load(struct jitdump *dump, struct cursor in, uint32_t record_size)
{
    const uint8_t *record = in.at;
    cursor_bytes(&in, RECORD_HEADER_SIZE + 16); /* pid, tid, vma */
    uint64_t start = cursor_number(&in, 8), size = cursor_number(&in, 8);
    cursor_bytes(&in, 8); /* index */
    const char *name = cursor_text(&in);
    if (in.failed || size > record_size - (size_t)(in.at - record) || start + size < start)
        return false;
    struct dumped_function *function = xmalloc(sizeof *function + strlen(name) + 1);
    function->code_offset = dump->next + (off_t)(record_size - size);
    memcpy(function->name, name, strlen(name) + 1);
    VECTOR_PUSH(&dump->functions, function);
    if (name[0])
        range_table_add(&dump->table, (struct range){start, start + size, {function->name}});
    return true;
}

static bool add_move(struct jitdump *dump, struct cursor in)
{
    cursor_bytes(&in, RECORD_HEADER_SIZE + 16); /* pid, tid, vma */
    uint64_t from = cursor_number(&in, 8), to = cursor_number(&in, 8);
    const struct range *moved = range_table_find(&dump->table, from);
    if (!in.failed && moved && moved->start == from)
        range_table_add(&dump->table, (struct range){to, to + (moved->end - from), {moved->name}});
    return !in.failed;
}

static bool add_long_load(struct jitdump *dump, uint32_t record_size)
{
    size_t size = MIN(record_size, USUAL_RECORD + LONGEST_NAME);
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    return add_load(dump, read_next(dump, bytes, size), record_size);
}

static bool read_record(struct jitdump *dump, off_t file_size, uint64_t until)
{
    uint8_t bytes[USUAL_RECORD];
    struct cursor record = read_next(dump, bytes, sizeof bytes), in = record;
    uint32_t kind = cursor_number(&in, 4), size = cursor_number(&in, 4);
    dump->next_time = cursor_number(&in, 8);
    if (in.failed || size > file_size - dump->next || dump->next_time > until)
        return false;
    record.left = MIN(record.left, size);
    if (size < RECORD_HEADER_SIZE || (kind == CODE_MOVE && !add_move(dump, record)) ||
        (kind == CODE_LOAD && !add_load(dump, record, size) && !add_long_load(dump, size)))
        return report_damage(dump);
    dump->next += size;
    return true;
}

bool jitdump_update(struct jitdump *dump, uint64_t time)
{
    if (dump->next_time > time || !read_header(dump))
        return false;
    size_t known = dump->table.ranges.count;
    for (off_t size = lseek(dump->fd, 0, SEEK_END); dump->next < size && read_record(dump, size, time);)
        continue;
    return dump->table.ranges.count > known;
}

struct range_table *jitdump_functions(struct jitdump *dump)
{
    return &dump->table;
}

bool jitdump_read_code(const struct jitdump *dump, const char *name, void *buffer, size_t size)
{
    const struct dumped_function *function = (const void *)(name - offsetof(struct dumped_function, name));
    return pread(dump->fd, buffer, size, function->code_offset) == (ssize_t)size;
}
