#include "../symbolize/sources.h"
#include "die.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/dwarf/unwind_table.h"

#include <dwarf.h>
#include <uthash.h>

enum { MOST_PARAMETERS = 256 };

struct place_entry {
    struct place place;
    struct unit *unit;
    UT_hash_handle hh;
};

static bool is_list(Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    return dwarf_formblock(attribute, &block) != 0;
}

static bool fill_lists(struct unit *unit, Dwarf_Attribute *attribute)
{
    Dwarf_Half version = 0;
    Dwarf_Word offset;
    dwarf_cu_info(attribute->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    if (unit->is_split)
        return true;
    if (version >= 5 && dwarf_whatform(attribute) == DW_FORM_sec_offset &&
        dwarf_formudata(attribute, &offset) == 0)
        return dwarf_file_fill_through(unit->file, SECTION_LOCLISTS, offset);
    return dwarf_file_fill(unit->file, version >= 5 ? SECTION_LOCLISTS : SECTION_LOC);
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

static struct expression location_at(const struct place_entry *entry, Dwarf_Die *die, unsigned attribute,
                                     uint64_t address)
{
    struct expression location = {0};
    if (!dwarf_attr(die, attribute, &location.attribute) ||
        (is_list(&location.attribute) && !fill_lists(entry->unit, &location.attribute)))
        return location;
    if (dwarf_getlocation_addr(&location.attribute, address, &location.operations, &location.count, 1) <= 0)
        location.count = 0;
    if (location.count == 0 && address == entry->place.function->entry)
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

static struct parameter read_parameter(const struct place_entry *entry, Dwarf_Die *die, bool is_outermost)
{
    struct parameter parameter = {text_intern(dwarf_diename(die)), die_value_type(die)};
    if (parameter.type.kind == VALUE_AGGREGATE)
        return parameter;
    if (!dwarf_hasattr(die, DW_AT_location)) {
        parameter.is_constant = read_constant(die, parameter.constant);
        return parameter;
    }
    parameter.location = location_at(entry, die, DW_AT_location, entry->place.address);
    parameter.has_one_location = !is_list(&parameter.location.attribute);
    if (is_outermost || !parameter.has_one_location)
        parameter.at_entry = location_at(entry, die, DW_AT_location, entry->place.function->entry);
    return parameter;
}

/* Go lists its results among the parameters. */
static void add_if_parameter(scope_list *found, Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_formal_parameter && dwarf_diename(die) &&
        !die_flag(die, DW_AT_variable_parameter) && found->count < MOST_PARAMETERS)
        VECTOR_PUSH(found, *die);
}

static scope_list named_parameters(Dwarf_Die *scope)
{
    scope_list found = {0};
    Dwarf_Die child, member;
    FOR_EACH_CHILD (child, scope) {
        add_if_parameter(&found, &child);
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            FOR_EACH_CHILD (member, &child)
                add_if_parameter(&found, &member);
    }
    return found;
}

/* A copy of a function lists its parameters in any order, and omits those that are gone. */
static parameter_list read_parameters(const struct place_entry *entry, Dwarf_Die *scope)
{
    Dwarf_Die root;
    scope_list own = named_parameters(scope), declared = {0};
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
        VECTOR_PUSH(&parameters, read_parameter(entry, die, is_outermost));
        die->addr = NULL;
    }
    VECTOR_FOR_EACH (die, &own)
        if (die->addr)
            VECTOR_PUSH(&parameters, read_parameter(entry, die, is_outermost));
    VECTOR_FREE(&own);
    VECTOR_FREE(&declared);
    return parameters;
}

static void describe(struct image *image, struct place_entry *entry)
{
    struct place *place = &entry->place;
    scope_list scopes = {0};
    place->function = image_function(image, place->address);
    if (place->function)
        entry->unit = image_find_scopes(image, place->address, &scopes);
    if (scopes.count == 0)
        return;
    place->frame_base = location_at(entry, &scopes.items[0], DW_AT_frame_base, place->address);
    place->scopes = xcalloc(scopes.count, sizeof *place->scopes);
    for (size_t i = scopes.count; i-- > 0;)
        place->scopes[place->scope_count++] = read_parameters(entry, &scopes.items[i]);
    VECTOR_FREE(&scopes);
}

const struct place *image_place(struct image *image, uint64_t address)
{
    if (!image->debug_info && !image_debug_info(image))
        return NULL;
    struct place_entry *entry;
    HASH_FIND(hh, image->debug_info->places, &address, sizeof address, entry);
    if (!entry) {
        entry = NEW(struct place_entry, .place.address = address);
        HASH_ADD(hh, image->debug_info->places, place.address, sizeof address, entry);
        describe(image, entry);
    }
    return entry->place.scope_count ? &entry->place : NULL;
}

void places_free(struct place_entry *places)
{
    struct place_entry *entry = places;
    HASH_CLEAR(hh, places);
    for (struct place_entry *next; entry; entry = next) {
        next = entry->hh.next;
        for (size_t i = 0; i < entry->place.scope_count; i++) {
            VECTOR_FOR_EACH (parameter, &entry->place.scopes[i])
                VECTOR_FREE(&parameter->type.enumerators);
            VECTOR_FREE(&entry->place.scopes[i]);
        }
        free(entry->place.scopes);
        free(entry);
    }
}

static uint64_t prologue_end(const struct place *place)
{
    struct function *function = place->function;
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(&function->die, 0, &base, &start, &end) <= 0)
        return function->entry;
    return unit_find_prologue_end(((const struct place_entry *)place)->unit, function->entry, end)
               ?: function->entry;
}

bool place_has_stored_arguments(const struct place *place)
{
    return place->address < place->function->entry || place->address >= prologue_end(place);
}

static bool cfa_rule(struct image *image, uint64_t address, Dwarf_Op *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *operations;
    size_t count;
    if ((dwarf_cfi_addrframe(unwind_table_cfi(image), address, &frame) &&
         dwarf_cfi_addrframe(image_debug_frame(image), address, &frame)) ||
        dwarf_frame_cfa(frame, &operations, &count) || count == 0)
        return false;
    *rule = operations[0];
    return true;
}

/* clang names a register as the base, which is true only while the frame is as the prologue left it. */
bool place_has_frame_base(const struct place *place)
{
    if (place->frame_base.count && place->frame_base.operations[0].atom == DW_OP_call_frame_cfa)
        return true;
    struct image *image = place->function->image;
    Dwarf_Op now, settled;
    return cfa_rule(image, place->address, &now) && cfa_rule(image, prologue_end(place), &settled) &&
           now.number == settled.number && now.number2 == settled.number2;
}
