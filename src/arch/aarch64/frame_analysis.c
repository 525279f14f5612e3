/* Follows sp, the frame pointer and the link register along every path through a function. Where paths
 * disagree, as after alloca, the value is unknown. */
#include "../layout_merge.h"
#include "aarch64.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"

enum { LARGEST_FUNCTION = 1 << 20 };

#define NOP 0xd503201f

/* Before an instruction. */
struct aarch64_frame_state {
    bool reached, return_lost;
    struct frame_layout layout;
};

struct aarch64_analysis {
    const uint8_t *code;
    size_t count; /* of instructions */
    struct aarch64_frame_state *states;
    struct aarch64_frame_state at_switch; /* where the function jumps through a table */
    VECTOR(size_t) queue;
};

/* A load or store of one register or a pair, at a base register plus a constant. */
struct load_store {
    unsigned base, registers[2], count;
    bool loads, of_whole_words;
    int64_t offset, base_change;
};

enum { POST_INDEX = 1, PRE_INDEX = 3 };

static bool decode_pair(uint32_t word, struct load_store *transfer)
{
    if ((word & 0x3a000000) != 0x28000000)
        return false;
    unsigned kind = bits(word, 30, 2), mode = bits(word, 23, 2);
    bool is_vector = bits(word, 26, 1);
    int64_t constant = signed_bits(word, 15, 7) * (4 << (is_vector ? kind : kind / 2));
    *transfer = (struct load_store){
        .base = bits(word, 5, 5),
        .registers = {bits(word, 0, 5), bits(word, 10, 5)},
        .count = is_vector ? 0 : 2,
        .loads = bits(word, 22, 1),
        .of_whole_words = kind == 2,
        .offset = mode == POST_INDEX ? 0 : constant,
        .base_change = mode == POST_INDEX || mode == PRE_INDEX ? constant : 0,
    };
    return true;
}

static bool decode_single(uint32_t word, struct load_store *transfer)
{
    if ((word & 0x3a000000) != 0x38000000)
        return false;
    bool is_scaled = bits(word, 24, 1), has_constant = is_scaled || !bits(word, 21, 1);
    unsigned size = bits(word, 30, 2), mode = is_scaled || !has_constant ? 0 : bits(word, 10, 2);
    int64_t constant = is_scaled ? (int64_t)bits(word, 10, 12) << size : signed_bits(word, 12, 9);
    *transfer = (struct load_store){
        .base = bits(word, 5, 5),
        .registers = {bits(word, 0, 5)},
        .count = !bits(word, 26, 1),
        .loads = bits(word, 22, 2) || (!has_constant && bits(word, 10, 2) != 2), /* atomics load too */
        .of_whole_words = size == 3 && has_constant,
        .offset = mode == POST_INDEX ? 0 : constant,
        .base_change = mode == POST_INDEX || mode == PRE_INDEX ? constant : 0,
    };
    return true;
}

static void overwrite(struct aarch64_frame_state *state, unsigned number)
{
    struct frame_layout *layout = &state->layout;
    if (number == FP) {
        layout->fp_known = false;
        layout->caller_fp_lost |= !layout->saved_fp_distance;
    } else if (number == LR) {
        state->return_lost |= !layout->return_distance;
    }
}

/* How far below the CFA a register points, if that is known. */
static bool distance_of(const struct frame_layout *layout, unsigned number, int64_t *distance)
{
    *distance = number == SP ? layout->sp_distance : layout->fp_distance;
    return number == SP ? layout->sp_known : number == FP && layout->fp_known;
}

static void apply_transfer(struct aarch64_frame_state *state, const struct load_store *transfer)
{
    struct frame_layout *layout = &state->layout;
    int64_t distance;
    bool in_frame = distance_of(layout, transfer->base, &distance) && transfer->of_whole_words;
    distance -= transfer->offset;
    for (unsigned i = 0; i < transfer->count; i++, distance -= 8) {
        unsigned number = transfer->registers[i];
        if (number != FP && number != LR)
            continue;
        int64_t *saved = number == FP ? &layout->saved_fp_distance : &layout->return_distance;
        bool is_lost = number == FP ? layout->caller_fp_lost : state->return_lost;
        if (transfer->loads) {
            overwrite(state, number);
            if (in_frame && *saved == distance)
                *saved = 0;
        } else if (in_frame && distance > 0 && !*saved && !is_lost) {
            *saved = distance;
        }
    }
    if (transfer->base == SP)
        layout->sp_distance -= transfer->base_change;
    else if (transfer->base_change)
        overwrite(state, transfer->base);
}

