/* Reads the parameters of the scopes around an address, and picks each one's location for that address. */
#include "hstack/dwarf/pc_info.h"

#include "die.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/scopes.h"
#include "lines.h"

#include <dwarf.h>

enum { MOST_PARAMETERS = 256 };

static bool is_list(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) != 0;
}

static bool load_location_list(struct dwarf_unit *unit, Dwarf_Attribute *attribute)
{
    Dwarf_Half version = 0;
    Dwarf_Word offset;
    dwarf_cu_info(attribute->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    if (unit->is_split)
        return true;
    if (version >= 5 && dwarf_whatform(attribute) == DW_FORM_sec_offset &&
        dwarf_formudata(attribute, &offset) == 0)
        return dwarf_file_load_through(unit->file, SECTION_LOCLISTS, offset);
    return dwarf_file_load(unit->file, version >= 5 ? SECTION_LOCLISTS : SECTION_LOC);
}

/* gcc gives an empty range to a location that holds only until the function's first instruction has run. */
static void find_empty_range(struct expression *location, uint64_t address)
{
    Dwarf_Addr base, start, end;
    Dwarf_Attribute *list = &location->attribute;
    for (ptrdiff_t next = 0; (next = dwarf_getlocations(list, next, &base, &start, &end,
                                                        &location->operations, &location->count)) > 0;)
        if (start == address && end == address)
            return;
    location->count = 0;
}

static struct expression location_at(const struct pc_info *info, Dwarf_Die *die, unsigned attribute,
                                     uint64_t address)
{
    struct expression location = {0};
    if (!dwarf_attr(die, attribute, &location.attribute) ||
        (is_list(&location.attribute) && !load_location_list(info->function->unit, &location.attribute)))
        return location;
    if (dwarf_getlocation_addr(&location.attribute, address, &location.operations, &location.count, 1) <= 0)
        location.count = 0;
    if (location.count == 0 && address == info->function->entry)
        find_empty_range(&location, address);
    return location;
}

static bool read_constant(Dwarf_Die *die, uint8_t *bytes)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    Dwarf_Word number;
    if (!dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
        return false;
    if (dwarf_formblock(&attribute, &block) == 0)
        return memcpy(bytes, block.data, MIN(block.length, LARGEST_SCALAR));
    if (dwarf_formudata(&attribute, &number))
        return false;
    bool is_signed = attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const;
    memset(bytes, is_signed && (int64_t)number < 0 ? 0xff : 0, LARGEST_SCALAR);
    return memcpy(bytes, &number, sizeof number);
}

static struct parameter read_parameter(const struct pc_info *info, Dwarf_Die *die, bool is_outermost)
{
    struct parameter parameter = {text_intern(dwarf_diename(die)), die_value_type(die)};
    if (parameter.type.kind == VALUE_AGGREGATE)
        return parameter;
    if (!dwarf_hasattr(die, DW_AT_location)) {
        parameter.is_constant = read_constant(die, parameter.constant);
        return parameter;
    }
    parameter.location = location_at(info, die, DW_AT_location, info->address);
    parameter.has_one_location = !is_list(&parameter.location.attribute);
    if (is_outermost || !parameter.has_one_location)
        parameter.at_entry = location_at(info, die, DW_AT_location, info->function->entry);
    return parameter;
}

/* Go lists its results among the parameters. */
static void add_if_parameter(die_list *found, Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_formal_parameter && dwarf_diename(die) &&
        !die_flag(die, DW_AT_variable_parameter) && found->count < MOST_PARAMETERS)
        VECTOR_PUSH(found, *die);
}

static die_list named_parameters(Dwarf_Die *scope)
{
    die_list found = {0};
    Dwarf_Die child, member;
    FOR_EACH_CHILD (child, scope) {
        add_if_parameter(&found, &child);
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            FOR_EACH_CHILD (member, &child)
                add_if_parameter(&found, &member);
    }
    return found;
}

/* A concrete instance may reorder or omit parameters, so the abstract origin gives the list. */
static parameter_list read_parameters(const struct pc_info *info, Dwarf_Die *scope)
{
    Dwarf_Die root;
    die_list own = named_parameters(scope), declared = {0};
    if (die_follow(scope, DW_AT_abstract_origin, &root))
        declared = named_parameters(&root);

    parameter_list parameters = {0};
    bool is_outermost = dwarf_tag(scope) == DW_TAG_subprogram;
    VECTOR_FOR_EACH (wanted, &declared) {
        Dwarf_Die *die = wanted;
        VECTOR_FOR_EACH (candidate, &own)
            if (die == wanted && candidate->addr &&
                strcmp(dwarf_diename(candidate), dwarf_diename(wanted)) == 0)
                die = candidate;
        VECTOR_PUSH(&parameters, read_parameter(info, die, is_outermost));
        die->addr = NULL;
    }
    VECTOR_FOR_EACH (die, &own)
        if (die->addr)
            VECTOR_PUSH(&parameters, read_parameter(info, die, is_outermost));
    VECTOR_FREE(&own);
    VECTOR_FREE(&declared);
    return parameters;
}

struct pc_info *pc_info_new(struct subprogram *function, uint64_t address)
{
    die_list scopes = unit_find_scopes(function->unit, address);
    if (scopes.count == 0)
        return NULL;
    struct pc_info *info = NEW(struct pc_info, function, address);
    info->frame_base = location_at(info, &scopes.items[0], DW_AT_frame_base, address);
    info->scopes = xcalloc(scopes.count, sizeof *info->scopes);
    for (size_t i = scopes.count; i-- > 0;)
        info->scopes[info->scope_count++] = read_parameters(info, &scopes.items[i]);
    VECTOR_FREE(&scopes);
    return info;
}

void pc_info_free(struct pc_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->scope_count; i++) {
        VECTOR_FOR_EACH (parameter, &info->scopes[i])
            VECTOR_FREE(&parameter->type.enumerators);
        VECTOR_FREE(&info->scopes[i]);
    }
    free(info->scopes);
    free(info);
}

uint64_t pc_info_prologue_end(const struct pc_info *info)
{
    struct subprogram *function = info->function;
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(&function->die, 0, &base, &start, &end) <= 0)
        return function->entry;
    return unit_find_prologue_end(function->unit, function->entry, end) ?: function->entry;
}

bool pc_info_is_past_prologue(const struct pc_info *info)
{
    return info->address < info->function->entry || info->address >= pc_info_prologue_end(info);
}
