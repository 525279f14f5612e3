/* Maps DWARF's types to the few kinds of value that a stack shows. */
#include "hstack/dwarf/value_type.h"

#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <dwarf.h>

/* The DIE's type, without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit_type;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type))
        return false;
    if (die_follow(type, DW_AT_signature, &unit_type))
        *type = unit_type;
    return true;
}

static bool is_signed(Dwarf_Die *type)
{
    uint64_t encoding = die_number(type, DW_AT_encoding);
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static enum value_kind base_kind(Dwarf_Die *type)
{
    uint64_t size = die_number(type, DW_AT_byte_size);
    switch (die_number(type, DW_AT_encoding)) {
    case DW_ATE_boolean:
        return VALUE_BOOL;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
        return size == 1 ? VALUE_CHAR : VALUE_INTEGER;
    case DW_ATE_signed:
    case DW_ATE_unsigned:
    case DW_ATE_UTF:
        return VALUE_INTEGER;
    case DW_ATE_float:
        return size == 4 || size == 8 || strcmp(dwarf_diename(type) ?: "", "long double") == 0
                   ? VALUE_FLOAT
                   : VALUE_AGGREGATE;
    default:
        return VALUE_AGGREGATE;
    }
}

static void read_enumerators(Dwarf_Die *type, struct value_type *result)
{
    const char *qualifier = die_qualifier(type);
    const char *own_name = die_flag(type, DW_AT_enum_class) ? dwarf_diename(type) : NULL;
    Dwarf_Die child;
    result->is_signed = is_signed(type_of(type, &child) ? &child : type);
    FOR_EACH_CHILD (child, type) {
        if (dwarf_tag(&child) != DW_TAG_enumerator || !dwarf_diename(&child))
            continue;
        AUTO_FREE char *name =
            text_format("%s%s%s%s", qualifier, own_name ?: "", own_name ? "::" : "", dwarf_diename(&child));
        VECTOR_PUSH(&result->enumerators,
                    (struct enumerator){text_intern(name), die_number(&child, DW_AT_const_value)});
    }
}

struct value_type die_value_type(Dwarf_Die *die)
{
    struct value_type result = {VALUE_AGGREGATE};
    Dwarf_Die type, target;
    if (!type_of(die, &type))
        return result;
    result.is_reference =
        dwarf_tag(&type) == DW_TAG_reference_type || dwarf_tag(&type) == DW_TAG_rvalue_reference_type;
    if (result.is_reference && !type_of(&type, &type))
        return result;

    int tag = dwarf_tag(&type);
    uint64_t size = die_number(&type, DW_AT_byte_size);
    uint8_t address_size = 0;
    if (tag == DW_TAG_pointer_type && dwarf_diecu(&type, &target, &address_size, NULL))
        size = address_size;
    if (size == 0 || size > (tag == DW_TAG_base_type ? LARGEST_SCALAR : sizeof(uint64_t)))
        return result;

    result.size = size;
    if (tag == DW_TAG_base_type) {
        result.kind = base_kind(&type);
        result.is_signed = is_signed(&type);
    } else if (tag == DW_TAG_enumeration_type) {
        result.kind = VALUE_ENUM;
        read_enumerators(&type, &result);
    } else if (tag == DW_TAG_pointer_type) {
        result.kind =
            type_of(&type, &target) && base_kind(&target) == VALUE_CHAR ? VALUE_STRING : VALUE_POINTER;
    }
    return result;
}
