/* Reads .gopclntab. The layouts are those of Go's src/runtime/symtab.go: pcHeader, moduledata, _func and
 * inlinedCall. */
#include "go_table.h"

#include "hstack/base/search.h"
#include "hstack/base/text.h"
#include "hstack/elf/relocation.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { DEEPEST_INLINING = 256, MOST_CANDIDATES = 16 };

/* The 32-bit fields that follow a function's entry address. */
enum go_field {
    NAME,
    ARGUMENTS,
    DEFER_RETURN,
    SP_TABLE,
    FILE_TABLE,
    LINE_TABLE,
    PCDATA_COUNT,
    UNIT,
    START_LINE
};

/* Words of the runtime's moduledata. `gofunc` moves without a new magic number: it is word 38 in Go 1.18, 40
 * from 1.20, and 43 in 1.27. */
enum {
    MODULE_NAMES = 1,
    MODULE_MIN_PC = 20,
    MODULE_TEXT = 22,
    MODULE_FIRST_GOFUNC = 38,
    MODULE_LAST_GOFUNC = 64
};

struct go_table {
    const struct image *image;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    uint32_t magic;
    unsigned quantum, word_size;
    unsigned entry_size; /* of a function's address, which from Go 1.18 is an offset from `text` */
    uint64_t function_count, module, text;
    uint64_t funcdata;                               /* 0 if it was not found */
    uint64_t names, units, files, values, functions; /* offsets of the parts */
};

struct go_function {
    uint64_t start, end;
    uint64_t fields, flags; /* offsets */
};

static uint64_t read_from(const uint8_t *bytes, size_t size, uint64_t offset, size_t width)
{
    uint64_t number = 0;
    if (offset < size && width <= size - offset)
        memcpy(&number, bytes + offset, width);
    return number;
}

/* 0 beyond the table's end. */
static uint64_t read_at(const struct go_table *table, uint64_t offset, size_t width)
{
    return read_from(table->bytes, table->size, offset, width);
}

static const char *text_at(const struct go_table *table, uint64_t offset)
{
    const char *text = offset < table->size ? (const char *)table->bytes + offset : NULL;
    return text && text[0] && memchr(text, 0, table->size - offset) ? text : NULL;
}

static uint32_t field(const struct go_table *table, const struct go_function *function, enum go_field index)
{
    return read_at(table, function->fields + 4 * index, 4);
}

static uint64_t function_start(const struct go_table *table, uint64_t index)
{
    uint64_t entry = read_at(table, table->functions + 2 * index * table->entry_size, table->entry_size);
    return table->text + entry;
}

static bool read_header(struct go_table *table, uint64_t address)
{
    table->address = address;
    table->bytes = image_bytes(table->image, address, &table->size);
    if (!table->bytes)
        return false;
    table->magic = read_at(table, 0, 4);
    table->quantum = read_at(table, 6, 1);
    size_t word = table->word_size = read_at(table, 7, 1);
    if ((table->magic != MAGIC_1_16 && table->magic != MAGIC_1_18 && table->magic != MAGIC_1_20) ||
        read_at(table, 4, 2) || !table->quantum || (word != 4 && word != 8))
        return false;

    table->entry_size = table->magic == MAGIC_1_16 ? word : 4;
    table->function_count = read_at(table, 8, word);
    uint64_t *parts[] = {&table->names, &table->units, &table->files, &table->values, &table->functions};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        *parts[i] = read_at(table, 8 + (i + (table->magic == MAGIC_1_16 ? 2 : 3)) * word, word);
    return table->names && table->names < table->functions && table->functions < table->size &&
           table->function_count < (table->size - table->functions) / (2 * table->entry_size);
}

/* The runtime's moduledata starts with pointers to the table and to its names. It also has `text`. */
static bool read_bases(struct go_table *table)
{
    const struct image *image = table->image;
    size_t word = table->word_size;
    if (table->magic == MAGIC_1_16) /* in a PIE, lld leaves its addresses to the loader */
        return function_start(table, 0) != 0;
    uint64_t module = 0, address = table->address;
    for (int i = 0; i < MOST_CANDIDATES && (module = relocation_find_pointer(image, address, module)); i++) {
        if (relocation_read_pointer(image, module + MODULE_NAMES * word) != address + table->names)
            continue;
        table->module = module;
        table->text = relocation_read_pointer(image, module + MODULE_TEXT * word);
        return relocation_read_pointer(image, module + MODULE_MIN_PC * word) == function_start(table, 0);
    }
    return false;
}

/* An external linker merges the table into other data, and a copy from memory has no sections. */
static bool search_segment(struct go_table *table, const GElf_Phdr *segment)
{
    size_t size;
    const uint8_t *bytes =
        segment->p_type == PT_LOAD ? image_bytes(table->image, segment->p_vaddr, &size) : NULL;
    unsigned candidates = 0;
    for (size_t at = 1; bytes && at < size && candidates < MOST_CANDIDATES; at++) {
        const uint8_t *found = memmem(bytes + at, size - at, "\xff\xff\xff\0\0", 5);
        if (!found)
            break;
        at = found - bytes;
        if (!read_header(table, segment->p_vaddr + at - 1))
            continue;
        if (read_bases(table))
            return true;
        candidates++;
    }
    return false;
}

