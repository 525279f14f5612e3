/* Reads offsets and widths from libjvm's VMStructs tables, and the values of its flags. */
#include "layout.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

enum { MOST_ROWS = 8192, LARGEST_ROW = 128, LONGEST_NAME = 96 };

struct wanted_name {
    const char *names;
    size_t place; /* in struct vm_layout */
};

#define WANTED(name, names) {names, offsetof(struct vm_layout, name)},
#define WANTED_SIZE(name, names) WANTED(size_of.name, names)
static const struct wanted_name wanted_fields[] = {VM_FIELDS(WANTED)};
static const struct wanted_name wanted_sizes[] = {VM_TYPES(WANTED_SIZE)};
static const struct wanted_name wanted_flags[] = {VM_FLAGS(WANTED)};

uint64_t vm_number(struct address_space *space, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return size && address_space_read(space, address, &number, size) ? number : 0;
}

static uint64_t extend_sign(uint64_t number, struct vm_field field)
{
    uint64_t sign = field.is_signed && field.size ? UINT64_C(1) << (8 * field.size - 1) : 0;
    return (number ^ sign) - sign;
}

uint64_t vm_read(struct address_space *space, uint64_t object, struct vm_field field)
{
    return extend_sign(vm_number(space, object + field.offset, field.size), field);
}

uint64_t vm_field_in(const void *copy, size_t size, struct vm_field field)
{
    uint64_t number = 0;
    if (field.offset <= size && field.size <= size - field.offset)
        memcpy(&number, (const char *)copy + field.offset, field.size);
    return extend_sign(number, field);
}

char *vm_text(struct address_space *space, uint64_t address, char *text, size_t size)
{
    text[address ? space->operations->read(space, address, text, size - 1) : 0] = '\0';
    return text;
}

static void *find_place(struct vm_layout *layout, const struct wanted_name *wanted, size_t count,
                        const char *name)
{
    for (size_t i = 0; i < count && *name; i++)
        if (strstr(wanted[i].names, name) && text_lists(wanted[i].names + (*wanted[i].names == '?'), name))
            return (char *)layout + wanted[i].place;
    return NULL;
}

/* One of the exported tables. Further exported variables give its stride and its columns. */
struct vm_table {
    struct address_space *space;
    struct vm_symbols *symbols;
    const char *name; /* "Struct" for gHotSpotVMStructs */
    uint8_t *rows;
    size_t stride, count;
};

static uint64_t table_variable(const struct vm_table *table, const char *suffix)
{
    AUTO_FREE char *name = text_format("gHotSpotVM%s%s", table->name, suffix);
    return vm_number(table->space, table->symbols->find(table->symbols, name), sizeof(uint64_t));
}

static struct vm_field table_column(const struct vm_table *table, const char *suffix, uint8_t size)
{
    return (struct vm_field){table_variable(table, suffix), size};
}

static uint64_t table_cell(const struct vm_table *table, size_t row, struct vm_field column)
{
    return vm_field_in(table->rows + row * table->stride, table->stride, column);
}

static void table_load(struct vm_table *table)
{
    uint64_t stride = table_variable(table, "EntryArrayStride"), start = table_variable(table, "s");
    struct vm_field name = table_column(table, "EntryTypeNameOffset", 8);
    if (!stride || stride > LARGEST_ROW)
        return;
    table->stride = stride;
    table->rows = xmalloc(MOST_ROWS * stride);
    size_t most =
        table->space->operations->read(table->space, start, table->rows, MOST_ROWS * stride) / stride;
    while (table->count < most && table_cell(table, table->count, name))
        table->count++;
}

static void table_free(struct vm_table *table)
{
    free(table->rows);
}

struct vm_type {
    char name[LONGEST_NAME];
    uint64_t size;
};

typedef VECTOR(struct vm_type) vm_type_list;

static vm_type_list read_types(struct address_space *space, struct vm_symbols *symbols,
                               struct vm_layout *layout)
{
    CLEANUP(table_free) struct vm_table table = {space, symbols, "Type"};
    table_load(&table);
    struct vm_field name = table_column(&table, "EntryTypeNameOffset", 8);
    struct vm_field size = table_column(&table, "EntrySizeOffset", 8);
    vm_type_list types = {0};
    for (size_t row = 0; row < table.count; row++) {
        struct vm_type *type = VECTOR_PUSH(&types, (struct vm_type){.size = table_cell(&table, row, size)});
        vm_text(space, table_cell(&table, row, name), type->name, sizeof type->name);
        uint32_t *place = find_place(layout, wanted_sizes, ARRAY_SIZE(wanted_sizes), type->name);
        if (place && type->size <= LARGEST_VM_TYPE)
            *place = (uint32_t)type->size;
    }
    return types;
}

