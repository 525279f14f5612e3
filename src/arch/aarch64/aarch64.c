/* The registers, calls and signal frames of 64-bit Arm. */
#include "aarch64.h"

#include "../list.h"
#include "hstack/base/memory.h"

#include <elf.h>
#include <signal.h>
#include <sys/user.h>

enum { NONE = REGISTER_COUNT };

#define MOV_X8_RT_SIGRETURN 0xd2801168
#define ALL_REGISTERS (REGISTER_BIT(PC + 1) - 1)

static struct arch arch_aarch64;
const struct arch *const arch_list[] = {&arch_aarch64, NULL};

static const char *const syscall_names[] = {
#include "unistd.syscalls"
};

static void read_regset(const void *regset, struct snapshot *snapshot)
{
    snapshot->arch = &arch_aarch64;
    snapshot->registers.known = ALL_REGISTERS;
    memcpy(snapshot->registers.values, regset, offsetof(struct user_regs_struct, pstate));
    snapshot->call = (struct system_call){0};
}

static void read_vectors(const void *regset, size_t size, struct snapshot *snapshot)
{
    enum { COUNT = 32, SIZE = 16 };
    snapshot->vector_count = size >= COUNT * SIZE ? COUNT : 0;
    for (size_t i = 0; i < snapshot->vector_count; i++)
        memcpy(&snapshot->vectors[i], (const uint8_t *)regset + SIZE * i, sizeof *snapshot->vectors);
}

static void read_perf_registers(uint64_t mask, const uint64_t *values, struct registers *registers)
{
    for (unsigned number = 0; number <= PC; number++)
        if (mask & REGISTER_BIT(number))
            registers_set(registers, number, *values++);
}

static bool ends_with_call(const uint8_t *end, size_t size, int64_t *jump)
{
    if (size < INSTRUCTION_SIZE)
        return false;
    uint32_t word = instruction_at(end - INSTRUCTION_SIZE);
    *jump = is_direct_call(word) ? (signed_bits(word, 0, 26) - 1) * INSTRUCTION_SIZE : CALL_INDIRECT;
    return is_direct_call(word) || is_indirect_call(word);
}

/* At these, the return address is in the link register, and the frame pointer is the caller's. */
static bool frame_at_instruction(const uint8_t *code, size_t size, struct frame_layout *layout)
{
    if (size < INSTRUCTION_SIZE)
        return false;
    uint32_t word = instruction_at(code);
    bool signs_or_checks = (word & 0xffffff3f) == 0xd503233f; /* paciasp, autiasp and their B-key forms */
    bool saves_record = (word & 0xffc07fff) == 0xa9807bfd;    /* stp x29, x30, [sp, #-n]! */
    bool sets_fp = word == 0x910003fd;                        /* mov x29, sp */
    *layout = (struct frame_layout){.sp_known = true};
    return is_return(word) || signs_or_checks || saves_record || sets_fp;
}

static const uint16_t *signal_frame(const uint8_t *code, size_t size)
{
    static uint16_t distances[REGISTER_COUNT];
    if (size < 2 * INSTRUCTION_SIZE || instruction_at(code) != MOV_X8_RT_SIGRETURN ||
        instruction_at(code + INSTRUCTION_SIZE) != SVC)
        return NULL;
    for (unsigned number = 0; number <= PC; number++)
        distances[number] =
            sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
    return distances;
}

static struct arch arch_aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .return_address = LR,
    .first_vector = V0,
    .callee_saved = REGISTER_BIT(FP + 1) - REGISTER_BIT(19),
    .regset_size = sizeof(struct user_regs_struct),
    .read_regset = read_regset,
    .read_vectors = read_vectors,
    .perf_registers = ALL_REGISTERS,
    .read_perf_registers = read_perf_registers,
    .syscall_names = syscall_names,
    .syscall_count = ARRAY_SIZE(syscall_names),
    .syscall_registers = {NONE, 1, 2, 3, 4, 5},
    .syscall_result_register = 0,
    .find_call = aarch64_find_call,
    .restart_call = aarch64_restart_call,
    .code_address_mask = (UINT64_C(1) << 48) - 1,
    .ends_with_call = ends_with_call,
    .analyze_frame = aarch64_analyze_frame,
    .frame_at_instruction = frame_at_instruction,
    .signal_frame = signal_frame,
};

/* A kernel with addresses of fewer than 48 bits leaves more of them to signatures. xpaclri clears exactly
 * those, and does nothing on a CPU without pointer authentication. */
__attribute__((constructor)) static void detect_address_bits(void)
{
    register uint64_t address __asm__("x30") = arch_aarch64.code_address_mask;
    __asm__("hint #7" : "+r"(address));
    arch_aarch64.code_address_mask = address;
}
