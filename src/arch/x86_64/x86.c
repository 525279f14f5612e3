/* Recognises calls and prologues, and reads registers, for both widths of x86. */
#include "x86.h"

#include <string.h>

/* The length of `call *operand` without prefixes, from its ModRM and SIB bytes. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool x86_ends_with_call(const uint8_t *end, size_t size, int64_t *jump)
{
    if (size >= 5 && end[-5] == 0xe8) {
        int32_t distance;
        memcpy(&distance, end - 4, sizeof distance);
        *jump = distance;
        return true;
    }
    *jump = CALL_INDIRECT;
    for (size_t length = 2; length <= 7 && length <= size; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && (start[1] >> 3 & 7) == 2 &&
            indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
            return true;
    }
    return false;
}

bool x86_frame_at_instruction(const uint8_t *code, size_t size, struct frame_layout *layout,
                              unsigned word_size)
{
    enum { PUSH_FP = 0x55, RETURN = 0xc3, RETURN_AND_POP = 0xc2, WIDE = 0x48 };
    if (size < 4)
        return false;
    bool pushes_fp = code[0] == PUSH_FP;
    const uint8_t *next = code + pushes_fp;
    next += word_size == 8 && *next == WIDE;
    bool sets_fp = memcmp(next, "\x89\xe5", 2) == 0 || memcmp(next, "\x8b\xec", 2) == 0;

    *layout = (struct frame_layout){.sp_known = true, .sp_distance = word_size, .return_distance = word_size};
    if (sets_fp && !pushes_fp)
        layout->sp_distance += word_size;
    return sets_fp || code[0] == RETURN || code[0] == RETURN_AND_POP;
}

void x86_read_perf_registers(uint64_t mask, const uint64_t *values, struct registers *registers,
                             const uint8_t *numbers, size_t count)
{
    for (size_t bit = 0; bit < count; bit++) {
        if (!(mask >> bit & 1))
            continue;
        if (numbers[bit] < REGISTER_COUNT)
            registers_set(registers, numbers[bit], *values);
        values++;
    }
}

void x86_read_call(struct snapshot *snapshot, long number)
{
    snapshot->call = (struct system_call){.active = number >= 0, .number = number};
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        registers_get(&snapshot->registers, snapshot->arch->syscall_registers[i],
                      &snapshot->call.arguments[i]);
}
