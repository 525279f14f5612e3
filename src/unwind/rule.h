/* How to step from one address to its caller. Learnt once for each site, then applied in nanoseconds. */
#pragma once

#include "cfi.h"

/* A register of the caller is `base + offset`, or the word stored there. */
struct place {
    uint8_t target, base;
    uint16_t in_memory; /* wide, so that a place has no padding */
    int32_t offset;
};

struct places {
    uint64_t kept; /* registers that the caller has unchanged */
    unsigned count;
    struct place list[REGISTER_COUNT];
};

enum rule_kind {
    RULE_OUTERMOST,
    RULE_PLACES,
    RULE_DYNAMIC, /* too intricate for places: `stepper` runs each time */
    RULE_STUB,    /* a PLT entry without unwind information */
    RULE_TRACED,  /* places worked out from machine code, whose result needs checking */
    RULE_NONE,
};

struct unwind_rule {
    enum rule_kind kind;
    bool is_signal_frame;
    bool returns_anywhere; /* Go makes up return addresses */

    /* What the next address is, if it is found as a return address. */
    bool follows_call;
    bool is_planted; /* a function's start, put there by the kernel or by makecontext */

    /* Where the frame pointer is above sp, for threads that were read asleep. */
    enum { FP_NOT_TRACED, FP_AT_DISTANCE, FP_IN_WINDOW, FP_UNKNOWABLE } fp_state;
    int32_t fp_distance, fp_slack;

    bool has_symbol, has_sought_return;
    uint8_t failed_searches; /* for the start of a function that has none */
    cfi_stepper *stepper;
    struct site *latest_caller; /* and most likely the next one */
    struct places places;
};

struct unwind_rule *rule_learn(struct site *site);

static inline struct unwind_rule *rule_of(struct site *site)
{
    return site->rule ? site->rule : rule_learn(site);
}

/* False if the layout does not say where the frame is. */
bool places_from_layout(const struct arch *arch, const struct frame_layout *layout, struct places *places);

/* The frame at `address`, in a function that starts at `start` and has at most `size` bytes. */
bool image_trace_frame(struct image *image, uint64_t start, uint64_t size, uint64_t address,
                       struct frame_layout *layout);
