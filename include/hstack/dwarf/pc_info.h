/* What DWARF says about the frame at one address: its function, its frame base and its parameters. */
#pragma once

#include "hstack/dwarf/subprogram.h"
#include "hstack/dwarf/value_type.h"

struct parameter {
    const char *name; /* interned */
    struct value_type type;
    struct expression location;
    bool has_one_location; /* no location list: the location is wrong until the prologue has stored it */
    bool is_constant;
    uint8_t constant[LARGEST_SCALAR];
    struct expression at_entry; /* its location at the function's entry */
};

typedef VECTOR(struct parameter) parameter_list;

struct pc_info {
    struct subprogram *function;
    uint64_t address;
    struct expression frame_base;
    size_t scope_count;
    parameter_list *scopes; /* inlined calls first, as in a site */
};

/* For an address in `function`, which must outlive the result. NULL if no scope covers the address. */
struct pc_info *pc_info_new(struct subprogram *function, uint64_t address);
void pc_info_free(struct pc_info *info);

/* The address after the function's prologue, or its entry if that is unknown. */
uint64_t pc_info_prologue_end(const struct pc_info *info);

/* Whether the prologue has stored the arguments in their stack slots. */
bool pc_info_is_past_prologue(const struct pc_info *info);