static bool may_be_go(const struct image *image)
{
    GElf_Shdr header;
    return elf_find_section(image->elf, ".go.buildinfo", &header) || !elf_nextscn(image->elf, NULL);
}

static struct go_function function_at(const struct go_table *table, uint64_t index)
{
    size_t size = table->entry_size;
    uint64_t fields =
        table->functions + read_at(table, table->functions + (2 * index + 1) * size, size) + size;
    return (struct go_function){function_start(table, index), function_start(table, index + 1), fields,
                                fields + 4 * (START_LINE + (table->magic == MAGIC_1_20))};
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t next = SEARCH_FIRST(table->function_count + 1, i, function_start(table, i) > address);
    if (next == 0 || next > table->function_count)
        return false;
    *function = function_at(table, next - 1);
    return true;
}

static uint32_t read_varint(const struct go_table *table, uint64_t *offset)
{
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = read_at(table, (*offset)++, 1);
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

/* The value at `address` in a pc-value table, or -1. Each entry is a value delta and then a pc delta. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint32_t values,
                        uint64_t address)
{
    uint64_t offset = table->values + values, end = function->start;
    uint32_t value = UINT32_MAX;
    for (bool first = true; values; first = false) {
        uint32_t change = read_varint(table, &offset);
        if (change == 0 && !first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)read_varint(table, &offset) * table->quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

static const char *name_of(const struct go_table *table, const struct go_function *function)
{
    return text_at(table, table->names + field(table, function, NAME));
}

/* C code may lie between Go's functions. The table has no lines for that. */
static bool find_go_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
    return find_function(table, address, function) && name_of(table, function) &&
           value_at(table, function, field(table, function, LINE_TABLE), address) >= 0;
}

bool go_table_find_function(const struct go_table *table, uint64_t address, struct symbol *symbol)
{
    struct go_function function;
    if (!find_go_function(table, address, &function))
        return false;
    *symbol = (struct symbol){name_of(table, &function), function.start, function.end - function.start};
    return true;
}

