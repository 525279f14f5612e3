/* A64 instructions are all four bytes long, so the few that matter here are recognised by their bits. */
#pragma once

#include "hstack/arch/arch.h"

#include <string.h>

/* DWARF's numbers. Instructions use the same ones, and ptrace and perf the same order. */
enum { FP = 29, LR = 30, SP = 31, PC = 32, V0 = 64 };

enum { INSTRUCTION_SIZE = 4 };

#define SVC 0xd4000001

static inline uint32_t instruction_at(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return ((int64_t)bits(word, lowest, count) ^ sign) - sign;
}

static inline bool is_direct_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000;
}

/* Each of these includes the forms that authenticate their pointer. */
static inline bool is_indirect_call(uint32_t word)
{
    return (word & 0xfefff000) == 0xd63f0000;
}

static inline bool is_indirect_jump(uint32_t word)
{
    return (word & 0xfefff000) == 0xd61f0000;
}

static inline bool is_return(uint32_t word)
{
    return (word & 0xfffff000) == 0xd65f0000;
}

static inline bool is_direct_jump(uint32_t word)
{
    return (word & 0xfc000000) == 0x14000000;
}

/* b, b.cond, cbz, cbnz, tbz or tbnz. `jump` counts instructions. */
static inline bool is_branch(uint32_t word, int64_t *jump)
{
    bool compares = (word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000;
    bool tests_bit = (word & 0x7e000000) == 0x36000000;
    *jump = is_direct_jump(word) ? signed_bits(word, 0, 26) : signed_bits(word, 5, compares ? 19 : 14);
    return is_direct_jump(word) || compares || tests_bit;
}

/* Arithmetic and moves. They change no general register but the one that their lowest five bits name. */
static inline bool is_computation(uint32_t word)
{
    return (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
}

void aarch64_find_call(const uint8_t *code, size_t size, size_t offset, struct snapshot *snapshot);
void aarch64_restart_call(void *regset, const struct system_call *call, bool always);
bool aarch64_analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout);
