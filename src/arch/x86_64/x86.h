/* What 64-bit and 32-bit x86 share. */
#pragma once

#include "hstack/arch/arch.h"

extern const struct arch arch_x86_64, arch_i386;

bool x86_ends_with_call(const uint8_t *end, size_t size, int64_t *jump);
bool x86_frame_at_instruction(const uint8_t *code, size_t size, struct frame_layout *layout,
                              unsigned word_size);
bool x86_analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout,
                       const struct arch *arch);
bool x86_analyze_cold_frame(struct code_part hot, struct code_part cold, size_t offset,
                            struct frame_layout *layout, const struct arch *arch);
bool x86_analyze_to_return(const uint8_t *code, size_t size, size_t offset, bool after_call,
                           struct frame_layout *layout, const struct arch *arch);

/* `numbers` has the DWARF number for each of perf's, or REGISTER_COUNT. */
void x86_read_perf_registers(uint64_t mask, const uint64_t *values, struct registers *registers,
                             const uint8_t *numbers, size_t count);

/* Takes the arguments of a call from the registers just read. */
void x86_read_call(struct snapshot *snapshot, long number);

/* Neither the flags nor the segments, some of which the kernel refuses to give. */
#define X86_PERF_REGISTERS UINT64_C(0xff01ff)