/* Some of these switch to the scheduler's stack and never return. Go 1.16 flags none of them. */
static bool is_outermost_function(const char *name)
{
    static const char *const names[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall",
                                        "runtime.morestack"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool writes_sp(const struct go_table *table, const struct go_function *function)
{
    /* Go 1.16 has no flags. */
    return read_at(table, function->flags + 1, 1) & FLAG_WRITES_SP ||
           (table->magic == MAGIC_1_16 &&
            text_lists("runtime.systemstack runtime.asmcgocall runtime.cgocallback runtime.nanotime1 "
                       "runtime.walltime1 runtime.sigfwd",
                       name_of(table, function)));
}

bool go_table_find_switch(const struct go_table *table, uint64_t address, uint64_t *sp_distance)
{
    struct go_function function;
    if (!find_go_function(table, address, &function) || is_outermost_function(name_of(table, &function)))
        return false;
    int32_t distance = value_at(table, &function, field(table, &function, SP_TABLE), address);
    *sp_distance = distance;
    return distance >= 0 && writes_sp(table, &function);
}

bool go_table_find_frame(const struct go_table *table, uint64_t address, uint64_t *sp_distance,
                         bool *outermost)
{
    struct go_function function;
    if (!find_go_function(table, address, &function))
        return false;
    const char *name = name_of(table, &function);
    int32_t distance = value_at(table, &function, field(table, &function, SP_TABLE), address);
    unsigned flags = read_at(table, function.flags + 1, 1);
    *sp_distance = distance;
    /* Go's own traces stop at a signal's handler, but the kernel's signal frame can be unwound. */
    *outermost = is_outermost_function(name) || (flags & FLAG_TOP_FRAME && strcmp(name, "runtime.sigtramp"));
    return *outermost || (distance >= 0 && !writes_sp(table, &function));
}

/* The address of the function's table of inlined calls, or 0. */
static uint64_t inline_tree(const struct go_table *table, const struct go_function *function)
{
    if (read_at(table, function->flags + 3, 1) <= FUNCDATA_INLINE_TREE)
        return 0;
    uint64_t funcdata = function->flags + 4 + UINT64_C(4) * field(table, function, PCDATA_COUNT);
    if (table->magic == MAGIC_1_16)
        return relocation_read_pointer(table->image, table->address + roundup(funcdata, table->word_size) +
                                                         FUNCDATA_INLINE_TREE * table->word_size);
    uint32_t offset = read_at(table, funcdata + 4 * FUNCDATA_INLINE_TREE, 4);
    return offset == UINT32_MAX ? 0 : table->funcdata + offset;
}

struct inlined_call {
    uint32_t name, parent_offset, start_line;
};

static bool read_inlined_call(const struct go_table *table, uint64_t tree, uint64_t index,
                              struct inlined_call *call)
{
    bool is_short = table->magic == MAGIC_1_20;
    size_t size;
    const uint8_t *bytes =
        tree ? image_bytes(table->image, tree + index * (is_short ? 16 : 20), &size) : NULL;
    if (bytes)
        *call = (struct inlined_call){read_from(bytes, size, is_short ? 4 : 12, 4),
                                      read_from(bytes, size, is_short ? 8 : 16, 4),
                                      is_short ? read_from(bytes, size, 12, 4) : 0};
    return bytes;
}

/* The entry of the function's table of inlined calls that the address lies in; or -1. */
static int64_t inline_index(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    if (field(table, function, PCDATA_COUNT) <= PCDATA_INLINE_INDEX)
        return -1;
    return value_at(table, function, read_at(table, function->flags + 4 + 4 * PCDATA_INLINE_INDEX, 4),
                    address);
}

/* If the address is in inlined code: names that, and moves the address to where it was called. */
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
                               uint64_t *address, struct location *location)
{
    int64_t index = inline_index(table, function, *address);
    struct inlined_call call;
    if (index < 0 || !read_inlined_call(table, inline_tree(table, function), index, &call))
        return false;
    location->function = text_at(table, table->names + call.name);
    location->function_line = call.start_line;
    *address = function->start + call.parent_offset;
    return true;
}

/* With the right `funcdata`, a function's first inlined call has a whole name, and is made by its own code.
 */
static bool has_sound_inline_trees(const struct go_table *table)
{
    enum { ENOUGH_FUNCTIONS = 16 };
    unsigned checked = 0;
    bool has_tree = false;
    for (uint64_t i = 0; i < table->function_count && checked < ENOUGH_FUNCTIONS; i++) {
        struct go_function function = function_at(table, i);
        struct inlined_call call;
        uint64_t tree = inline_tree(table, &function);
        if (!tree)
            continue;
        has_tree = true;
        if (!read_inlined_call(table, tree, 0, &call) || call.name >= table->units - table->names ||
            (call.name && read_at(table, table->names + call.name - 1, 1)) ||
            call.parent_offset >= function.end - function.start ||
            inline_index(table, &function, function.start + call.parent_offset) >= 0)
            return false;
        /* The first name has offset 0, but so has any memory that is all zeros. */
        checked += call.name != 0;
    }
    return checked || !has_tree;
}

static bool find_funcdata(struct go_table *table)
{
    for (uint64_t word = MODULE_FIRST_GOFUNC; word <= MODULE_LAST_GOFUNC; word++) {
        table->funcdata = relocation_read_pointer(table->image, table->module + word * table->word_size);
        if (table->funcdata && has_sound_inline_trees(table))
            return true;
    }
    table->funcdata = 0;
    return false;
}

struct go_table *go_table_open(const struct image *image)
{
    struct go_table table = {.image = image};
    GElf_Shdr header;
    bool has_section = elf_find_section(image->elf, ".gopclntab", &header) ||
                       elf_find_section(image->elf, ".data.rel.ro.gopclntab", &header);
    bool found = has_section && read_header(&table, header.sh_addr) && read_bases(&table);
    if (!has_section && may_be_go(image))
        VECTOR_FOR_EACH (segment, &image->segments)
            found = found || search_segment(&table, segment);
    bool is_go = has_section || elf_find_section(image->elf, ".go.buildinfo", &header);
    if (!found && is_go && header.sh_type != SHT_NOBITS)
        module_report(image->module,
                      "its Go version has a table of functions that hstack does not know (it knows "
                      "1.16 to 1.27), so names and stacks need its symbols and DWARF");
    if (found && table.magic != MAGIC_1_16 && !find_funcdata(&table))
        module_report(image->module,
                      "its Go version has a table of inlined calls that hstack does not know (it knows "
                      "1.16 to 1.27), so these and their lines need its DWARF");
    return found ? xmemdup(&table, sizeof table, sizeof table) : NULL;
}

static struct location line_at(const struct go_table *table, const struct go_function *function,
                               uint64_t address)
{
    int64_t file = value_at(table, function, field(table, function, FILE_TABLE), address);
    int32_t line = value_at(table, function, field(table, function, LINE_TABLE), address);
    uint64_t name = read_at(table, table->units + 4 * (field(table, function, UNIT) + file), 4);
    const char *path = file < 0 || line <= 0 ? NULL : text_intern(text_at(table, table->files + name));
    return (struct location){.file = path, .path = path, .line = path ? line : 0};
}

bool go_table_locate(const struct go_table *table, uint64_t address, location_list *locations)
{
    struct go_function function;
    if (!find_go_function(table, address, &function))
        return false;
    if (table->magic != MAGIC_1_16 && !table->funcdata && inline_index(table, &function, address) >= 0)
        return false;
    for (unsigned depth = 0;; depth++) {
        struct location *location = VECTOR_PUSH(locations, line_at(table, &function, address));
        if (depth == DEEPEST_INLINING || !leave_inlined_call(table, &function, &address, location)) {
            location->function = name_of(table, &function);
            location->function_line = table->magic == MAGIC_1_20 ? field(table, &function, START_LINE) : 0;
            return true;
        }
    }
}
