/* An image's sources of debug information. Each is opened on first use, and is NULL if there is none. */
#pragma once

#include "../dwarf/units.h"
#include "go_table.h"
#include "hstack/elf/symtab.h"

/* The arguments of a thousand threads point at the same few variables. */
struct recent_variable {
    uint64_t address;
    struct symbol symbol; /* its name is interned */
};

struct debug_info {
    bool tried_debug_file, tried_dwarf, tried_go;
    struct image *debug_file;
    Elf *embedded;
    char *embedded_bytes;
    struct symtab *symtab;
    struct recent_variable recent_variables[31];
    struct dwarf_file *own_dwarf, *separate_dwarf;
    struct units *units;
    struct go_table *go;
    struct place_entry *places;
    struct function_entry *functions;
};

/* NULL once one of its files has been overwritten in place. */
struct debug_info *image_debug_info(struct image *image);

struct go_table *image_go_table(struct image *image);

/* The subprogram and the inlined calls around an address, outermost first. Gives their unit, or NULL. */
typedef VECTOR(Dwarf_Die) scope_list;
struct unit *image_find_scopes(struct image *image, uint64_t address, scope_list *scopes);
struct unit *image_find_unit(struct image *image, uint64_t address);

void places_free(struct place_entry *places);
void functions_free(struct function_entry *functions);