/* A pointer, a struct and a field without a type all count as one word. */
static struct vm_field field_of_type(const vm_type_list *types, const char *name, uint64_t offset)
{
    static const char *const qualifiers[] = {"const ", "volatile "};
    for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
        name += text_starts_with(name, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    VECTOR_FOR_EACH (type, types)
        if (type->size && type->size < sizeof(uint64_t) && strcmp(type->name, name) == 0)
            return (struct vm_field){offset, (uint8_t)type->size, text_starts_with(name, "int")};
    return (struct vm_field){offset, sizeof(uint64_t)};
}

static void read_fields(struct address_space *space, struct vm_symbols *symbols, const vm_type_list *types,
                        struct vm_layout *layout)
{
    CLEANUP(table_free) struct vm_table table = {space, symbols, "Struct"};
    table_load(&table);
    struct vm_field owner = table_column(&table, "EntryTypeNameOffset", 8),
                    member = table_column(&table, "EntryFieldNameOffset", 8),
                    type = table_column(&table, "EntryTypeStringOffset", 8),
                    is_static = table_column(&table, "EntryIsStaticOffset", 4),
                    offset = table_column(&table, "EntryOffsetOffset", 8),
                    address = table_column(&table, "EntryAddressOffset", 8);
    char owner_name[LONGEST_NAME], text[LONGEST_NAME];
    for (size_t row = 0; row < table.count; row++) {
        if (row == 0 || table_cell(&table, row, owner) != table_cell(&table, row - 1, owner))
            vm_text(space, table_cell(&table, row, owner), owner_name, sizeof owner_name);
        AUTO_FREE char *name = text_format(
            "%s::%s", owner_name, vm_text(space, table_cell(&table, row, member), text, sizeof text));
        struct vm_field *place = find_place(layout, wanted_fields, ARRAY_SIZE(wanted_fields), name);
        if (place)
            *place =
                field_of_type(types, vm_text(space, table_cell(&table, row, type), text, sizeof text),
                              table_cell(&table, row, table_cell(&table, row, is_static) ? address : offset));
    }
}

static void read_flags(struct address_space *space, struct vm_layout *layout)
{
    size_t count = MIN(vm_read(space, 0, layout->flag_count), MOST_ROWS), size = layout->size_of.flag;
    AUTO_FREE uint8_t *flags = xmalloc(count * size);
    if (!address_space_read(space, vm_read(space, 0, layout->flags), flags, count * size))
        return;
    for (const uint8_t *flag = flags; flag < flags + count * size; flag += size) {
        char name[LONGEST_NAME];
        vm_text(space, vm_field_in(flag, size, layout->flag_name), name, sizeof name);
        bool *place = find_place(layout, wanted_flags, ARRAY_SIZE(wanted_flags), name);
        if (place)
            *place = vm_number(space, vm_field_in(flag, size, layout->flag_address), 1);
    }
}

static bool is_whole(const struct vm_layout *layout)
{
    for (size_t i = 0; i < ARRAY_SIZE(wanted_fields); i++) {
        const struct vm_field *field = (const void *)((const char *)layout + wanted_fields[i].place);
        if (!field->size && *wanted_fields[i].names != '?')
            return false;
    }
    for (size_t i = 0; i < ARRAY_SIZE(wanted_sizes); i++)
        if (!*(const uint32_t *)((const char *)layout + wanted_sizes[i].place))
            return false;
    return true;
}

/* A JVM whose tables have a version but no interpreter is not starting: it is unknown. */
static bool has_started(struct address_space *space, const struct vm_layout *layout)
{
    return layout->interpreter.size ? vm_read(space, 0, layout->interpreter)
                                    : vm_read(space, 0, layout->major_version);
}

enum vm_status vm_layout_read(struct address_space *space, struct vm_symbols *symbols,
                              struct vm_layout *layout)
{
    if (layout->interpreter.size && !has_started(space, layout))
        return VM_STARTING;
    *layout = (struct vm_layout){0};
    vm_type_list types = read_types(space, symbols, layout);
    read_fields(space, symbols, &types, layout);
    VECTOR_FREE(&types);
    if (!has_started(space, layout))
        return VM_STARTING;

    /* Up to Java 8, HotSpot had numbers of its own: 25 was that of Java 8. */
    enum { OLD_NUMBERING = 25 - 8 };
    unsigned major = (unsigned)vm_read(space, 0, layout->major_version);
    layout->version = layout->security_version.size || major > 25 ? major : major - MIN(major, OLD_NUMBERING);
    if (layout->version < OLDEST_JAVA || layout->version > NEWEST_JAVA || !is_whole(layout))
        return VM_UNKNOWN;
    read_flags(space, layout);
    layout->references.base = vm_read(space, 0, layout->oop_base);
    layout->references.shift = vm_read(space, 0, layout->oop_shift) % 32;
    layout->classes.base = vm_read(space, 0, layout->class_base);
    layout->classes.shift = vm_read(space, 0, layout->class_shift) % 32;
    return VM_READY;
}
