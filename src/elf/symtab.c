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
    bool has_functions, has_variables;

    VECTOR(const struct range *) by_name;
    unsigned name_scans;
};

static bool is_defined(const GElf_Sym *entry)
{
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_shndx != SHN_COMMON;
}

/* Assembly often gives no size. Such a symbol extends to the next one, if the list has the local symbols. */
static void collect_sizeless(const struct symbol_list *list, const GElf_Sym *entry, const char *name,
                             range_list *sizeless)
{
    GElf_Shdr section;
    bool is_label = GELF_ST_TYPE(entry->st_info) == STT_NOTYPE;
    if (name[0] == '$' || name[0] == '.' || !gelf_getshdr(elf_getscn(list->elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return;
    uint64_t end = list->is_complete ? section.sh_addr + section.sh_size : entry->st_value + 1;
    VECTOR_PUSH(sizeless,
                (struct range){entry->st_value, end, {name}, is_label ? RANK_LABEL : RANK_SIZELESS});
}

/* Takes the last range that starts below `address`, and ends it at `address` at the latest. */
static void end_at(range_list *sorted, uint64_t address)
{
    size_t below = SEARCH_FIRST(sorted->count, i, sorted->items[i].start >= address);
    if (below)
        sorted->items[below - 1].end = MIN(sorted->items[below - 1].end, address);
}

static void add_sizeless(struct symtab *table, range_list *sizeless)
{
    VECTOR_SORT(sizeless, range_compare_starts);
    VECTOR_FOR_EACH (function, &table->functions.ranges) {
        end_at(sizeless, function->start);
        end_at(sizeless, function->end);
    }
    for (size_t i = sizeless->count; i-- > 0;) {
        struct range *range = &sizeless->items[i];
        if (i + 1 < sizeless->count)
            range->end = MIN(range->end, range[1].start == range->start ? range[1].end : range[1].start);
        range_table_add(&table->functions, *range);
    }
}

static void add_functions(struct symtab *table)
{
    range_list sizeless = {0};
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
                collect_sizeless(list, &entry, name, &sizeless);
            else
                range_table_add(&table->functions, (struct range){entry.st_value,
                                                                  entry.st_value + entry.st_size,
                                                                  {name},
                                                                  rank,
                                                                  GELF_ST_BIND(entry.st_info) == STB_WEAK});
        }
    add_sizeless(table, &sizeless);
    VECTOR_FREE(&sizeless);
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
    struct symtab *table = NEW(struct symtab, .functions.compare = range_compare_symbols,
                               .variables.compare = range_compare_symbols);
    memcpy(table->lists, lists, MIN(count, MOST_LISTS) * sizeof *lists);
    return table;
}

void symtab_free(struct symtab *table)
{
    if (!table)
        return;
    range_table_clear(&table->functions);
    range_table_clear(&table->variables);
    VECTOR_FREE(&table->by_name);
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
    const struct range *range = range_table_find(functions_of(table), address);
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

/* The part of `by_name` to scan: all of it at first, and only the matches once it is sorted. */
static void find_candidates(struct symtab *table, const char *name, size_t *low, size_t *high)
{
    if (table->name_scans == 0)
        VECTOR_FOR_EACH (range, &functions_of(table)->ranges)
            VECTOR_PUSH(&table->by_name, range);
    if (++table->name_scans == SCANS_BEFORE_SORTING)
        VECTOR_SORT(&table->by_name, compare_by_name);
    *low = 0;
    *high = table->by_name.count;
    if (table->name_scans < SCANS_BEFORE_SORTING)
        return;
    *low = *high =
        SEARCH_FIRST(table->by_name.count, i, compare_names(table->by_name.items[i]->name, name) >= 0);
    while (*high < table->by_name.count && compare_names(table->by_name.items[*high]->name, name) == 0)
        ++*high;
}

enum name_search symtab_function_address(struct symtab *table, const char *name, uint64_t *address)
{
    size_t low, high;
    find_candidates(table, name, &low, &high);
    enum name_search result = NAME_ABSENT;
    for (size_t i = low; i < high; i++) {
        const struct range *range = table->by_name.items[i];
        if (range->name[0] != name[0] || compare_names(range->name, name))
            continue;
        if (range->rank == RANK_IFUNC || (result == NAME_FOUND && range->start != *address))
            return NAME_UNCERTAIN;
        *address = range->start;
        result = NAME_FOUND;
    }
    return result;
}
