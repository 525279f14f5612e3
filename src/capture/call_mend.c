/* Sets the registers of a stopped thread so that the call that the stop interrupted is made again. */
#include "hstack/arch/arch.h"
#include "hstack/capture/call_effects.h"

#include <elf.h>
#include <sys/ptrace.h>

static void find_call(struct task_id task, struct snapshot *stopped)
{
    enum { SMALLEST_PAGE = 4096 };
    uint8_t code[2 * CALL_CONTEXT];
    uint64_t pc = stopped->registers.values[stopped->arch->pc];
    /* The page before may not be mapped. */
    const uint64_t starts[] = {pc - CALL_CONTEXT, pc - pc % SMALLEST_PAGE};
    for (size_t i = 0; i < 2; i++) {
        struct iovec ours = {code, sizeof code}, theirs = {(void *)starts[i], sizeof code};
        ssize_t size = process_vm_readv(task.tid, &ours, 1, &theirs, 1, 0);
        if (size > 0) {
            stopped->arch->find_call(code, (size_t)size, pc - starts[i], stopped);
            return;
        }
    }
}

enum call_repair stopped_call_mend(struct task_id task, struct iovec *regset, struct snapshot *stopped,
                                   bool was_running)
{
    if (stopped->arch->find_call)
        find_call(task, stopped);
    enum call_repair repair = stopped_call_repair(task, stopped, was_running);
    if (repair != REPAIR_RESTART && repair != REPAIR_REPEAT)
        return repair;
    stopped->arch->restart_call(regset->iov_base, &stopped->call, repair == REPAIR_REPEAT);
    return ptrace(PTRACE_SETREGSET, task.tid, NT_PRSTATUS, regset) ? REPAIR_IMPOSSIBLE : repair;
}
