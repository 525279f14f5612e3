/* Prints the nanoseconds that one frame of a stack seen before takes: for hstack's unwinder, and for
 * libunwind-ptrace with its cache on. */
#include "hstack/base/clock.h"
#include "hstack/capture/stack_copy.h"
#include "hstack/os/live_space.h"
#include "hstack/unwind/unwinder.h"

#include <err.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEPTH = 30, OUR_ROUNDS = 200000, PEER_ROUNDS = 200 };

static int descend(int depth);

static int compare(const void *a, const void *b)
{
    return descend(*(const int *)a - 1) + (a == b);
}

/* Through qsort, for frames of several shapes in two files. */
__attribute__((noinline)) static int descend(int depth)
{
    int depths[] = {depth, depth};
    if (depth == 0)
        return raise(SIGSTOP);
    qsort(depths, 2, sizeof depth, compare);
    return depths[0];
}

static double time_ours(pid_t pid)
{
    static uint8_t buffer[1 << 17];
    uint64_t regset[64];
    struct snapshot snapshot = {0};
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){regset, sizeof regset});
    arch_native()->read_regset(regset, &snapshot);
    stack_copy(pid, &(struct stack_plan){0}, (struct address_span){0}, buffer, &snapshot);

    struct profile *profile = profile_new();
    struct address_space *space;
    if (live_space_open(profile, pid, &space))
        errx(1, "cannot read the child");
    struct debug_search search = {0};
    struct code_map *map = code_map_new(image_store_new(profile, &search), space);
    struct walk walk = {0};
    unwind(map, &snapshot, &walk);
    if (walk.end != TRACE_COMPLETE)
        errx(1, "the stack is incomplete");
    uint64_t start = clock_now();
    for (int round = 0; round < OUR_ROUNDS; round++)
        unwind(map, &snapshot, &walk);
    return (double)(clock_now() - start) / OUR_ROUNDS / (double)walk.frames.count;
}

static double time_peer(pid_t pid)
{
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    void *context = _UPT_create(pid);
    uint64_t start = 0, frames = 0;
    for (int round = 0; round <= PEER_ROUNDS; round++) {
        unw_cursor_t cursor;
        start = round == 1 ? clock_now() : start;
        unw_init_remote(&cursor, space, context);
        while (unw_step(&cursor) > 0)
            frames += round > 0;
    }
    return (double)(clock_now() - start) / (double)frames;
}

int main(void)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || descend(DEPTH / 3));
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
    printf("ours=%.1f ", time_ours(pid));
    printf("peer=%.1f\n", time_peer(pid));
    return 0;
}
