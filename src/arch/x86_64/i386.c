/* 32-bit x86 processes, as a 64-bit kernel shows them. */
#include "hstack/base/memory.h"
#include "x86.h"

#include <elf.h>

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP, XMM0 = 21, NONE = REGISTER_COUNT };

struct i386_regset {
    uint32_t ebx, ecx, edx, esi, edi, ebp, eax, ds, es, fs, gs, orig_eax, eip, cs, flags, esp, ss;
};

static const char *const syscall_names[] = {
#include "unistd_32.syscalls"
};

static void read_regset(const void *regset, struct snapshot *snapshot)
{
    struct i386_regset user;
    memcpy(&user, regset, sizeof user);
    snapshot->arch = &arch_i386;
    snapshot->registers = (struct registers){
        .known = REGISTER_BIT(EIP + 1) - 1,
        .values = {user.eax, user.ecx, user.edx, user.ebx, user.esp, user.ebp, user.esi, user.edi, user.eip},
    };
    x86_read_call(snapshot, (int32_t)user.orig_eax);
}

static void read_perf_registers(uint64_t mask, const uint64_t *values, struct registers *registers)
{
    static const uint8_t numbers[] = {EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP};
    x86_read_perf_registers(mask, values, registers, numbers, ARRAY_SIZE(numbers));
    for (size_t i = 0; i <= EIP; i++)
        registers->values[i] &= UINT32_MAX;
}

static void restart_call(void *regset, const struct system_call *call, bool always)
{
    (void)call;
    ((struct i386_regset *)regset)->eax = (uint32_t)(always ? RESULT_RESTART : RESULT_RESTART_UNLESS_HANDLED);
}

static bool analyze_frame(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout)
{
    return x86_analyze_frame(code, size, offset, layout, &arch_i386);
}

static bool frame_at_instruction(const uint8_t *code, size_t size, struct frame_layout *layout)
{
    return x86_frame_at_instruction(code, size, layout, 4);
}

static const uint16_t *signal_frame(const uint8_t *code, size_t size)
{
    /* The kernel's sigcontext_32, `at` bytes above sp. */
#define CONTEXT(at) \
    { \
        [EDI] = at + 16, [ESI] = at + 20, [EBP] = at + 24, [ESP] = at + 28, [EBX] = at + 32, \
        [EDX] = at + 36, [ECX] = at + 40, [EAX] = at + 44, [EIP] = at + 56 \
    }
    static const uint16_t plain[REGISTER_COUNT] = CONTEXT(4), with_info[REGISTER_COUNT] = CONTEXT(160);
    static const uint8_t sigreturn[] = {0x58, 0xb8, 119,  0,
                                        0,    0,    0xcd, 0x80}; /* pop; mov $119, %eax; int $0x80 */
    static const uint8_t rt_sigreturn[] = {0xb8, 173, 0, 0, 0, 0xcd, 0x80};
    if (size >= sizeof sigreturn && memcmp(code, sigreturn, sizeof sigreturn) == 0)
        return plain;
    return size >= sizeof rt_sigreturn && memcmp(code, rt_sigreturn, sizeof rt_sigreturn) == 0 ? with_info
                                                                                               : NULL;
}

const struct arch arch_i386 = {
    .name = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .pc = EIP,
    .sp = ESP,
    .fp = EBP,
    .return_address = EIP,
    .first_vector = XMM0,
    .callee_saved = REGISTER_BIT(EBX) | REGISTER_BIT(EBP) | REGISTER_BIT(ESI) | REGISTER_BIT(EDI),
    .regset_size = sizeof(struct i386_regset),
    .read_regset = read_regset,
    .perf_registers = X86_PERF_REGISTERS,
    .read_perf_registers = read_perf_registers,
    .syscall_names = syscall_names,
    .syscall_count = ARRAY_SIZE(syscall_names),
    .syscall_registers = {EBX, ECX, EDX, ESI, EDI, EBP},
    .syscall_result_register = EAX,
    .restart_call = restart_call,
    .code_address_mask = UINT32_MAX,
    .ends_with_call = x86_ends_with_call,
    .analyze_frame = analyze_frame,
    .analyze_cold_frame = x86_analyze_cold_frame,
    .frame_at_instruction = frame_at_instruction,
    .signal_frame = signal_frame,
};
