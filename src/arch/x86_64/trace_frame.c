/* Follows sp and the frame pointer along every path through a function. Where paths disagree, as after
 * alloca, the value is unknown. */
#include "frame_effect.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"
#include "x86.h"

enum { LARGEST_FUNCTION = 1 << 18 };

struct edge {
    size_t offset;
    struct state state;
};

struct tracer {
    struct decoder decoder;
    struct code_part hot, cold; /* offsets run through the first, then the second */
    size_t size;
    struct state *states;
    struct state at_switch; /* where the function jumps through a table */
    struct state in_body;   /* at the call that has the least on the stack */
    bool has_dynamic_calls, enters_cold;
    VECTOR(size_t) queue;
    VECTOR(struct edge) doubtful; /* past calls that may never return */
};

/* True if `known` changed. */
static bool merge(struct state *known, const struct state *other)
{
    struct frame_layout *ours = &known->layout;
    const struct frame_layout *theirs = &other->layout;
    if (!known->reached) {
        *known = *other;
        known->length = 0;
        return true;
    }
    bool loses_sp = ours->sp_known && (!theirs->sp_known || ours->sp_distance != theirs->sp_distance);
    bool loses_fp = ours->fp_known && (!theirs->fp_known || ours->fp_distance != theirs->fp_distance);
    bool loses_caller_fp = !ours->caller_fp_lost &&
                           (theirs->caller_fp_lost || ours->saved_fp_distance != theirs->saved_fp_distance);
    bool loses_slack =
        ours->sp_slack && (ours->sp_slack != theirs->sp_slack || ours->sp_distance != theirs->sp_distance);
    if (loses_slack)
        ours->sp_slack = 0;
    ours->sp_known &= !loses_sp;
    ours->fp_known &= !loses_fp;
    ours->caller_fp_lost |= loses_caller_fp;
    return loses_sp || loses_slack || loses_fp || loses_caller_fp;
}

static void flow_to(struct tracer *tracer, uint64_t offset, const struct state *state)
{
    if (offset < tracer->size && merge(&tracer->states[offset], state))
        VECTOR_PUSH(&tracer->queue, offset);
}

static bool decode(struct tracer *tracer, size_t offset)
{
    const struct code_part *part = offset < tracer->hot.size ? &tracer->hot : &tracer->cold;
    size_t inside = offset < tracer->hot.size ? offset : offset - tracer->hot.size;
    return inside < part->size && disassembler_decode(&tracer->decoder.disassembler, part->code + inside,
                                                      part->size - inside, part->address + inside);
}

static void jump_to(struct tracer *tracer, uint64_t address, const struct state *state)
{
    if (address - tracer->hot.address < tracer->hot.size) {
        flow_to(tracer, address - tracer->hot.address, state);
    } else if (address - tracer->cold.address < tracer->cold.size && state->layout.fp_known) {
        tracer->enters_cold = true;
        flow_to(tracer, tracer->hot.size + (address - tracer->cold.address), state);
    }
}

static void note_call(struct tracer *tracer, const struct state *state)
{
    const struct frame_layout *layout = &state->layout;
    tracer->has_dynamic_calls |= !layout->sp_known && !layout->sp_slack;
    if (layout->fp_known &&
        (!tracer->in_body.reached || layout->sp_distance < tracer->in_body.layout.sp_distance))
        tracer->in_body = *state;
}

/* Nothing pops the arguments of a call that never returns, and what follows it is another path's code. */
static void flow_past_arguments(struct tracer *tracer, size_t offset, const struct state *state)
{
    if (!decode(tracer, offset))
        return;
    unsigned next = tracer->decoder.disassembler.instruction->id;
    if ((next == X86_INS_ADD || next == X86_INS_POP) &&
        disassembler_writes(&tracer->decoder.disassembler, tracer->decoder.sp))
        flow_to(tracer, offset, state);
    else
        VECTOR_PUSH(&tracer->doubtful, (struct edge){offset, *state});
}