/* add and sub with a constant, which is also how sp is moved to or from another register. */
static void apply_addition(struct aarch64_frame_state *state, uint32_t word)
{
    struct frame_layout *layout = &state->layout;
    unsigned destination = bits(word, 0, 5);
    int64_t distance, constant = (int64_t)bits(word, 10, 12) << (bits(word, 22, 1) ? 12 : 0);
    bool known = distance_of(layout, bits(word, 5, 5), &distance);
    distance += bits(word, 30, 1) ? constant : -constant;
    overwrite(state, destination);
    if (destination == SP) {
        layout->sp_known = known;
        layout->sp_distance = distance;
    } else if (destination == FP) {
        layout->fp_known = known;
        layout->fp_distance = distance;
    }
}

/* In most instructions register 31 is the zero register. It is sp in these. */
static bool may_write_sp(uint32_t word)
{
    bool adds_register = (word & 0x3fe00000) == 0x0b200000;
    bool masks = (word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3;
    bool adds_vector_lengths = (word & 0xffa0f800) == 0x04205000;
    return adds_register || masks || adds_vector_lengths;
}

static void apply(struct aarch64_frame_state *state, uint32_t word)
{
    struct load_store transfer;
    unsigned destination = bits(word, 0, 5);
    if (is_direct_call(word) || is_indirect_call(word))
        overwrite(state, LR);
    else if (decode_pair(word, &transfer) || decode_single(word, &transfer))
        apply_transfer(state, &transfer);
    else if ((word & 0xbf800000) == 0x91000000)
        apply_addition(state, word);
    else if (destination == SP && may_write_sp(word))
        state->layout.sp_known = false;
    else if (is_computation(word))
        overwrite(state, destination);
}

/* True if `known` changed. */
static bool merge(struct aarch64_frame_state *known, const struct aarch64_frame_state *other)
{
    struct frame_layout *ours = &known->layout;
    const struct frame_layout *theirs = &other->layout;
    if (!known->reached) {
        *known = *other;
        return true;
    }
    bool loses_return =
        !known->return_lost && (other->return_lost || ours->return_distance != theirs->return_distance);
    known->return_lost |= loses_return;
    return frame_layout_merge(ours, theirs) || loses_return;
}

static void flow_to(struct aarch64_analysis *analysis, size_t index, const struct aarch64_frame_state *state)
{
    if (index < analysis->count && merge(&analysis->states[index], state))
        VECTOR_PUSH(&analysis->queue, index);
}

static void visit(struct aarch64_analysis *analysis, size_t index)
{
    uint32_t word = instruction_at(analysis->code + index * INSTRUCTION_SIZE);
    struct aarch64_frame_state state = analysis->states[index];
    bool traps = (word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0; /* brk, udf */
    if (is_return(word) || traps)
        return;
    if (is_indirect_jump(word)) {
        if (!state.layout.sp_known || state.layout.sp_distance) /* not a tail call */
            merge(&analysis->at_switch, &state);
        return;
    }
    int64_t jump;
    if (is_branch(word, &jump))
        flow_to(analysis, index + (size_t)jump, &state);
    else
        apply(&state, word);
    if (!is_direct_jump(word))
        flow_to(analysis, index + 1, &state);
}

static void analyze_from(struct aarch64_analysis *analysis, size_t index, struct aarch64_frame_state state)
{
    flow_to(analysis, index, &state);
    while (analysis->queue.count)
        visit(analysis, analysis->queue.items[--analysis->queue.count]);
}

bool aarch64_analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout)
{
    struct aarch64_analysis analysis = {.code = code, .count = size / INSTRUCTION_SIZE};
    if (offset / INSTRUCTION_SIZE >= analysis.count || size > LARGEST_FUNCTION)
        return false;
    AUTO_FREE struct aarch64_frame_state *states = analysis.states = xcalloc(analysis.count, sizeof *states);
    analyze_from(&analysis, 0, (struct aarch64_frame_state){.reached = true, .layout.sp_known = true});

    /* The cases of a switch are the code that no direct path reaches. */
    for (size_t index = 0; analysis.at_switch.reached && index < analysis.count; index++)
        if (!states[index].reached && instruction_at(code + index * INSTRUCTION_SIZE) != NOP)
            analyze_from(&analysis, index, analysis.at_switch);
    VECTOR_FREE(&analysis.queue);

    const struct aarch64_frame_state *state = &states[offset / INSTRUCTION_SIZE];
    *layout = state->layout;
    return state->reached && !state->return_lost;
}
