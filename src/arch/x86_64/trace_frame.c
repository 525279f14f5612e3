/* Follows sp and the frame pointer along every path through a function. Where paths disagree, as after
 * alloca, the value is unknown. */
#include "hstack/arch/disassembler.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/vector.h"
#include "x86.h"

enum { LARGEST_FUNCTION = 1 << 18 };

/* Before an instruction. */
struct state {
    bool reached;
    uint8_t length; /* of the instruction, once decoded */
    struct frame_layout layout;

    /* Stack-clash protection lowers sp in a loop, until it equals a register that was set before. */
    unsigned limit_register;
    int64_t limit_distance;
    bool ends_probe_loop;
};

struct tracer {
    struct disassembler disassembler;
    const uint8_t *code;
    size_t size;
    int word;
    unsigned sp, fp; /* Capstone's numbers */
    struct state *states;
    struct state at_switch; /* where the function jumps through a table */
    VECTOR(size_t) queue;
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
    ours->sp_known &= !loses_sp;
    ours->fp_known &= !loses_fp;
    ours->caller_fp_lost |= loses_caller_fp;
    return loses_sp || loses_fp || loses_caller_fp;
}

static void flow_to(struct tracer *tracer, uint64_t offset, const struct state *state)
{
    if (offset < tracer->size && merge(&tracer->states[offset], state))
        VECTOR_PUSH(&tracer->queue, offset);
}

static bool is_register(const cs_x86_op *operand, unsigned number)
{
    return operand->type == X86_OP_REG && operand->reg == number;
}

/* The distance below the CFA of what `mov` or `lea` copies, if that is a place in the frame. */
static bool source_distance(const struct tracer *tracer, const cs_insn *instruction,
                            const struct frame_layout *layout, int64_t *distance)
{
    const cs_x86_op *source = &instruction->detail->x86.operands[0];
    bool is_lea = instruction->id == X86_INS_LEA && source->mem.index == X86_REG_INVALID;
    if (!is_lea && !(instruction->id == X86_INS_MOV && source->type == X86_OP_REG))
        return false;
    unsigned base = is_lea ? source->mem.base : source->reg;
    *distance =
        (base == tracer->sp ? layout->sp_distance : layout->fp_distance) - (is_lea ? source->mem.disp : 0);
    return base == tracer->sp ? layout->sp_known : base == tracer->fp && layout->fp_known;
}

static void overwrite_fp(struct frame_layout *layout)
{
    layout->fp_known = false;
    layout->caller_fp_lost |= layout->saved_fp_distance == 0;
}

static void pop(const struct tracer *tracer, struct frame_layout *layout, bool into_fp)
{
    if (into_fp && layout->sp_known && layout->sp_distance == layout->saved_fp_distance) {
        layout->saved_fp_distance = 0;
        layout->fp_known = false;
    } else if (into_fp) {
        overwrite_fp(layout);
    }
    layout->sp_distance -= tracer->word;
}

/* Operands are in AT&T's order: the source, then the destination. */
static void apply_two_operands(const struct tracer *tracer, const cs_insn *instruction, struct state *state)
{
    struct frame_layout *layout = &state->layout;
    const cs_x86_op *source = &instruction->detail->x86.operands[0], *destination = source + 1;
    int64_t distance = 0;
    bool from_frame = source_distance(tracer, instruction, layout, &distance);
    bool adds_constant =
        (instruction->id == X86_INS_SUB || instruction->id == X86_INS_ADD) && source->type == X86_OP_IMM;
    int64_t growth = !adds_constant                   ? 0
                     : instruction->id == X86_INS_SUB ? (int32_t)source->imm
                                                      : -(int64_t)(int32_t)source->imm;

    if (instruction->id == X86_INS_CMP) {
        unsigned limit = state->limit_register;
        state->ends_probe_loop =
            limit && ((is_register(source, limit) && is_register(destination, tracer->sp)) ||
                      (is_register(source, tracer->sp) && is_register(destination, limit)));
    } else if (is_register(destination, tracer->sp)) {
        layout->sp_known = adds_constant ? layout->sp_known : from_frame;
        layout->sp_distance = adds_constant ? layout->sp_distance + growth : distance;
    } else if (is_register(destination, tracer->fp) && from_frame) {
        overwrite_fp(layout);
        layout->fp_known = true;
        layout->fp_distance = distance;
    } else if (from_frame && destination->type == X86_OP_REG) {
        state->limit_register = destination->reg;
        state->limit_distance = distance;
    } else if (adds_constant && is_register(destination, state->limit_register)) {
        state->limit_distance += growth;
    } else if (disassembler_writes(&tracer->disassembler, state->limit_register)) {
        state->limit_register = X86_REG_INVALID;
    }
}

