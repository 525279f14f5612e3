/* What DWARF says about the frame at one address: its parameters, and the calls that its function makes. All
 * of it is worked out on first use, and lasts as long as the image. */
#pragma once

#include "hstack/elf/image.h"

#include <elfutils/libdw.h>

struct expression {
    Dwarf_Attribute attribute; /* libdw finds the operands that lie elsewhere from this */
    Dwarf_Op *operations;
    size_t count; /* 0 if there is none */
};

enum value_kind {
    VALUE_AGGREGATE,
    VALUE_INTEGER,
    VALUE_BOOL,
    VALUE_CHAR,
    VALUE_ENUM,
    VALUE_FLOAT,
    VALUE_POINTER,
    VALUE_STRING,
};

enum { LARGEST_SCALAR = 16 };

struct enumerator {
    const char *name; /* interned, qualified */
    uint64_t value;
};

struct value_type {
    enum value_kind kind;
    uint8_t size;
    bool is_signed;
    bool is_reference; /* to a value of this kind and size */
    VECTOR(struct enumerator) enumerators;
};

struct parameter {
    const char *name; /* interned */
    struct value_type type;
    struct expression location;
    bool has_one_location; /* for the whole function, although only the prologue puts it there */
    bool is_constant;
    uint8_t constant[LARGEST_SCALAR];
    struct expression at_entry; /* where it is passed */
};

typedef VECTOR(struct parameter) parameter_list;

/* What a caller put in a register, or passed for a parameter that was removed, in terms of its own frame. */
struct passed_value {
    unsigned register_number;
    const void *parameter; /* the `addr` of its declaration, or NULL */
    struct expression value;
};

struct call_site {
    struct function *function;
    Dwarf_Die die;
    uint64_t address; /* within the call or jump instruction */
    uint64_t pc;      /* the return address, where DWARF gives one */
    bool is_tail;

    /* One of these, or none. */
    uint64_t target;
    const char *target_name;
    struct expression target_expression;

    bool has_passed;
    VECTOR(struct passed_value) passed; /* see call_site_passed */

    struct call_route *route; /* symbol/ fills it; one allocation */
};

struct function {
    struct image *image;
    Dwarf_Die die;
    uint64_t entry;
    bool lists_all_tail_calls;
    enum { REENTRY_UNCHECKED, REENTRY_POSSIBLE, REENTRY_IMPOSSIBLE } reentry; /* symbol/ fills it */

    bool has_calls;
    VECTOR(struct call_site) calls; /* by address; see function_calls */
};

struct place {
    struct function *function;
    uint64_t address;
    struct expression frame_base;
    size_t scope_count;
    parameter_list *scopes; /* inlined calls first, as in a site */
};

/* Each is NULL where DWARF describes no function. */
struct function *image_function(struct image *image, uint64_t address);
const struct place *image_place(struct image *image, uint64_t address);

/* Fills `calls`. */
void function_calls(struct function *function);
struct call_site *function_call_at(struct function *function, uint64_t address);

/* By `parameter`, or by register if that is NULL. NULL if the caller does not say. */
const struct expression *call_site_passed(struct call_site *call, const void *parameter,
                                          unsigned register_number);

/* The register that an operation names as a location. */
bool operation_register(const Dwarf_Op *operation, unsigned *number);

/* Locations do not hold in a prologue or an epilogue, where a thread may be interrupted. */
bool place_has_stored_arguments(const struct place *place);
bool place_has_frame_base(const struct place *place);
