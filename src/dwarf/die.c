/* Reads the attributes of a DIE, and works out its qualified name. */
#include "die.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <dwarf.h>

enum { MOST_HOPS = 8, DEEPEST_NESTING = 32 };

bool die_unit_root(Dwarf *dwarf, uint64_t offset, Dwarf_Die *root)
{
    Dwarf_Off next;
    size_t header_size;
    return dwarf_nextcu(dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 &&
           dwarf_offdie(dwarf, offset + header_size, root) && dwarf_tag(root) != DW_TAG_invalid;
}

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) ? 0 : number;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &flag) == 0 && flag;
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr(die, attribute, &value), target);
}

bool die_expression(Dwarf_Die *die, unsigned attribute, struct expression *expression)
{
    *expression = (struct expression){0};
    return dwarf_attr(die, attribute, &expression->attribute) &&
           dwarf_getlocation(&expression->attribute, &expression->operations, &expression->count) == 0 &&
           expression->count;
}

const char *die_linkage_name(Dwarf_Die *die)
{
    return die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int hops = 0; hops < MOST_HOPS; hops++) {
        Dwarf_Die next;
        if (!die_follow(&die, DW_AT_abstract_origin, &next) && !die_follow(&die, DW_AT_specification, &next))
            break;
        die = next;
    }
    return die;
}

enum die_language die_language(Dwarf_Die *die)
{
    /* Older headers lack these. */
    enum { LANG_C17 = 0x2c, LANG_FORTRAN_18 = 0x2d, LANG_ADA_2005 = 0x2e, LANG_ADA_2012 = 0x2f };
    Dwarf_Die declaration = declaration_of(*die), root;
    int language = dwarf_diecu(&declaration, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    /* The partial units of dwz name no language. */
    if (language < 0 && dwarf_diecu(die, &root, NULL, NULL))
        language = dwarf_srclang(&root);
    switch (language) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANG_C17:
    case DW_LANG_Mips_Assembler:
        return LANGUAGE_C;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANG_FORTRAN_18:
        return LANGUAGE_FORTRAN;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
    case LANG_ADA_2005:
    case LANG_ADA_2012:
        return LANGUAGE_ADA;
    case DW_LANG_D:
        return LANGUAGE_D;
    default:
        return LANGUAGE_OTHER;
    }
}

/* DIEs are stored in preorder, so only the last child that starts before `die` can contain it. */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    Dwarf_Off offset = dwarf_dieoffset(die);
    for (int depth = 0; depth < DEEPEST_NESTING; depth++) {
        Dwarf_Die child, container = {0};
        FOR_EACH_CHILD (child, parent) {
            Dwarf_Off child_offset = dwarf_dieoffset(&child);
            if (child_offset == offset)
                return depth > 0;
            if (child_offset > offset)
                break;
            container = child;
        }
        if (!container.addr)
            break;
        *parent = container;
    }
    return false;
}

static bool is_lambda(Dwarf_Die *type, Dwarf_Die *member)
{
    const char *name = dwarf_diename(type), *member_name = dwarf_diename(member);
    return name ? text_starts_with(name, "<lambda")
                : member_name && text_starts_with(member_name, "operator()");
}

static const char *scope_name(Dwarf_Die *scope, Dwarf_Die *member)
{
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return is_lambda(scope, member) ? "{lambda}" : dwarf_diename(scope) ?: "{unnamed type}";
    case DW_TAG_subprogram:
    case DW_TAG_module:
        return dwarf_diename(scope);
    default:
        return NULL;
    }
}

const char *die_qualifier(Dwarf_Die *die)
{
    enum die_language language = die_language(die);
    if (language == LANGUAGE_C)
        return "";
    AUTO_FREE char *text = xstrdup("");
    Dwarf_Die member = declaration_of(*die), scope;
    for (int depth = 0; depth < DEEPEST_NESTING && find_parent(&member, &scope); depth++) {
        const char *name = scope_name(&scope, &member);
        if (name) {
            AUTO_FREE char *inner = text;
            text = text_format("%s%s%s", name,
                               language == LANGUAGE_D || language == LANGUAGE_ADA ? "." : "::", inner);
        }
        member = declaration_of(scope);
    }
    return text_intern(text);
}
