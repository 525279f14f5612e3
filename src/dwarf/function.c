/* A function of DWARF, and the calls that it makes. DWARF 5 renamed what GNU had added to DWARF 4. */
#include "../symbolize/sources.h"
#include "die.h"

#include <dwarf.h>
#include <uthash.h>

enum { DEEPEST_NESTING = 2048 };

struct function_entry {
    struct function function;
    UT_hash_handle hh;
};

/* A function in several parts lists the one with its entry first. */
static uint64_t entry_of(Dwarf_Die *die)
{
    Dwarf_Addr entry, base, end;
    return dwarf_entrypc(die, &entry) == 0 || dwarf_ranges(die, 0, &base, &entry, &end) > 0 ? entry : 0;
}

struct function *image_function(struct image *image, uint64_t address)
{
    struct unit *unit = image_find_unit(image, address);
    Dwarf_Die die;
    if (!unit || !unit_find_function(unit, address, &die))
        return NULL;
    struct function_entry *known;
    HASH_FIND_PTR(image->debug_info->functions, &die.addr, known);
    if (!known) {
        known = NEW(struct function_entry, .function = {image, die, entry_of(&die)});
        /* Assembly lists nothing, but it does not jump back into compiled code. */
        known->function.lists_all_tail_calls =
            dwarf_srclang(&unit->tree) == DW_LANG_Mips_Assembler || die_flag(&die, DW_AT_call_all_calls) ||
            die_flag(&die, DW_AT_call_all_tail_calls) || die_flag(&die, DW_AT_GNU_all_call_sites) ||
            die_flag(&die, DW_AT_GNU_all_tail_call_sites);
        HASH_ADD_PTR(image->debug_info->functions, function.die.addr, known);
    }
    return &known->function;
}

void functions_free(struct function_entry *functions)
{
    struct function_entry *entry = functions;
    HASH_CLEAR(hh, functions);
    for (struct function_entry *next; entry; entry = next) {
        next = entry->hh.next;
        VECTOR_FOR_EACH (call, &entry->function.calls) {
            free(call->route);
            VECTOR_FREE(&call->passed);
        }
        VECTOR_FREE(&entry->function.calls);
        free(entry);
    }
}

static uint64_t address_in(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Addr address;
    return dwarf_formaddr(dwarf_attr(die, attribute, &value), &address) ? 0 : address;
}

static void read_target(struct call_site *call)
{
    Dwarf_Die *die = &call->die, callee;
    if (die_expression(die, DW_AT_call_target, &call->target_expression) ||
        die_expression(die, DW_AT_GNU_call_site_target, &call->target_expression) ||
        (!die_follow(die, DW_AT_call_origin, &callee) && !die_follow(die, DW_AT_abstract_origin, &callee)))
        return;
    if (dwarf_hasattr(&callee, DW_AT_declaration))
        call->target_name = die_linkage_name(&callee) ?: dwarf_diename(&callee);
    else
        call->target = entry_of(&callee);
}

static void add_call(struct function *function, Dwarf_Die *die)
{
    uint64_t return_address = address_in(die, DW_AT_call_return_pc) ?: address_in(die, DW_AT_low_pc);
    struct call_site call = {function, *die, .pc = return_address ?: address_in(die, DW_AT_call_pc)};
    call.address = call.pc - (return_address != 0);
    call.is_tail = dwarf_hasattr(die, DW_AT_call_tail_call) || dwarf_hasattr(die, DW_AT_GNU_tail_call);
    if (call.pc) {
        read_target(&call);
        VECTOR_PUSH(&function->calls, call);
    }
}

static void add_calls(struct function *function, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_call(function, &child);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < DEEPEST_NESTING)
            add_calls(function, &child, depth + 1);
    }
}

static int compare_calls(const void *a, const void *b)
{
    return COMPARE(((const struct call_site *)a)->address, ((const struct call_site *)b)->address);
}

void function_calls(struct function *function)
{
    if (function->has_calls)
        return;
    function->has_calls = true;
    add_calls(function, &function->die, 0);
    VECTOR_SORT(&function->calls, compare_calls);
}

struct call_site *function_call_at(struct function *function, uint64_t address)
{
    function_calls(function);
    struct call_site wanted = {.address = address};
    return function->calls.count
               ? bsearch(&wanted, function->calls.items, function->calls.count, sizeof wanted, compare_calls)
               : NULL;
}

bool operation_register(const Dwarf_Op *operation, unsigned *number)
{
    *number = operation->atom == DW_OP_regx ? operation->number : (unsigned)operation->atom - DW_OP_reg0;
    return operation->atom == DW_OP_regx || (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31);
}

static void add_passed(struct call_site *call, Dwarf_Die *die)
{
    struct passed_value passed = {0};
    struct expression location;
    Dwarf_Die meant;
    if (!die_expression(die, DW_AT_call_value, &passed.value) &&
        !die_expression(die, DW_AT_GNU_call_site_value, &passed.value))
        return;
    if (die_expression(die, DW_AT_location, &location)) {
        if (location.count == 1 && operation_register(location.operations, &passed.register_number))
            VECTOR_PUSH(&call->passed, passed);
    } else if (die_follow(die, DW_AT_call_parameter, &meant) ||
               die_follow(die, DW_AT_abstract_origin, &meant)) {
        passed.parameter = meant.addr;
        VECTOR_PUSH(&call->passed, passed);
    }
}

const struct expression *call_site_passed(struct call_site *call, const void *parameter,
                                          unsigned register_number)
{
    Dwarf_Die die;
    if (!call->has_passed)
        FOR_EACH_CHILD (die, &call->die)
            add_passed(call, &die);
    call->has_passed = true;
    VECTOR_FOR_EACH (passed, &call->passed)
        if (passed->parameter == parameter && (parameter || passed->register_number == register_number))
            return &passed->value;
    return NULL;
}
