/* Looks up by name the symbols that lead to a runtime's structures. */
#include "hstack/runtime/runtime.h"

#include "hstack/elf/symtab.h"

static bool find_in_list(const struct symbol_list *list, const char *name, struct symbol *symbol)
{
    /* Most files have no such name, which shows much sooner in the strings than in the entries. */
    if (!memmem(list->names, list->names_size, name, strlen(name) + 1))
        return false;
    GElf_Sym entry;
    for (size_t i = 0; i < list->count; i++) {
        const char *found = symbol_list_get(list, i, &entry);
        if (found && entry.st_shndx != SHN_UNDEF && strcmp(found, name) == 0) {
            *symbol = (struct symbol){found, entry.st_value, entry.st_size};
            return true;
        }
    }
    return false;
}

bool runtime_find_symbol(const struct code_region *code, const char *name, bool may_be_local,
                         struct symbol *symbol)
{
    const struct image *image = code->module->image;
    struct symbol_list list;
    bool has_exports =
        symbol_list_from_type(image->elf, SHT_DYNSYM, &list) || symbol_list_from_dynamic(image, &list);
    bool is_found = (has_exports && find_in_list(&list, name, symbol)) ||
                    (may_be_local && symbol_list_from_type(image->elf, SHT_SYMTAB, &list) &&
                     find_in_list(&list, name, symbol));
    if (is_found)
        symbol->address += code->bias;
    return is_found;
}
