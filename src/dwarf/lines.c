/* Picks rows from a unit's line table by gdb's rules. */
#include "lines.h"

#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"
#include "hstack/base/text.h"
#include "libdw_internals.h"

#include <dwarf.h>

struct line_table {
    Dwarf_Lines *rows;
    size_t count;
};

struct line_row {
    uint64_t address;
    const char *file;
    int line;
    bool is_statement, ends_sequence, ends_prologue;
};

static void move_discarded_rows(struct dwarf_unit *unit, uint64_t offset)
{
    const Elf_Data *data = unit->file->sections[SECTION_LINE].data;
    uint8_t address_size = 0;
    uint64_t length;
    size_t width;
    dwarf_diecu(&unit->root, &(Dwarf_Die){0}, &address_size, NULL);
    if (data && dwarf_read_length(data->d_buf, data->d_size, &offset, &length, &width))
        libdw_move_discarded_rows((uint8_t *)data->d_buf + offset, MIN(length, data->d_size - offset),
                                  address_size);
}

static bool open_table(struct dwarf_unit *unit, struct line_table *table)
{
    uint64_t offset = die_number(&unit->root, DW_AT_stmt_list);
    if (!unit->has_lines && dwarf_file_load_through(unit->file, SECTION_LINE, offset)) {
        move_discarded_rows(unit, offset);
        unit->has_lines = true;
    }
    return unit->has_lines && dwarf_getsrclines(&unit->root, &table->rows, &table->count) == 0;
}

static struct line_row row_at(const struct line_table *table, size_t index)
{
    Dwarf_Line *line = dwarf_onesrcline(table->rows, index);
    struct line_row row = {.file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineaddr(line, &row.address);
    dwarf_lineno(line, &row.line);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineendsequence(line, &row.ends_sequence);
    dwarf_lineprologueend(line, &row.ends_prologue);
    return row;
}

static uint64_t row_address(const struct line_table *table, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(table->rows, index), &address);
    return address;
}

static size_t rows_up_to(const struct line_table *table, uint64_t address)
{
    return SEARCH_FIRST(table->count, i, row_address(table, i) > address);
}

/* The path relative to the folder, or NULL if it lies outside. */
static const char *relative_path(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* libdw's `name` includes the file's folder, which is absolute or is relative to DW_AT_comp_dir. */
static void set_file(struct dwarf_unit *unit, const char *name, uint64_t line, struct location *location)
{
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
    struct line_table table;
    if (!open_table(unit, &table))
        return;
    struct line_row best = {0};
    for (size_t i = rows_up_to(&table, address); i-- > 0 && !best.is_statement;) {
        struct line_row row = row_at(&table, i);
        if (row.ends_sequence || (best.line && row.address != best.address))
            break;
        if (row.line && (!best.line || row.is_statement))
            best = row;
    }
    set_file(unit, best.file, best.line, location);
}

void unit_find_call_line(struct dwarf_unit *unit, Dwarf_Die *inlined_call, struct location *location)
{
    struct line_table table;
    Dwarf_Files *files;
    if (open_table(unit, &table) && dwarf_getsrcfiles(&unit->root, &files, NULL) == 0)
        set_file(unit, dwarf_filesrc(files, die_number(inlined_call, DW_AT_call_file), NULL, NULL),
                 die_number(inlined_call, DW_AT_call_line), location);
}

/* clang sets prologue_end. With gcc it is the second statement, which in optimized code is at the entry. */
uint64_t unit_find_prologue_end(struct dwarf_unit *unit, uint64_t entry, uint64_t end)
{
    struct line_table table;
    if (!open_table(unit, &table))
        return 0;
    uint64_t second_statement = 0;
    unsigned statements = 0;
    for (size_t i = rows_up_to(&table, entry - 1); i < table.count; i++) {
        struct line_row row = row_at(&table, i);
        if (row.address >= end)
            break;
        if (row.ends_prologue)
            return row.address;
        if (!row.ends_sequence && row.is_statement && ++statements == 2)
            second_statement = row.address;
    }
    return second_statement;
}
