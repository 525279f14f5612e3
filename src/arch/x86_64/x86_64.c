/* The registers and signal frames of x86-64. */
#include "../list.h"
#include "hstack/base/memory.h"
#include "x86.h"

#include <elf.h>
#include <sys/ucontext.h>
#include <sys/user.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP,
    XMM0,
    NONE = REGISTER_COUNT
};

const struct arch *const arch_list[] = {&arch_x86_64, &arch_i386, NULL};

static const char *const syscall_names[] = {
#include "unistd_64.syscalls"
};

static void read_regset(const void *regset, struct snapshot *snapshot)
{
    struct user_regs_struct user;
    memcpy(&user, regset, sizeof user);
    snapshot->arch = &arch_x86_64;
    snapshot->registers = (struct registers){
        .known = REGISTER_BIT(RIP + 1) - 1,
        .values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp, user.r8,
                   user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15, user.rip},
    };
    x86_read_call(snapshot, (long)user.orig_rax);
}

static void read_vectors(const void *regset, size_t size, struct snapshot *snapshot)
{
    const uint8_t *xmm = (const uint8_t *)regset + offsetof(struct user_fpregs_struct, xmm_space);
    snapshot->vector_count = size >= sizeof(struct user_fpregs_struct) ? 16 : 0;
    for (size_t i = 0; i < snapshot->vector_count; i++)
        memcpy(&snapshot->vectors[i], xmm + 16 * i, sizeof *snapshot->vectors);
}

static void read_perf_registers(uint64_t mask, const uint64_t *values, struct registers *registers)
{
    static const uint8_t numbers[] = {RAX,  RBX,  RCX,  RDX,  RSI, RDI, RBP, RSP, RIP, NONE, NONE, NONE,
                                      NONE, NONE, NONE, NONE, R8,  R9,  R10, R11, R12, R13,  R14,  R15};
    x86_read_perf_registers(mask, values, registers, numbers, ARRAY_SIZE(numbers));
}

static void restart_call(void *regset, const struct system_call *call, bool always)
{
    (void)call;
    ((struct user_regs_struct *)regset)->rax =
        (uint64_t)(always ? RESULT_RESTART : RESULT_RESTART_UNLESS_HANDLED);
}

static bool analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout)
{
    return x86_analyze_frame(code, size, offset, layout, &arch_x86_64);
}

static bool frame_at_instruction(const uint8_t *code, size_t size, struct frame_layout *layout)
{
    return x86_frame_at_instruction(code, size, layout, 8);
}

static const uint16_t *signal_frame(const uint8_t *code, size_t size)
{
#define SAVED(name) [name] = offsetof(ucontext_t, uc_mcontext.gregs[REG_##name])
    static const uint16_t distances[REGISTER_COUNT] = {
        SAVED(RAX), SAVED(RDX), SAVED(RCX), SAVED(RBX), SAVED(RSI), SAVED(RDI),
        SAVED(RBP), SAVED(RSP), SAVED(R8),  SAVED(R9),  SAVED(R10), SAVED(R11),
        SAVED(R12), SAVED(R13), SAVED(R14), SAVED(R15), SAVED(RIP),
    };
    static const uint8_t rt_sigreturn[] = {0x48, 0xc7, 0xc0, 15,  0,
                                           0,    0,    0x0f, 0x05}; /* mov $15, %rax; syscall */
    return size >= sizeof rt_sigreturn && memcmp(code, rt_sigreturn, sizeof rt_sigreturn) == 0 ? distances
                                                                                               : NULL;
}

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .red_zone = 128,
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .return_address = RIP,
    .first_vector = XMM0,
    .callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
                    REGISTER_BIT(R14) | REGISTER_BIT(R15),
    .regset_size = sizeof(struct user_regs_struct),
    .read_regset = read_regset,
    .read_vectors = read_vectors,
    .perf_registers = X86_PERF_REGISTERS,
    .read_perf_registers = read_perf_registers,
    .syscall_names = syscall_names,
    .syscall_count = ARRAY_SIZE(syscall_names),
    .syscall_registers = {RDI, RSI, RDX, R10, R8, R9},
    .syscall_result_register = RAX,
    .restart_call = restart_call,
    .code_address_mask = UINT64_MAX,
    .ends_with_call = x86_ends_with_call,
    .analyze_frame = analyze_frame,
    .analyze_cold_frame = x86_analyze_cold_frame,
    .analyze_to_return = x86_analyze_to_return,
    .thread_call = "\x31\xed\x5f\x41\xff\xd1", /* xor %ebp, %ebp; pop %rdi; call *%r9 */
    .frame_at_instruction = frame_at_instruction,
    .signal_frame = signal_frame,
};
