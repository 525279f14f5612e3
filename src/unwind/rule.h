/* How to step from one address to its caller. It is derived once for each site, and kept with the site. */
#pragma once

#include "cfi.h"

/* A register of the caller is `base + offset`, or the word stored there. */
struct register_rule {
    uint8_t target, base;
    uint16_t in_memory; /* wide, so that there is no padding for memcmp to compare */
    int32_t offset;
};

struct register_rules {
    uint64_t kept; /* registers that the caller has unchanged */
    unsigned count;
    struct register_rule list[REGISTER_COUNT];
};

enum rule_kind {
    RULE_OUTERMOST,
    RULE_SIMPLE,    /* register rules from a table */
    RULE_DYNAMIC,   /* needs a DWARF expression: `stepper` runs each time */
    RULE_STUB,      /* a PLT entry without unwind information */
    RULE_GO_SWITCH, /* Go's runtime may have changed stacks */
    RULE_ANALYZED,  /* register rules from machine code, whose result must be checked */
    RULE_NONE,
};

/* asmcgocall has had frames of two sizes. */
enum go_switch { GO_OTHER, GO_SYSTEM_STACK, GO_CGO_CALL, GO_WIDE_CGO_CALL, GO_CALLBACK };

struct unwind_rule {
    enum rule_kind kind;
    bool is_signal_frame;
    bool returns_anywhere; /* its return address may follow no call, as in Go */

    /* About the next address, for when it is found as a return address. */
    bool follows_call;
    bool is_trampoline; /* the start of a function, pushed by the kernel or by makecontext */

    /* Where the frame pointer is above sp, for threads that were read asleep. */
    enum { FP_NOT_ANALYZED, FP_AT_DISTANCE, FP_IN_WINDOW, FP_UNKNOWN } fp_state;
    int32_t fp_distance, fp_slack;

    bool has_symbol, has_searched_return;
    uint8_t failed_searches; /* for the start of a function that has no symbol */
    enum go_switch go_switch;
    uint32_t go_frame_size;
    cfi_stepper *stepper;
    struct site *latest_caller; /* the likely caller in the next snapshot too */
    struct register_rules registers;
};

struct unwind_rule *rule_derive(struct site *site);

static inline struct unwind_rule *rule_of(struct site *site)
{
    return site->rule ? site->rule : rule_derive(site);
}

/* False if the layout does not say where the frame is. */
bool register_rules_from_layout(const struct arch *arch, const struct frame_layout *layout,
                                struct register_rules *rules);

/* The frame at `address`, in a function that starts at `start` and has at most `size` bytes. */
bool image_analyze_frame(struct image *image, uint64_t start, uint64_t size, uint64_t address,
                         struct frame_layout *layout);
