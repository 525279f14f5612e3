/* Steps the main thread of an interpreter one instruction at a time, and prints its stack at each, folded.
 * usage: every-instruction PID STEPS [only-heap] */
#include "hstack/capture/stack_copy.h"
#include "hstack/os/live_space.h"
#include "hstack/symbolize/resolve.h"
#include "hstack/unwind/heap_frames.h"

#include <err.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

static void copy_native(pid_t pid, struct snapshot *snapshot)
{
    static uint64_t buffer[1 << 14];
    uint64_t regset[64];
    if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){regset, sizeof regset}))
        err(1, "PTRACE_GETREGSET");
    arch_native()->read_regset(regset, snapshot);
    stack_copy(pid, &(struct stack_plan){0}, (struct address_span){0}, (uint8_t *)buffer, snapshot);
}

static void print_stack(struct code_map *map, pid_t pid, bool only_heap, struct walk *walk)
{
    static uint64_t heap[HEAP_COPY_SIZE / sizeof(uint64_t)];
    struct snapshot snapshot = {0};
    struct heap_plan plan;
    if (!only_heap)
        copy_native(pid, &snapshot);
    if (!heap_frames_plan(map, pid, &plan))
        errx(1, "the thread has no frames in the heap");
    plan.copy(&plan, (struct heap_source){pid}, heap);
    unwind(map, &snapshot, walk);
    heap_frames_merge(map, pid, heap, walk);
    for (size_t i = walk->frames.count; i-- > 0;) {
        struct site *site = walk->frames.items[i].site;
        if (site->module->kind == MODULE_RUNTIME)
            printf("%s;", site->locations->function);
    }
    printf("%#llx 1\n", (unsigned long long)snapshot.registers.values[arch_native()->pc]);
}

int main(int count, char **arguments)
{
    if (count < 3)
        errx(2, "usage: every-instruction PID STEPS [only-heap]");
    pid_t pid = (pid_t)strtol(arguments[1], NULL, 10);
    struct profile *profile = profile_new();
    struct debug_search search = {0};
    struct image_store *store = image_store_new(profile, &search);
    struct address_space *space;
    if (live_space_open(profile, pid, &space) || ptrace(PTRACE_SEIZE, pid, 0, 0) ||
        ptrace(PTRACE_INTERRUPT, pid, 0, 0))
        err(1, "process %d", pid);
    struct code_map *map = code_map_new(store, space);
    struct walk walk = {.keeps_states = true};
    for (long left = strtol(arguments[2], NULL, 10); waitpid(pid, NULL, __WALL) == pid && left; left--) {
        print_stack(map, pid, count > 3, &walk);
        ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
    }
    ptrace(PTRACE_DETACH, pid, 0, 0);
    walk_free(&walk);
    code_map_free(map);
    live_space_close(space);
    image_store_free(store);
    profile_free(profile);
    return 0;
}
