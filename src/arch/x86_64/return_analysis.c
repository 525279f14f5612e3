/* Finds the frame of code that has neither symbols nor unwind tables, such as Alpine's musl. Where its
 * function starts is unknown, so this follows the paths from the address to a return. */
#include "frame_effect.h"
#include "hstack/base/vector.h"
#include "x86.h"

#include <limits.h>

enum { MOST_INSTRUCTIONS = 4000, ENOUGH_RETURNS = 4 };

/* Marker distances for sp and the frame pointer at the start. Each later distance is near its origin. */
#define SP_ORIGIN (INT64_C(1) << 40)
#define FP_ORIGIN (INT64_C(1) << 50)

struct return_path {
    size_t offset;
    struct x86_frame_state state;
    int64_t shallowest_call; /* the least sp_distance at any call on the path */
    int64_t fp_popped_from;
};

struct return_search {
    struct x86_decoder decoder;
    const uint8_t *code;
    size_t size, steps;
    uint8_t *seen; /* a bit for each offset */
    VECTOR(struct return_path) paths;
    unsigned returns;
    bool disagrees;
    struct frame_layout found;
};

static void note_return(struct return_search *search, const struct return_path *path)
{
    /* No call is made with sp at the return address, so such a path has passed a call that never returns. */
    const struct frame_layout *end = &path->state.layout;
    bool by_fp = end->sp_distance > FP_ORIGIN / 2;
    if (!by_fp && end->sp_distance >= path->shallowest_call)
        return;

    int64_t word = search->decoder.word, cfa = end->sp_distance - word;
    int64_t saved = path->fp_popped_from ? path->fp_popped_from - cfa : 0;
    struct frame_layout layout = {
        .sp_known = !by_fp,
        .fp_known = by_fp,
        .sp_distance = by_fp ? 0 : SP_ORIGIN - cfa,
        .fp_distance = by_fp ? FP_ORIGIN - cfa : 0,
        .saved_fp_distance = saved,
        .caller_fp_lost = saved ? saved <= word || saved > INT32_MAX : end->caller_fp_lost,
        .return_distance = word,
    };
    if (search->returns++ == 0)
        search->found = layout;
    search->disagrees |=
        layout.sp_distance != search->found.sp_distance || layout.fp_distance != search->found.fp_distance;
    search->found.caller_fp_lost |= layout.caller_fp_lost || saved != search->found.saved_fp_distance;
}

static void pass_instruction(const struct x86_decoder *decoder, struct return_path *path)
{
    const cs_insn *instruction = decoder->disassembler.instruction;
    const cs_x86_op *operand = instruction->detail->x86.operands;
    const struct frame_layout *layout = &path->state.layout;
    bool pops_fp =
        instruction->id == X86_INS_LEAVE ||
        (instruction->id == X86_INS_POP && operand->type == X86_OP_REG && operand->reg == decoder->fp);
    int64_t from = instruction->id == X86_INS_LEAVE ? layout->fp_distance : layout->sp_distance;
    if (pops_fp && from != layout->saved_fp_distance && !path->fp_popped_from)
        path->fp_popped_from = from;
    if (instruction->id == X86_INS_CALL)
        path->shallowest_call = MIN(path->shallowest_call, layout->sp_distance);
    x86_apply(decoder, &path->state);
}

static void follow(struct return_search *search, struct return_path path)
{
    struct disassembler *disassembler = &search->decoder.disassembler;
    while (path.offset < search->size && isclr(search->seen, path.offset) &&
           search->steps++ < MOST_INSTRUCTIONS &&
           disassembler_decode(disassembler, search->code + path.offset, search->size - path.offset,
                               path.offset)) {
        const cs_insn *instruction = disassembler->instruction;
        const cs_x86_op *target = instruction->detail->x86.operands;
        setbit(search->seen, path.offset);
        path.offset += instruction->size;
        if (disassembler_in_group(disassembler, CS_GRP_RET)) {
            if (path.state.layout.sp_known)
                note_return(search, &path);
            return;
        }
        if (!disassembler_in_group(disassembler, CS_GRP_JUMP))
            pass_instruction(&search->decoder, &path);
        else if (target->type == X86_OP_IMM)
            VECTOR_PUSH(&search->paths, path)->offset = (size_t)target->imm;
        if (instruction->id == X86_INS_JMP || x86_is_trap(instruction))
            return;
    }
}

bool x86_analyze_to_return(const uint8_t *code, size_t size, size_t offset, bool after_call,
                           struct frame_layout *layout, const struct arch *arch)
{
    struct return_search search = {.code = code, .size = size};
    if (!x86_decoder_open(&search.decoder, arch))
        return false;
    search.seen = xcalloc(howmany(size, CHAR_BIT) + 1, 1);
    struct frame_layout origin = {
        .sp_known = true, .fp_known = true, .sp_distance = SP_ORIGIN, .fp_distance = FP_ORIGIN};
    VECTOR_PUSH(&search.paths,
                (struct return_path){offset, {.layout = origin}, after_call ? SP_ORIGIN : INT64_MAX});
    for (size_t i = 0; i < search.paths.count && search.returns < ENOUGH_RETURNS; i++)
        follow(&search, search.paths.items[i]);

    free(search.seen);
    VECTOR_FREE(&search.paths);
    disassembler_close(&search.decoder.disassembler);
    *layout = search.found;
    return search.returns && !search.disagrees;
}