static void visit(struct tracer *tracer, size_t offset)
{
    if (!decode(tracer, offset))
        return;
    const cs_insn *instruction = tracer->decoder.disassembler.instruction;
    const cs_x86_op *target = instruction->detail->x86.operands;
    tracer->states[offset].length = instruction->size;
    struct state state = tracer->states[offset];
    bool ends_probe_loop = state.ends_probe_loop, is_call = instruction->id == X86_INS_CALL;
    bool has_arguments = is_call && state.has_pushed && state.layout.fp_known;
    state.ends_probe_loop = false;

    if (disassembler_in_group(&tracer->decoder.disassembler, CS_GRP_RET) || x86_is_trap(instruction))
        return;
    if (!disassembler_in_group(&tracer->decoder.disassembler, CS_GRP_JUMP))
        x86_apply(&tracer->decoder, &state);
    else if (ends_probe_loop && instruction->id == X86_INS_JNE &&
             (uint64_t)target->imm < instruction->address)
        state.layout.sp_distance = state.limit_distance;
    else if (target->type == X86_OP_IMM)
        jump_to(tracer, (uint64_t)target->imm, &state);
    else if (!state.layout.sp_known || state.layout.sp_distance != tracer->decoder.word) /* not a tail call */
        merge(&tracer->at_switch, &state);
    if (is_call)
        note_call(tracer, &state);

    size_t next = offset + instruction->size;
    if (instruction->id == X86_INS_JMP || next == tracer->hot.size)
        return;
    if (has_arguments)
        flow_past_arguments(tracer, next, &state);
    else
        flow_to(tracer, next, &state);
}

static void drain(struct tracer *tracer)
{
    while (tracer->queue.count || tracer->doubtful.count) {
        if (tracer->queue.count) {
            visit(tracer, tracer->queue.items[--tracer->queue.count]);
            continue;
        }
        const struct edge *edge = &tracer->doubtful.items[--tracer->doubtful.count];
        const struct state *there = &tracer->states[edge->offset];
        if (!there->reached || !edge->state.layout.sp_known ||
            there->layout.sp_distance >= edge->state.layout.sp_distance)
            flow_to(tracer, edge->offset, &edge->state);
    }
}

/* The code that no direct path reaches: the cases of a switch, and where exceptions land. */
static void visit_unreached(struct tracer *tracer, struct state entry)
{
    for (size_t offset = 0, length; decode(tracer, offset); offset += length) {
        if (offset >= tracer->hot.size && !tracer->enters_cold)
            return;
        length = tracer->decoder.disassembler.instruction->size;
        if (!tracer->states[offset].reached && tracer->decoder.disassembler.instruction->id != X86_INS_NOP) {
            flow_to(tracer, offset, &entry);
            drain(tracer);
        }
    }
}

static bool layout_at(const struct tracer *tracer, size_t offset, struct frame_layout *layout)
{
    enum { LONGEST_INSTRUCTION = 15 };
    for (size_t back = 0; back <= MIN(offset, LONGEST_INSTRUCTION); back++) {
        const struct state *state = &tracer->states[offset - back];
        if (state->reached && (back == 0 || state->length > back)) {
            *layout = state->layout;
            return true;
        }
    }
    return false;
}

static bool trace(struct code_part hot, struct code_part cold, size_t offset, struct frame_layout *layout,
                  const struct arch *arch)
{
    int word = (int)arch->word_size;
    struct tracer tracer = {.hot = hot, .cold = cold, .size = hot.size + cold.size};
    if (offset >= tracer.size || tracer.size > LARGEST_FUNCTION || !x86_decoder_open(&tracer.decoder, arch))
        return false;
    AUTO_FREE struct state *states = tracer.states = xcalloc(tracer.size, sizeof *states);

    flow_to(&tracer, 0,
            &(struct state){.reached = true,
                            .layout = {.sp_known = true, .sp_distance = word, .return_distance = word}});
    drain(&tracer);
    if (tracer.at_switch.reached)
        visit_unreached(&tracer, tracer.at_switch);
    else if (tracer.in_body.reached && !tracer.has_dynamic_calls && !layout_at(&tracer, offset, layout))
        visit_unreached(&tracer, tracer.in_body);

    VECTOR_FREE(&tracer.queue);
    VECTOR_FREE(&tracer.doubtful);
    disassembler_close(&tracer.decoder.disassembler);
    return layout_at(&tracer, offset, layout);
}

bool x86_trace_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout,
                     const struct arch *arch)
{
    return trace((struct code_part){code, size}, (struct code_part){0}, offset, layout, arch);
}

bool x86_trace_cold_frame(struct code_part hot, struct code_part cold, size_t offset,
                          struct frame_layout *layout, const struct arch *arch)
{
    return trace(hot, cold, hot.size + offset, layout, arch);
}