static void apply(const struct tracer *tracer, const cs_insn *instruction, struct state *state)
{
    struct frame_layout *layout = &state->layout;
    const cs_x86 *x86 = &instruction->detail->x86;
    bool of_fp = x86->op_count == 1 && is_register(x86->operands, tracer->fp);
    bool fp_was_known = layout->fp_known;
    switch (instruction->id) {
    case X86_INS_PUSH:
        layout->sp_distance += tracer->word;
        if (of_fp && layout->sp_known && !layout->saved_fp_distance && !layout->caller_fp_lost)
            layout->saved_fp_distance = layout->sp_distance;
        return;
    case X86_INS_LEAVE:
        layout->sp_known = layout->fp_known;
        layout->sp_distance = layout->fp_distance;
        pop(tracer, layout, true);
        return;
    case X86_INS_POP:
        pop(tracer, layout, of_fp);
        layout->sp_known &= !is_register(x86->operands, tracer->sp);
        return;
    case X86_INS_CALL: /* one to the next instruction only pushes the pc */
        if (x86->operands->type == X86_OP_IMM &&
            (uint64_t)x86->operands->imm == instruction->address + instruction->size)
            layout->sp_distance += tracer->word;
        state->limit_register = X86_REG_INVALID;
        return;
    default:
        break;
    }

    const struct disassembler *decoded = &tracer->disassembler;
    int64_t distance;
    bool sets_fp = x86->op_count == 2 && source_distance(tracer, instruction, layout, &distance) &&
                   is_register(&x86->operands[1], tracer->fp);
    if (x86->op_count == 2)
        apply_two_operands(tracer, instruction, state);
    if (!sets_fp && (fp_was_known || !layout->saved_fp_distance) &&
        (disassembler_writes(decoded, X86_REG_RBP) || disassembler_writes(decoded, X86_REG_EBP)))
        overwrite_fp(layout);
    if (!(x86->op_count == 2 && is_register(&x86->operands[1], tracer->sp)) &&
        disassembler_writes(decoded, tracer->sp))
        layout->sp_known = false;
}

static bool decode(struct tracer *tracer, size_t offset)
{
    return disassembler_decode(&tracer->disassembler, tracer->code + offset, tracer->size - offset, offset);
}

static void visit(struct tracer *tracer, size_t offset)
{
    if (!decode(tracer, offset))
        return;
    const cs_insn *instruction = tracer->disassembler.instruction;
    const cs_x86_op *target = instruction->detail->x86.operands;
    tracer->states[offset].length = instruction->size;
    struct state state = tracer->states[offset];
    bool ends_probe_loop = state.ends_probe_loop;
    state.ends_probe_loop = false;

    if (disassembler_in_group(&tracer->disassembler, CS_GRP_RET) || instruction->id == X86_INS_UD2 ||
        instruction->id == X86_INS_HLT || instruction->id == X86_INS_INT3)
        return;
    if (!disassembler_in_group(&tracer->disassembler, CS_GRP_JUMP))
        apply(tracer, instruction, &state);
    else if (ends_probe_loop && instruction->id == X86_INS_JNE && (uint64_t)target->imm < offset)
        state.layout.sp_distance = state.limit_distance;
    else if (target->type == X86_OP_IMM)
        flow_to(tracer, (uint64_t)target->imm, &state);
    else if (!state.layout.sp_known || state.layout.sp_distance != tracer->word) /* not a tail call */
        merge(&tracer->at_switch, &state);
    if (instruction->id != X86_INS_JMP)
        flow_to(tracer, offset + instruction->size, &state);
}

static void drain(struct tracer *tracer)
{
    while (tracer->queue.count)
        visit(tracer, tracer->queue.items[--tracer->queue.count]);
}

/* The cases of a switch are the code that no direct path reaches. */
static void visit_cases(struct tracer *tracer)
{
    for (size_t offset = 0, length; offset < tracer->size && decode(tracer, offset); offset += length) {
        length = tracer->disassembler.instruction->size;
        if (!tracer->states[offset].reached && tracer->disassembler.instruction->id != X86_INS_NOP) {
            flow_to(tracer, offset, &tracer->at_switch);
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

bool x86_trace_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout,
                     const struct arch *arch)
{
    int word = (int)arch->word_size;
    struct tracer tracer = {.code = code,
                            .size = size,
                            .word = word,
                            .sp = word == 8 ? X86_REG_RSP : X86_REG_ESP,
                            .fp = word == 8 ? X86_REG_RBP : X86_REG_EBP};
    if (offset >= size || size > LARGEST_FUNCTION)
        return false;
    struct error *error = disassembler_open(&tracer.disassembler, arch->elf_machine);
    if (error) {
        error_free(error);
        return false;
    }
    AUTO_FREE struct state *states = tracer.states = xcalloc(size, sizeof *states);

    flow_to(&tracer, 0,
            &(struct state){.reached = true,
                            .layout = {.sp_known = true, .sp_distance = word, .return_distance = word}});
    drain(&tracer);
    if (tracer.at_switch.reached)
        visit_cases(&tracer);

    VECTOR_FREE(&tracer.queue);
    disassembler_close(&tracer.disassembler);
    return layout_at(&tracer, offset, layout);
}
