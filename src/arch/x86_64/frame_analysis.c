/* Follows sp and the frame pointer along every path through a function. Where paths disagree, as after
 * alloca, the value is unknown. */
#include "../layout_merge.h"
#include "frame_effect.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"
#include "x86.h"

enum { LARGEST_FUNCTION = 1 << 18 };

struct flow_edge {
    size_t offset;
    struct x86_frame_state state;
};

struct x86_analysis {
    struct x86_decoder decoder;
    struct code_part hot, cold; /* offsets run through the first, then the second */
    size_t size;
    struct x86_frame_state *states;
    struct x86_frame_state at_switch; /* where the function jumps through a table */
    struct x86_frame_state in_body;   /* at the call that has the least on the stack */
    bool has_dynamic_calls, enters_cold;
    VECTOR(size_t) queue;
    VECTOR(struct flow_edge) deferred; /* edges after calls that may never return */
};

/* True if `known` changed. */
static bool merge(struct x86_frame_state *known, const struct x86_frame_state *other)
{

    if (!known->reached) {
        *known = *other;
        known->length = 0;
        return true;
    }
    return frame_layout_merge(&known->layout, &other->layout);
}

static void flow_to(struct x86_analysis *analysis, uint64_t offset, const struct x86_frame_state *state)
{
    if (offset < analysis->size && merge(&analysis->states[offset], state))
        VECTOR_PUSH(&analysis->queue, offset);
}

static bool decode(struct x86_analysis *analysis, size_t offset)
{
    const struct code_part *part = offset < analysis->hot.size ? &analysis->hot : &analysis->cold;
    size_t inside = offset < analysis->hot.size ? offset : offset - analysis->hot.size;
    return inside < part->size && disassembler_decode(&analysis->decoder.disassembler, part->code + inside,
                                                      part->size - inside, part->address + inside);
}

static void jump_to(struct x86_analysis *analysis, uint64_t address, const struct x86_frame_state *state)
{
    if (address - analysis->hot.address < analysis->hot.size) {
        flow_to(analysis, address - analysis->hot.address, state);
    } else if (address - analysis->cold.address < analysis->cold.size && state->layout.fp_known) {
        analysis->enters_cold = true;
        flow_to(analysis, analysis->hot.size + (address - analysis->cold.address), state);
    }
}

static void note_call(struct x86_analysis *analysis, const struct x86_frame_state *state)
{
    const struct frame_layout *layout = &state->layout;
    analysis->has_dynamic_calls |= !layout->sp_known && !layout->sp_slack;
    if (layout->fp_known &&
        (!analysis->in_body.reached || layout->sp_distance < analysis->in_body.layout.sp_distance))
        analysis->in_body = *state;
}

/* Nothing pops the arguments of a call that never returns, and what follows it is another path's code. */
static void flow_past_arguments(struct x86_analysis *analysis, size_t offset,
                                const struct x86_frame_state *state)
{
    if (!decode(analysis, offset))
        return;
    unsigned next = analysis->decoder.disassembler.instruction->id;
    if ((next == X86_INS_ADD || next == X86_INS_POP) &&
        disassembler_writes(&analysis->decoder.disassembler, analysis->decoder.sp))
        flow_to(analysis, offset, state);
    else
        VECTOR_PUSH(&analysis->deferred, (struct flow_edge){offset, *state});
}

