/* Finds functions and variables by address, and functions by name. */
#include "hstack/elf/symtab.h"

#include "hstack/base/search.h"
#include "hstack/base/text.h"
#include "hstack/elf/range_table.h"

enum { MOST_LISTS = 2, SCANS_BEFORE_SORTING = 32 };

/* The higher rank wins. An IFUNC symbol covers its resolver, whose own symbol is the better name. */
enum symbol_rank { RANK_LABEL, RANK_SIZELESS, RANK_IFUNC, RANK_FUNCTION };

struct symtab {
    struct symbol_list lists[MOST_LISTS];
    struct range_table functions, variables;
    struct range_table sizeless; /* few lookups need it, so its ends are cut back only then */
    bool has_functions, has_variables, has_sizeless_ends;

    /* These list `functions` and `sizeless` together. */
    VECTOR(char) initials; /* they spare a scan most reads of a name */
    VECTOR(const struct range *) by_name;
    unsigned name_scans;
};

static bool is_defined(const GElf_Sym *entry)
{
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_shndx != SHN_COMMON;
}

/* Assembly often gives no size. Such a symbol extends to the next one, if the list has the local symbols. */
static void collect_sizeless(const struct symbol_list *list, const GElf_Sym *entry, const char *name,
                             struct range_table *sizeless)
{
    GElf_Shdr section;
    bool is_label = GELF_ST_TYPE(entry->st_info) == STT_NOTYPE;
    if (name[0] == '$' || name[0] == '.' || !gelf_getshdr(elf_getscn(list->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return;
    uint64_t end = list->is_complete ? section.sh_addr + section.sh_size : entry->st_value + 1;
    range_table_add(sizeless,
                    (struct range){entry->st_value, end, {name}, is_label ? RANK_LABEL : RANK_SIZELESS});
}

/* Takes the last range that starts below `address`, and ends it at `address` at the latest. */
static void end_at(range_list *sorted, uint64_t address)
{
    size_t below = SEARCH_FIRST(sorted->count, i, sorted->items[i].start >= address);
    if (below)
        sorted->items[below - 1].end = MIN(sorted->items[below - 1].end, address);
}

static struct range_table *sizeless_of(struct symtab *table)
{
    range_list *sizeless = &table->sizeless.ranges;
    if (table->has_sizeless_ends)
        return &table->sizeless;
    table->has_sizeless_ends = true;
    VECTOR_FOR_EACH (function, &table->functions.ranges) {
        end_at(sizeless, function->start);
        end_at(sizeless, function->end);
    }
    for (size_t i = sizeless->count; i-- > 1;) {
        struct range *range = &sizeless->items[i - 1];
        range->end = MIN(range->end, range[1].start == range->start ? range[1].end : range[1].start);
    }
    return &table->sizeless;
}

static void add_functions(struct symtab *table)
{
    for (const struct symbol_list *list = table->lists; list < table->lists + MOST_LISTS; list++)
        for (size_t i = 0; i < list->count; i++) {
            GElf_Sym entry;
            const char *name = symbol_list_get(list, i, &entry);
            if (!name || !is_defined(&entry))
                continue;
            int type = GELF_ST_TYPE(entry.st_info);
            if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
                continue;
            enum symbol_rank rank = type == STT_GNU_IFUNC ? RANK_IFUNC : RANK_FUNCTION;
            if (entry.st_size == 0)
                collect_sizeless(list, &entry, name, &table->sizeless);
            else
                range_table_add(&table->functions, (struct range){entry.st_value,
                                                                  entry.st_value + entry.st_size,
                                                                  {name},
                                                                  rank,
                                                                  GELF_ST_BIND(entry.st_info) == STB_WEAK});
        }
    VECTOR_SORT(&table->sizeless.ranges, range_compare_starts);
    table->has_functions = true;
}

static struct range_table *functions_of(struct symtab *table)
{
    if (!table->has_functions)
        add_functions(table);
    return &table->functions;
}

static void add_variables(struct symtab *table)
{
    for (const struct symbol_list *list = table->lists; list < table->lists + MOST_LISTS; list++)
        for (size_t i = 0; i < list->count; i++) {
            GElf_Sym entry;
            const char *name = symbol_list_get(list, i, &entry);
            if (name && is_defined(&entry) && GELF_ST_TYPE(entry.st_info) == STT_OBJECT)
                range_table_add(&table->variables,
                                (struct range){entry.st_value, entry.st_value + entry.st_size, {name}});
        }
    table->has_variables = true;
}

struct symtab *symtab_new(const struct symbol_list *lists, size_t count)
{
    struct symtab *table =
        NEW(struct symtab, .functions.compare = range_compare_symbols,
            .variables.compare = range_compare_symbols, .sizeless.compare = range_compare_symbols);
    memcpy(table->lists, lists, MIN(count, MOST_LISTS) * sizeof *lists);
    return table;
}

void symtab_free(struct symtab *table)
{
    if (!table)
        return;
    range_table_clear(&table->functions);
    range_table_clear(&table->variables);
    range_table_clear(&table->sizeless);
    VECTOR_FREE(&table->by_name);
    VECTOR_FREE(&table->initials);
    free(table);
}

static bool symbol_from_range(const struct range *range, struct symbol *symbol)
{
    if (!range || !range->name[0])
        return false;
    const char *version = strchr(range->name + 1, '@');
    const char *name = version ? text_intern_length(range->name, version - range->name) : range->name;
    *symbol = (struct symbol){name, range->start, range->end - range->start};
    return true;
}

bool symtab_find_function(struct symtab *table, uint64_t address, struct symbol *symbol)
{
    const struct range *range =
        range_table_find(functions_of(table), address) ?: range_table_find(sizeless_of(table), address);
    if (!symbol_from_range(range, symbol))
        return false;
    symbol->size_is_inferred = range->rank <= RANK_SIZELESS;
    return true;
}

bool symtab_find_variable(struct symtab *table, uint64_t address, struct symbol *symbol)
{
    if (!table->has_variables)
        add_variables(table);
    return symbol_from_range(range_table_find(&table->variables, address), symbol);
}

const char *symtab_ifunc_name(struct symtab *table, uint64_t resolver)
{
    const struct range *best = NULL;
    VECTOR_FOR_EACH (range, &functions_of(table)->ranges)
        if (range->start == resolver && range->rank == RANK_IFUNC &&
            (!best || range_compare_symbols(range, best) > 0))
            best = range;
    return best ? best->name : NULL;
}

/* `name@@VERSION` equals `name`: it is the version that a new program binds to. */
static int compare_names(const char *a, const char *b)
{
    while (*a && *a == *b && *a != '@')
        a++, b++;
    return (text_starts_with(a, "@@") ? 0 : (uint8_t)*a) - (text_starts_with(b, "@@") ? 0 : (uint8_t)*b);
}

static int compare_by_name(const void *a, const void *b)
{
    return compare_names((*(const struct range *const *)a)->name, (*(const struct range *const *)b)->name);
}

static const struct range *function_at(const struct symtab *table, size_t index)
{
    const range_list *sized = &table->functions.ranges;
    return index < sized->count ? &sized->items[index] : &table->sizeless.ranges.items[index - sized->count];
}

static void note_match(const struct range *range, enum name_search *result, uint64_t *address)
{
    bool is_other = *result != NAME_ABSENT && range->start != *address;
    *result =
        *result == NAME_UNCERTAIN || is_other || range->rank == RANK_IFUNC ? NAME_UNCERTAIN : NAME_FOUND;
    *address = range->start;
}

static enum name_search scan_names(struct symtab *table, size_t count, const char *name, uint64_t *address)
{
    while (table->initials.count < count) {
        char initial = function_at(table, table->initials.count)->name[0];
        VECTOR_PUSH(&table->initials, initial);
    }
    enum name_search result = NAME_ABSENT;
    for (size_t i = 0; i < count; i++)
        if (table->initials.items[i] == name[0] && compare_names(function_at(table, i)->name, name) == 0)
            note_match(function_at(table, i), &result, address);
    return result;
}

static enum name_search search_names(struct symtab *table, size_t count, const char *name, uint64_t *address)
{
    if (table->by_name.count < count) {
        for (size_t i = 0; i < count; i++)
            VECTOR_PUSH(&table->by_name, function_at(table, i));
        VECTOR_SORT(&table->by_name, compare_by_name);
    }
    const struct range **sorted = table->by_name.items;
    enum name_search result = NAME_ABSENT;
    for (size_t at = SEARCH_FIRST(count, i, compare_names(sorted[i]->name, name) >= 0);
         at < count && compare_names(sorted[at]->name, name) == 0; at++)
        note_match(sorted[at], &result, address);
    return result;
}

enum name_search symtab_function_address(struct symtab *table, const char *name, uint64_t *address)
{
    size_t count = functions_of(table)->ranges.count;
    count += table->sizeless.ranges.count;
    return ++table->name_scans < SCANS_BEFORE_SORTING ? scan_names(table, count, name, address)
                                                      : search_names(table, count, name, address);
}
