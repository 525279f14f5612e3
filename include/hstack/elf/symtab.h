/* The symbols of one image, gathered from any number of ELF symbol tables. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/elf/symbol.h"

/* One .symtab or .dynsym. */
struct symbol_list {
    Elf *elf;
    Elf_Data *entries;
    size_t count;
    const char *names;
    size_t names_size;
    bool is_complete; /* it has the local symbols too */
};

/* Each is false, and leaves an empty list, if there is no such table. */
bool symbol_list_from_section(Elf *elf, Elf_Scn *section, struct symbol_list *list);
bool symbol_list_from_type(Elf *elf, uint32_t section_type, struct symbol_list *list);
bool symbol_list_from_dynamic(const struct image *image, struct symbol_list *list);

/* The entry's name, or NULL if it has none. */
const char *symbol_list_get(const struct symbol_list *list, size_t index, GElf_Sym *entry);

struct symtab;

/* The lists' files must outlive the table. */
struct symtab *symtab_new(const struct symbol_list *lists, size_t count);
void symtab_free(struct symtab *table);

bool symtab_find_function(struct symtab *table, uint64_t address, struct symbol *symbol);
bool symtab_find_variable(struct symtab *table, uint64_t address, struct symbol *symbol);

enum name_search symtab_function_address(struct symtab *table, const char *name, uint64_t *address);

/* The name of the STT_GNU_IFUNC symbol that has this resolver, perhaps with its @VERSION; or NULL. */
const char *symtab_ifunc_name(struct symtab *table, uint64_t resolver);

/* A stub of the procedure linkage table, named `function@plt`. */
bool plt_find_stub(struct image *image, struct symtab *table, uint64_t address, struct symbol *symbol);
