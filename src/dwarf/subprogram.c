/* Reads a subprogram's call sites, under DWARF 5's names and under those of GNU's extension to DWARF 4. */
#include "hstack/dwarf/subprogram.h"

#include "die.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 2048 };

/* Of a function's address ranges, the first starts with its entry. */
static uint64_t entry_of(Dwarf_Die *die)
{
    Dwarf_Addr entry, base, end;
    return dwarf_entrypc(die, &entry) == 0 || dwarf_ranges(die, 0, &base, &entry, &end) > 0 ? entry : 0;
}

struct subprogram *subprogram_new(struct image *image, struct dwarf_unit *unit, Dwarf_Die *die)
{
    struct subprogram *function = NEW(struct subprogram, image, unit, *die, entry_of(die));
    /* Assembly lists no call sites, but it does not jump back into compiled code. */
    function->lists_all_tail_calls =
        dwarf_srclang(&unit->tree) == DW_LANG_Mips_Assembler || die_flag(die, DW_AT_call_all_calls) ||
        die_flag(die, DW_AT_call_all_tail_calls) || die_flag(die, DW_AT_GNU_all_call_sites) ||
        die_flag(die, DW_AT_GNU_all_tail_call_sites);
    return function;
}

void subprogram_free(struct subprogram *function)
{
    VECTOR_FOR_EACH (call, &function->calls) {
        free(call->chain);
        VECTOR_FREE(&call->parameters);
    }
    VECTOR_FREE(&function->calls);
    free(function);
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

static void add_call(struct subprogram *function, Dwarf_Die *die)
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

static void add_calls(struct subprogram *function, Dwarf_Die *scope, unsigned depth)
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

void subprogram_read_calls(struct subprogram *function)
{
    if (function->has_calls)
        return;
    function->has_calls = true;
    add_calls(function, &function->die, 0);
    VECTOR_SORT(&function->calls, compare_calls);
}

struct call_site *subprogram_call_at(struct subprogram *function, uint64_t address)
{
    subprogram_read_calls(function);
    struct call_site wanted = {.address = address};
    return function->calls.count
               ? bsearch(&wanted, function->calls.items, function->calls.count, sizeof wanted, compare_calls)
               : NULL;
}

static void add_parameter(struct call_site *call, Dwarf_Die *die)
{
    struct call_site_parameter passed = {0};
    struct expression location;
    Dwarf_Die declaration;
    if (!die_expression(die, DW_AT_call_value, &passed.value) &&
        !die_expression(die, DW_AT_GNU_call_site_value, &passed.value))
        return;
    if (die_expression(die, DW_AT_location, &location)) {
        if (location.count == 1 && operation_register(location.operations, &passed.register_number))
            VECTOR_PUSH(&call->parameters, passed);
    } else if (die_follow(die, DW_AT_call_parameter, &declaration) ||
               die_follow(die, DW_AT_abstract_origin, &declaration)) {
        passed.parameter = declaration.addr;
        VECTOR_PUSH(&call->parameters, passed);
    }
}

const struct expression *call_site_value(struct call_site *call, const void *parameter,
                                         unsigned register_number)
{
    Dwarf_Die die;
    if (!call->has_parameters)
        FOR_EACH_CHILD (die, &call->die)
            add_parameter(call, &die);
    call->has_parameters = true;
    VECTOR_FOR_EACH (passed, &call->parameters)
        if (passed->parameter == parameter && (parameter || passed->register_number == register_number))
            return &passed->value;
    return NULL;
}
