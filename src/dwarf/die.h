/* Reading DWARF's entries. An attribute may come from the declaration that an entry completes. */
#pragma once

#include "hstack/dwarf/place.h"

#define FOR_EACH_CHILD(child, parent) \
    for (bool has_##child = dwarf_child(parent, &child) == 0; has_##child; \
         has_##child = dwarf_siblingof(&child, &child) == 0)

/* NULL, 0 or false if it is absent. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);

/* Only the entry's own attribute. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* An attribute that holds one expression, whatever the address. */
bool die_expression(Dwarf_Die *die, unsigned attribute, struct expression *expression);

/* The name of its symbol, if it differs from the name in the source; else NULL. */
const char *die_linkage_name(Dwarf_Die *die);

/* The namespaces and classes around its declaration, interned: "app::Queue<int>::", or "". */
const char *die_qualifier(Dwarf_Die *die);

/* The type of a variable or a parameter. The caller frees the enumerators. */
struct value_type die_value_type(Dwarf_Die *die);
