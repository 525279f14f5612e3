/* Picks rows from a unit's line table by gdb's rules. */
#include "lines.h"

#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "libdw_internals.h"
#include "line_program.h"

#include <dwarf.h>

enum { ROWS_IN_A_BLOCK = 32 };

/* Rows whose addresses rise. The first has a line, unless it starts a sequence, so no lookup needs an earlier
 * block. */
struct line_block {
    struct line_cursor first;
    size_t count;
};

/* The rows are not kept: a lookup decodes one block again. */
struct line_table {
    struct line_program program;
    Dwarf_Files *files;
    VECTOR(struct line_block) blocks;
    struct range_table by_address; /* an offset is an index of `blocks` */
};

/* Linkers give the code that they discard an address at or near 0, or -1 or -2. */
static bool is_discarded(const struct dwarf_unit *unit, const struct line_row *row)
{
    return row->base < unit->first_code || (row->base | 1) == UINT32_MAX || (row->base | 1) == UINT64_MAX;
}

static void add_block(const struct dwarf_unit *unit, const struct line_block *block, uint64_t end)
{
    struct line_table *table = unit->lines;
    if (!block->count || is_discarded(unit, &block->first.row))
        return;
    range_table_add(&table->by_address,
                    (struct range){block->first.row.address, end, .offset = table->blocks.count});
    VECTOR_PUSH(&table->blocks, *block);
}

static void index_rows(const struct dwarf_unit *unit, struct line_cursor cursor)
{
    const struct line_row *row = &cursor.row;
    struct line_block block = {0};
    for (uint64_t before = 0; line_program_step(&unit->lines->program, &cursor); before = row->address) {
        bool jumps = row->address < before || is_discarded(unit, row) != is_discarded(unit, &block.first.row);
        if (jumps || row->ends_sequence ||
            (block.count >= ROWS_IN_A_BLOCK && row->line && row->address > before)) {
            add_block(unit, &block, jumps ? before : row->address);
            block.count = 0;
        }
        if (!row->ends_sequence && block.count++ == 0)
            block.first = cursor;
    }
}

static void read_table(struct dwarf_unit *unit)
{
    const Elf_Data *data = unit->file->sections[SECTION_LINE].data;
    uint64_t offset = die_number(&unit->root, DW_AT_stmt_list), length;
    size_t width;
    if (!data || !dwarf_file_load_through(unit->file, SECTION_LINE, offset) ||
        !dwarf_read_length(data->d_buf, data->d_size, &offset, &length, &width) ||
        length > data->d_size - offset)
        return;
    uint8_t *header = (uint8_t *)data->d_buf + offset;
    struct line_cursor start;
    if (!line_program_open((struct cursor){header, length}, width, &unit->lines->program, &start))
        return;
    unit->lines->files = libdw_read_file_table(&unit->root, header - width, width, length - start.in.left);
    index_rows(unit, start);
}

static struct line_table *table_of(struct dwarf_unit *unit)
{
    if (!unit->lines) {
        unit->lines = NEW(struct line_table, 0);
        read_table(unit);
    }
    return unit->lines;
}

void unit_free_lines(struct dwarf_unit *unit)
{
    if (!unit->lines)
        return;
    VECTOR_FREE(&unit->lines->blocks);
    range_table_clear(&unit->lines->by_address);
    free(unit->lines);
}

/* It has no rows if none covers the address. */
static struct line_block find_block(struct dwarf_unit *unit, uint64_t address)
{
    struct line_table *table = table_of(unit);
    const struct range *range = range_table_find(&table->by_address, address);
    return range ? table->blocks.items[range->offset] : (struct line_block){0};
}

/* The path relative to the folder, or NULL if it lies outside. */
static const char *relative_path(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static void set_file(struct dwarf_unit *unit, uint64_t file, uint64_t line, struct location *location)
{
    /* It includes the file's folder, which is absolute or is relative to DW_AT_comp_dir. */
    const char *name = dwarf_filesrc(table_of(unit)->files, file, NULL, NULL);
    if (!name || line == 0 || line > INT32_MAX)
        return;
    const char *build = die_text(&unit->root, DW_AT_comp_dir) ?: "", *source = dwarf_diename(&unit->tree);
    const char *relative = build[0] ? relative_path(build, name) : NULL;
    bool is_joined = relative || name[0] == '/' || !build[0];
    AUTO_FREE char *path = is_joined ? xstrdup(name) : text_format("%s/%s", build, name);
    bool was_given_relative = relative && build[0] == '/' && !(source && source[0] == '/');
    location->file = text_intern(was_given_relative ? relative : name);
    location->path = text_intern(path);
    location->line = line;
}

/* Among the rows at the nearest address, takes the last with is_stmt, or else the last. Skips line 0. */
void unit_find_line(struct dwarf_unit *unit, uint64_t address, struct location *location)
{
    struct line_block block = find_block(unit, address);
    const struct line_row *row = &block.first.row;
    struct line_row best = {0};
    for (; block.count-- && row->address <= address; line_program_step(&unit->lines->program, &block.first))
        if (row->line && (row->is_statement || !best.is_statement || row->address != best.address))
            best = *row;
    set_file(unit, best.file, best.line, location);
}

void unit_find_call_line(struct dwarf_unit *unit, Dwarf_Die *inlined_call, struct location *location)
{
    set_file(unit, die_number(inlined_call, DW_AT_call_file), die_number(inlined_call, DW_AT_call_line),
             location);
}

/* clang sets prologue_end. With gcc it is the second statement, which in optimized code is at the entry. */
uint64_t unit_find_prologue_end(struct dwarf_unit *unit, uint64_t entry, uint64_t end)
{
    struct line_block block = find_block(unit, entry);
    const struct line_row *row = &block.first.row;
    uint64_t second_statement = 0;
    unsigned statements = 0;
    for (bool has_row = block.count; has_row && !row->ends_sequence && row->address < end;
         has_row = line_program_step(&unit->lines->program, &block.first)) {
        if (row->address < entry)
            continue;
        if (row->ends_prologue)
            return row->address;
        if (row->is_statement && ++statements == 2)
            second_statement = row->address;
    }
    return second_statement;
}
