/* Applies one decoded x86 instruction to a frame layout. */
#include "frame_effect.h"

enum { LARGEST_ALIGNMENT = 4096 };

bool x86_decoder_open(struct x86_decoder *decoder, const struct arch *arch)
{
    decoder->word = (int)arch->word_size;
    decoder->sp = arch->word_size == 8 ? X86_REG_RSP : X86_REG_ESP;
    decoder->fp = arch->word_size == 8 ? X86_REG_RBP : X86_REG_EBP;
    struct error *error = disassembler_open(&decoder->disassembler, arch->elf_machine);
    bool is_open = !error;
    error_free(error);
    return is_open;
}

static bool is_register(const cs_x86_op *operand, unsigned number)
{
    return operand->type == X86_OP_REG && operand->reg == number;
}

/* The distance below the CFA of what `mov` or `lea` copies, if that is a place in the frame. */
static bool source_distance(const struct x86_decoder *decoder, const cs_insn *instruction,
                            const struct frame_layout *layout, int64_t *distance)
{
    const cs_x86_op *source = &instruction->detail->x86.operands[0];
    bool is_lea = instruction->id == X86_INS_LEA && source->mem.index == X86_REG_INVALID;
    if (!is_lea && !(instruction->id == X86_INS_MOV && source->type == X86_OP_REG))
        return false;
    unsigned base = is_lea ? source->mem.base : source->reg;
    *distance =
        (base == decoder->sp ? layout->sp_distance : layout->fp_distance) - (is_lea ? source->mem.disp : 0);
    return base == decoder->sp ? layout->sp_known : base == decoder->fp && layout->fp_known;
}

static void overwrite_fp(struct frame_layout *layout)
{
    layout->fp_known = false;
    layout->caller_fp_lost |= layout->saved_fp_distance == 0;
}

static void pop(const struct x86_decoder *decoder, struct frame_layout *layout, bool into_fp)
{
    if (into_fp && layout->sp_known && layout->sp_distance == layout->saved_fp_distance) {
        layout->saved_fp_distance = 0;
        layout->fp_known = false;
    } else if (into_fp) {
        overwrite_fp(layout);
    }
    layout->sp_distance -= decoder->word;
}

/* Operands are in AT&T's order: the source, then the destination. */
static void apply_two_operands(const struct x86_decoder *decoder, const cs_insn *instruction,
                               struct x86_frame_state *state)
{
    struct frame_layout *layout = &state->layout;
    const cs_x86_op *source = &instruction->detail->x86.operands[0], *destination = source + 1;
    int64_t distance = 0;
    bool from_frame = source_distance(decoder, instruction, layout, &distance);
    bool adds_constant =
        (instruction->id == X86_INS_SUB || instruction->id == X86_INS_ADD) && source->type == X86_OP_IMM;
    int64_t growth = !adds_constant                   ? 0
                     : instruction->id == X86_INS_SUB ? (int32_t)source->imm
                                                      : -(int64_t)(int32_t)source->imm;

    if (instruction->id == X86_INS_CMP) {
        unsigned limit = state->limit_register;
        state->ends_probe_loop =
            limit && ((is_register(source, limit) && is_register(destination, decoder->sp)) ||
                      (is_register(source, decoder->sp) && is_register(destination, limit)));
    } else if (is_register(destination, decoder->sp)) {
        int64_t alignment =
            instruction->id == X86_INS_AND && source->type == X86_OP_IMM ? -(int64_t)(int32_t)source->imm : 0;
        if (layout->sp_known && alignment > decoder->word && alignment <= LARGEST_ALIGNMENT) {
            layout->sp_known = false;
            layout->sp_slack = alignment - decoder->word;
            return;
        }
        state->has_pushed = false;
        layout->sp_slack = adds_constant ? layout->sp_slack : 0;
        layout->sp_known = adds_constant ? layout->sp_known : from_frame;
        layout->sp_distance = adds_constant ? layout->sp_distance + growth : distance;
    } else if (is_register(destination, decoder->fp) && from_frame) {
        overwrite_fp(layout);
        layout->fp_known = true;
        layout->fp_distance = distance;
    } else if (from_frame && destination->type == X86_OP_REG) {
        state->limit_register = destination->reg;
        state->limit_distance = distance;
    } else if (adds_constant && is_register(destination, state->limit_register)) {
        state->limit_distance += growth;
    } else if (disassembler_writes(&decoder->disassembler, state->limit_register)) {
        state->limit_register = X86_REG_INVALID;
    }
}

void x86_apply(const struct x86_decoder *decoder, struct x86_frame_state *state)
{
    const cs_insn *instruction = decoder->disassembler.instruction;
    struct frame_layout *layout = &state->layout;
    const cs_x86 *x86 = &instruction->detail->x86;
    bool of_fp = x86->op_count == 1 && is_register(x86->operands, decoder->fp);
    bool fp_was_known = layout->fp_known;
    switch (instruction->id) {
    case X86_INS_PUSH:
        state->has_pushed = true;
        layout->sp_distance += decoder->word;
        if (of_fp && layout->sp_known && !layout->saved_fp_distance && !layout->caller_fp_lost)
            layout->saved_fp_distance = layout->sp_distance;
        return;
    case X86_INS_LEAVE:
        layout->sp_slack = 0;
        layout->sp_known = layout->fp_known;
        layout->sp_distance = layout->fp_distance;
        pop(decoder, layout, true);
        return;
    case X86_INS_POP:
        pop(decoder, layout, of_fp);
        layout->sp_known &= !is_register(x86->operands, decoder->sp);
        return;
    case X86_INS_CALL: /* one to the next instruction only pushes the pc */
        if (x86->operands->type == X86_OP_IMM &&
            (uint64_t)x86->operands->imm == instruction->address + instruction->size)
            layout->sp_distance += decoder->word;
        state->limit_register = X86_REG_INVALID;
        state->has_pushed = false;
        return;
    default:
        break;
    }

    const struct disassembler *decoded = &decoder->disassembler;
    int64_t distance;
    bool sets_fp = x86->op_count == 2 && source_distance(decoder, instruction, layout, &distance) &&
                   is_register(&x86->operands[1], decoder->fp);
    if (x86->op_count == 2)
        apply_two_operands(decoder, instruction, state);
    if (!sets_fp && (fp_was_known || !layout->saved_fp_distance) &&
        (disassembler_writes(decoded, X86_REG_RBP) || disassembler_writes(decoded, X86_REG_EBP)))
        overwrite_fp(layout);
    if (!(x86->op_count == 2 && is_register(&x86->operands[1], decoder->sp)) &&
        disassembler_writes(decoded, decoder->sp)) {
        layout->sp_known = false;
        layout->sp_slack = 0;
    }
}
