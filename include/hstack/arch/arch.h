/* All that depends on an instruction set. A build knows its own, and on x86-64 also 32-bit x86. */
#pragma once

#include "hstack/model/snapshot.h"

/* Where a function's frame lies at one instruction, worked out from its machine code. Distances are in
 * bytes below the CFA, which is the caller's sp. */
struct frame_layout {
    bool sp_known, fp_known;
    int64_t sp_distance;
    int64_t sp_slack;          /* where realignment has made sp unknown: how much lower it may be */
    int64_t fp_distance;       /* where the frame pointer points */
    int64_t saved_fp_distance; /* where the caller's frame pointer is saved; 0 while it is in its register */
    bool caller_fp_lost;
    int64_t return_distance; /* where the return address is; 0 while it is in its register */
};

/* A function's main code, or the cold part that the compiler has moved out of it. */
struct code_part {
    const uint8_t *code;
    size_t size;
    uint64_t address;
};

#define CALL_INDIRECT INT64_MIN

/* What `find_call` gives for a first argument that no register holds any longer. */
#define ARGUMENT_UNKNOWN UINT64_MAX

/* How much code `find_call` wants on each side of the pc. */
enum { CALL_CONTEXT = 512 };

/* Results that only the kernel and a tracer see: ERESTARTNOINTR, ERESTARTNOHAND and ERESTART_RESTARTBLOCK. */
enum { RESULT_RESTART = -513, RESULT_RESTART_UNLESS_HANDLED = -514, RESULT_RESTART_BLOCK = -516 };

struct arch {
    const char *name;
    uint16_t elf_machine;
    unsigned word_size;
    unsigned red_zone; /* bytes below sp that a function may use */

    /* DWARF numbers. On x86 the return address has no register, and `return_address` equals `pc`. */
    unsigned pc, sp, fp, return_address, first_vector;
    uint64_t callee_saved; /* REGISTER_BITs, without sp */

    /* NT_PRSTATUS registers, as ptrace and core files give them. Fills arch, registers and call. */
    size_t regset_size;
    void (*read_regset)(const void *regset, struct snapshot *snapshot);
    /* NT_PRFPREG. May be NULL. */
    void (*read_vectors)(const void *regset, size_t size, struct snapshot *snapshot);

    /* What to ask of PERF_SAMPLE_REGS_USER, and the values that any mask gave. */
    uint64_t perf_registers;
    void (*read_perf_registers)(uint64_t mask, const uint64_t *values, struct registers *registers);

    const char *const *syscall_names; /* by number, with gaps */
    size_t syscall_count;
    /* The registers that still hold a call's arguments; REGISTER_COUNT where one does not. */
    unsigned syscall_registers[SYSCALL_ARGUMENTS];
    unsigned syscall_result_register;
    /* Where the regset lacks the system call: recovers it from the code around the pc, which is at
     * `offset`. The result register then holds what it would on x86. May be NULL. */
    void (*find_call)(const uint8_t *code, size_t size, size_t offset, struct snapshot *snapshot);
    /* Changes the regset of a stopped thread so that its call is made again. If a signal handler runs first,
     * the call may fail with EINTR, unless `always`. */
    void (*restart_call)(void *regset, const struct system_call *call, bool always);

    /* The address bits of a return address; pointer authentication uses the rest. */
    uint64_t code_address_mask;

    /* Whether the `size` bytes before `end` finish with a call. For a direct one, `jump` is the distance from
     * `end` to its target; for others it is CALL_INDIRECT. */
    bool (*ends_with_call)(const uint8_t *end, size_t size, int64_t *jump);
    /* Follows every path through a function's code to the instruction that holds `offset`. False if none
     * was found. May be NULL. */
    bool (*analyze_frame)(const uint8_t *code, size_t size, size_t offset, struct frame_layout *layout);
    /* The same for a cold part. False unless `hot` jumps into it with a frame pointer set. May be NULL. */
    bool (*analyze_cold_frame)(struct code_part hot, struct code_part cold, size_t offset,
                               struct frame_layout *layout, const struct arch *arch);
    /* The layout at `offset`, from the paths from there to a return; `after_call` if a call
     * returns there. `code` may hold any number of functions. May be NULL. */
    bool (*analyze_to_return)(const uint8_t *code, size_t size, size_t offset, bool after_call,
                              struct frame_layout *layout, const struct arch *arch);
    /* The bytes that end with musl's call of a new thread's first function. May be NULL. */
    const char *thread_call;
    /* The layout that the instruction at `code` alone implies, as `ret` does. May be NULL. */
    bool (*frame_at_instruction)(const uint8_t *code, size_t size, struct frame_layout *layout);
    /* If `code` returns from a signal handler: each register's distance above sp, or 0. Else NULL. */
    const uint16_t *(*signal_frame)(const uint8_t *code, size_t size);
};

const struct arch *arch_native(void);

/* NULL for an instruction set that this build does not know. */
const struct arch *arch_for_elf(unsigned elf_machine);
const struct arch *arch_for_word_size(unsigned word_size);

/* The name of a system call, or NULL. 32-bit x86's variants go by the plain names: futex_time64 is
 * "futex", and socketcall and ipc are the calls that they multiplex. */
const char *arch_call_name(const struct arch *arch, const struct system_call *call);

/* The call's arguments are in an array, which its second argument points to. */
bool arch_is_socketcall(const struct arch *arch, const struct system_call *call);