static void visit(struct x86_analysis *analysis, size_t offset)
{
    if (!decode(analysis, offset))
        return;
    const cs_insn *instruction = analysis->decoder.disassembler.instruction;
    const cs_x86_op *target = instruction->detail->x86.operands;
    analysis->states[offset].length = instruction->size;
    struct x86_frame_state state = analysis->states[offset];
    bool ends_probe_loop = state.ends_probe_loop, is_call = instruction->id == X86_INS_CALL;
    bool has_arguments = is_call && state.has_pushed && state.layout.fp_known;
    state.ends_probe_loop = false;

    if (disassembler_in_group(&analysis->decoder.disassembler, CS_GRP_RET) || x86_is_trap(instruction))
        return;
    if (!disassembler_in_group(&analysis->decoder.disassembler, CS_GRP_JUMP))
        x86_apply(&analysis->decoder, &state);
    else if (ends_probe_loop && instruction->id == X86_INS_JNE &&
             (uint64_t)target->imm < instruction->address)
        state.layout.sp_distance = state.limit_distance;
    else if (target->type == X86_OP_IMM)
        jump_to(analysis, (uint64_t)target->imm, &state);
    else if (!state.layout.sp_known ||
             state.layout.sp_distance != analysis->decoder.word) /* not a tail call */
        merge(&analysis->at_switch, &state);
    if (is_call)
        note_call(analysis, &state);

    size_t next = offset + instruction->size;
    if (instruction->id == X86_INS_JMP || next == analysis->hot.size)
        return;
    if (has_arguments)
        flow_past_arguments(analysis, next, &state);
    else
        flow_to(analysis, next, &state);
}

static void drain(struct x86_analysis *analysis)
{
    while (analysis->queue.count || analysis->deferred.count) {
        if (analysis->queue.count) {
            visit(analysis, analysis->queue.items[--analysis->queue.count]);
            continue;
        }
        const struct flow_edge *edge = &analysis->deferred.items[--analysis->deferred.count];
        const struct x86_frame_state *there = &analysis->states[edge->offset];
        if (!there->reached || !edge->state.layout.sp_known ||
            there->layout.sp_distance >= edge->state.layout.sp_distance)
            flow_to(analysis, edge->offset, &edge->state);
    }
}

/* The code that no direct path reaches: the cases of a switch, and the landing pads of exceptions. */
static void visit_unreached(struct x86_analysis *analysis, struct x86_frame_state entry)
{
    for (size_t offset = 0, length; decode(analysis, offset); offset += length) {
        if (offset >= analysis->hot.size && !analysis->enters_cold)
            return;
        length = analysis->decoder.disassembler.instruction->size;
        if (!analysis->states[offset].reached &&
            analysis->decoder.disassembler.instruction->id != X86_INS_NOP) {
            flow_to(analysis, offset, &entry);
            drain(analysis);
        }
    }
}

static bool layout_at(const struct x86_analysis *analysis, size_t offset, struct frame_layout *layout)
{
    enum { LONGEST_INSTRUCTION = 15 };
    for (size_t back = 0; back <= MIN(offset, LONGEST_INSTRUCTION); back++) {
        const struct x86_frame_state *state = &analysis->states[offset - back];
        if (state->reached && (back == 0 || state->length > back)) {
            *layout = state->layout;
            return true;
        }
    }
    return false;
}

static bool analyze(struct code_part hot, struct code_part cold, size_t offset, struct frame_layout *layout,
                    const struct arch *arch)
{
    int word = (int)arch->word_size;
    struct x86_analysis analysis = {.hot = hot, .cold = cold, .size = hot.size + cold.size};
    if (offset >= analysis.size || analysis.size > LARGEST_FUNCTION ||
        !x86_decoder_open(&analysis.decoder, arch))
        return false;
    AUTO_FREE struct x86_frame_state *states = analysis.states = xcalloc(analysis.size, sizeof *states);

    flow_to(&analysis, 0,
            &(struct x86_frame_state){
                .reached = true, .layout = {.sp_known = true, .sp_distance = word, .return_distance = word}});
    drain(&analysis);
    if (analysis.at_switch.reached)
        visit_unreached(&analysis, analysis.at_switch);
    else if (analysis.in_body.reached && !analysis.has_dynamic_calls && !layout_at(&analysis, offset, layout))
        visit_unreached(&analysis, analysis.in_body);

    VECTOR_FREE(&analysis.queue);
    VECTOR_FREE(&analysis.deferred);
    disassembler_close(&analysis.decoder.disassembler);
    return layout_at(&analysis, offset, layout);
}

bool x86_analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout,
                       const struct arch *arch)
{
    return analyze((struct code_part){code, size}, (struct code_part){0}, offset, layout, arch);
}

bool x86_analyze_cold_frame(struct code_part hot, struct code_part cold, size_t offset,
                            struct frame_layout *layout, const struct arch *arch)
{
    return analyze(hot, cold, hot.size + offset, layout, arch);
}
