/* Reads DIEs. An attribute may come through DW_AT_abstract_origin or DW_AT_specification. */
#pragma once

#include "hstack/dwarf/expression.h"

#define FOR_EACH_CHILD(child, parent) \
    for (bool has_##child = dwarf_child(parent, &child) == 0; has_##child; \
         has_##child = dwarf_siblingof(&child, &child) == 0)

/* The root DIE of the unit that starts at `offset` in .debug_info. */
bool die_unit_root(Dwarf *dwarf, uint64_t offset, Dwarf_Die *root);

/* NULL, 0 or false if it is absent. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);

/* The DIE that an attribute refers to. It must be this DIE's own attribute. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* An attribute that holds one expression, whatever the address. */
bool die_expression(Dwarf_Die *die, unsigned attribute, struct expression *expression);

/* The name of its symbol, if it differs from the name in the source; else NULL. */
const char *die_linkage_name(Dwarf_Die *die);

/* The languages whose names need rules of their own. C stands for assembly too. */
enum die_language { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_ADA, LANGUAGE_D, LANGUAGE_OTHER };

enum die_language die_language(Dwarf_Die *die);

/* The namespaces and classes around its declaration, interned: "app::Queue<int>::", or "". */
const char *die_qualifier(Dwarf_Die *die);
