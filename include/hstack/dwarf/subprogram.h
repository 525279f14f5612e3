/* A function as DWARF describes it (DW_TAG_subprogram), and the calls that it makes (DW_TAG_call_site). */
#pragma once

#include "hstack/dwarf/expression.h"
#include "hstack/dwarf/units.h"

/* What a caller put in a register, or passed for a parameter that the compiler removed. */
struct call_site_parameter {
    unsigned register_number;
    const void *parameter;   /* the `addr` of its declaration's DIE, or NULL */
    struct expression value; /* to be evaluated in the caller's frame */
};

struct call_site {
    struct subprogram *function;
    Dwarf_Die die;
    uint64_t address; /* within the call or jump instruction */
    uint64_t pc;      /* the return address, where DWARF gives one */
    bool is_tail;

    /* One of these, or none. */
    uint64_t target;
    const char *target_name;
    struct expression target_expression;

    bool has_parameters;
    VECTOR(struct call_site_parameter) parameters; /* see call_site_value */

    struct tail_call_chain *chain; /* symbolize/ fills it; one allocation */
};

struct subprogram {
    struct image *image;
    struct dwarf_unit *unit;
    Dwarf_Die die;
    uint64_t entry;
    bool lists_all_tail_calls;
    enum { REENTRY_UNCHECKED, REENTRY_POSSIBLE, REENTRY_IMPOSSIBLE } reentry; /* symbolize/ fills it */

    bool has_calls;
    VECTOR(struct call_site) calls; /* by address; see subprogram_read_calls */
};

struct subprogram *subprogram_new(struct image *image, struct dwarf_unit *unit, Dwarf_Die *die);
void subprogram_free(struct subprogram *function);

/* Fills `calls`, unless that has been done. */
void subprogram_read_calls(struct subprogram *function);

/* The call site with this `address`, or NULL. */
struct call_site *subprogram_call_at(struct subprogram *function, uint64_t address);

/* The DW_AT_call_value for `parameter`, or for the register if that is NULL. NULL if there is none. */
const struct expression *call_site_value(struct call_site *call, const void *parameter,
                                         unsigned register_number);
