/* A unit's line table, read as gdb reads it. */
#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "units.h"

#include <dwarf.h>

struct table {
    Dwarf_Lines *rows;
    size_t count;
};

struct row {
    uint64_t address;
    const char *file;
    int line;
    bool is_statement, ends_sequence, ends_prologue;
};

/* The rows of a function that the linker dropped start at address 0, and libdw would sort those of a long one
 * in among real code. In our private copy, each DW_LNE_set_address to 0 is moved out of the way. */
static void banish_dropped_rows(struct unit *unit, uint64_t offset)
{
    const Elf_Data *data = unit->file->sections[SECTION_LINE].data;
    uint8_t address_size = 0;
    uint64_t length;
    size_t width;
    dwarf_diecu(&unit->root, &(Dwarf_Die){0}, &address_size, NULL);
    if (!data || address_size > 8 || !dwarf_read_length(data->d_buf, data->d_size, &offset, &length, &width))
        return;
    const uint8_t operation[3 + 8] = {0, 1 + address_size, DW_LNE_set_address};
    uint8_t *at = (uint8_t *)data->d_buf + offset, *end = at + MIN(length, data->d_size - offset);
    while ((at = memmem(at, end - at, operation, 3 + address_size))) {
        at += 3 + address_size;
        at[-1] = 0xfe;
    }
}

static bool open_table(struct unit *unit, struct table *table)
{
    uint64_t offset = die_number(&unit->root, DW_AT_stmt_list);
    if (!unit->has_lines && dwarf_file_fill_through(unit->file, SECTION_LINE, offset)) {
        banish_dropped_rows(unit, offset);
        unit->has_lines = true;
    }
    return unit->has_lines && dwarf_getsrclines(&unit->root, &table->rows, &table->count) == 0;
}

static struct row row_at(const struct table *table, size_t index)
{
    Dwarf_Line *line = dwarf_onesrcline(table->rows, index);
    struct row row = {.file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineaddr(line, &row.address);
    dwarf_lineno(line, &row.line);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineendsequence(line, &row.ends_sequence);
    dwarf_lineprologueend(line, &row.ends_prologue);
    return row;
}

static size_t rows_up_to(const struct table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr start = 0;
        dwarf_lineaddr(dwarf_onesrcline(table->rows, middle), &start);
        if (start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What follows the folder in the path, or NULL. */
static const char *below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* libdw has joined the name to its folder, which is the folder of the build unless it is relative to that. */
static void set_file(struct unit *unit, const char *name, uint64_t line, struct location *location)
{
    if (!name || line == 0 || line > INT32_MAX)
        return;
    const char *build = die_text(&unit->root, DW_AT_comp_dir) ?: "", *source = dwarf_diename(&unit->tree);
    const char *relative = build[0] ? below(build, name) : NULL;
    bool is_joined = relative || name[0] == '/' || !build[0];
    AUTO_FREE char *path = is_joined ? xstrdup(name) : text_format("%s/%s", build, name);
    bool was_given_relative = relative && build[0] == '/' && !(source && source[0] == '/');
    location->file = text_intern(was_given_relative ? relative : name);
    location->path = text_intern(path);
    location->line = line;
}

/* Of the rows at the nearest address, the last statement, or else the last one. Line 0 counts for nothing. */
void unit_find_line(struct unit *unit, uint64_t address, struct location *location)
{
    struct table table;
    if (!open_table(unit, &table))
        return;
    struct row best = {0};
    for (size_t i = rows_up_to(&table, address); i-- > 0 && !best.is_statement;) {
        struct row row = row_at(&table, i);
        if (row.ends_sequence || (best.line && row.address != best.address))
            break;
        if (row.line && (!best.line || row.is_statement))
            best = row;
    }
    set_file(unit, best.file, best.line, location);
}

void unit_find_call_line(struct unit *unit, Dwarf_Die *inlined_call, struct location *location)
{
    struct table table;
    Dwarf_Files *files;
    if (open_table(unit, &table) && dwarf_getsrcfiles(&unit->root, &files, NULL) == 0)
        set_file(unit, dwarf_filesrc(files, die_number(inlined_call, DW_AT_call_file), NULL, NULL),
                 die_number(inlined_call, DW_AT_call_line), location);
}

/* clang marks the place. gcc starts a second statement there, in optimized code at the entry itself. */
uint64_t unit_find_prologue_end(struct unit *unit, uint64_t entry, uint64_t end)
{
    struct table table;
    if (!open_table(unit, &table))
        return 0;
    uint64_t second_statement = 0;
    unsigned statements = 0;
    for (size_t i = rows_up_to(&table, entry - 1); i < table.count; i++) {
        struct row row = row_at(&table, i);
        if (row.address >= end)
            break;
        if (row.ends_prologue)
            return row.address;
        if (!row.ends_sequence && row.is_statement && ++statements == 2)
            second_statement = row.address;
    }
    return second_statement;
}
