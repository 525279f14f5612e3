/* Descends from a subprogram through its inlined calls, and gives each a name and a line. */
#include "hstack/dwarf/scopes.h"

#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/elf/demangle.h"
#include "lines.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 2048, DEEPEST_BARE_BLOCKS = 16 };

/* A block without addresses of its own may still hold scopes that have some. */
static bool find_inner(Dwarf_Die *parent, uint64_t address, Dwarf_Die *inner, unsigned bare_depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
            tag != DW_TAG_catch_block)
            continue;
        if (dwarf_haspc(&child, address) > 0) {
            *inner = child;
            return true;
        }
        bool is_bare = tag == DW_TAG_lexical_block && !dwarf_hasattr(&child, DW_AT_low_pc) &&
                       !dwarf_hasattr(&child, DW_AT_ranges);
        if (is_bare && bare_depth < DEEPEST_BARE_BLOCKS && find_inner(&child, address, inner, bare_depth + 1))
            return true;
    }
    return false;
}

die_list unit_find_scopes(struct dwarf_unit *unit, uint64_t address)
{
    die_list scopes = {0};
    Dwarf_Die scope;
    if (!unit_find_function(unit, address, &scope))
        return scopes;
    VECTOR_PUSH(&scopes, scope);
    for (unsigned depth = 0; depth < DEEPEST_NESTING && find_inner(&scope, address, &scope, 0); depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            VECTOR_PUSH(&scopes, scope);
    return scopes;
}

static bool is_mangled(const char *name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R") || text_starts_with(name, "_D");
}

/* `symbol` is the one that covers the code of a function that was not inlined, or NULL. */
static const char *function_name(Dwarf_Die *scope, const char *symbol)
{
    const char *linkage_name = die_linkage_name(scope), *name = dwarf_diename(scope);
    enum die_language language = die_language(scope);
    if (language == LANGUAGE_ADA && name) {
        /* GNAT writes the whole path, encoded, as the name. */
        AUTO_FREE char *decoded = demangle_ada(name);
        return text_intern(decoded ?: name);
    }
    if (linkage_name && !(language == LANGUAGE_FORTRAN && name))
        return linkage_name;
    if (!name || (symbol && is_mangled(symbol)))
        return symbol;
    AUTO_FREE char *qualified = text_format("%s%s", die_qualifier(scope), name);
    return text_intern(qualified);
}

void unit_locate(struct dwarf_unit *unit, uint64_t address, const char *symbol, location_list *locations)
{
    die_list scopes = unit_find_scopes(unit, address);
    struct location location = {.function = symbol};
    unit_find_line(unit, address, &location);
    if (scopes.count == 0)
        VECTOR_PUSH(locations, location);

    for (size_t i = scopes.count; i-- > 0;) {
        Dwarf_Die *scope = &scopes.items[i];
        location.function = function_name(scope, i == 0 ? symbol : NULL);
        location.function_line = die_number(scope, DW_AT_decl_line);
        VECTOR_PUSH(locations, location);
        location = (struct location){0};
        if (i > 0)
            unit_find_call_line(unit, scope, &location);
    }
    VECTOR_FREE(&scopes);
}
