/* What one instruction does to sp and the frame pointer. */
#pragma once

#include "hstack/arch/arch.h"
#include "hstack/arch/disassembler.h"

struct x86_decoder {
    struct disassembler disassembler;
    int word;
    unsigned sp, fp; /* Capstone's numbers */
};

/* Before an instruction. */
struct x86_frame_state {
    bool reached;
    uint8_t length; /* of the instruction, once decoded */
    struct frame_layout layout;

    /* Stack-clash protection lowers sp in a loop, until it equals a register that was set before. */
    unsigned limit_register;
    int64_t limit_distance;
    bool ends_probe_loop;

    bool has_pushed; /* since the last call */
};

/* False without Capstone. */
bool x86_decoder_open(struct x86_decoder *decoder, const struct arch *arch);

/* Moves `state` past the instruction last decoded, which is no jump. */
void x86_apply(const struct x86_decoder *decoder, struct x86_frame_state *state);

static inline bool x86_is_trap(const cs_insn *instruction)
{
    return instruction->id == X86_INS_UD2 || instruction->id == X86_INS_HLT ||
           instruction->id == X86_INS_INT3;
}
