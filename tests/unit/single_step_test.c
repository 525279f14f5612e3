/* Steps a program one instruction at a time, and unwinds it at each. */
#include "hstack/base/cleanup.h"
#include "hstack/capture/stack_copy.h"
#include "hstack/os/live_space.h"
#include "hstack/symbolize/resolve.h"
#include "hstack/unwind/unwinder.h"

#include <libunwind-ptrace.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cmocka.h>

struct variant {
    const char *compiler;
    bool has_oracle; /* stock libunwind-ptrace gets it right too */
    bool like_timer; /* the copy starts at sp */
};

static pid_t start(const char *compiler, char *folder)
{
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *path = text_format("%s/stepped", folder);
    AUTO_FREE char *build =
        text_format("%s -g -D_GNU_SOURCE -Wl,-z,lazy tests/programs/stepped.c -o %s", compiler, path);
    assert_int_equal(system(build), 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(execl(path, path, NULL));
    int status;
    assert_true(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
    return pid;
}

static void take_snapshot(pid_t pid, bool like_timer, struct snapshot *snapshot)
{
    static uint8_t buffer[1 << 17];
    uint64_t regset[64];
    struct iovec registers = {regset, sizeof regset};
    assert_int_equal(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &registers), 0);
    const struct arch *arch = arch_for_word_size(registers.iov_len == arch_native()->regset_size ? 8 : 4);
    *snapshot = (struct snapshot){0};
    arch->read_regset(regset, snapshot);
    struct address_span from_sp = {snapshot->registers.values[arch->sp], UINT64_MAX};
    stack_copy(pid, &(struct stack_plan){0}, like_timer ? from_sp : (struct address_span){0}, buffer,
               snapshot);
}

static void compare_with_oracle(pid_t pid, const struct walk *walk)
{
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(pid);
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    VECTOR_FOR_EACH (frame, &walk->frames) {
        if (!frame->site->module->image || frame->site->module->image->fd < 0)
            break; /* libunwind-ptrace cannot read the vdso */
        unw_word_t pc;
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        assert_int_equal(frame->pc, pc);
        unw_step(&cursor);
    }
    _UPT_destroy(context);
    unw_destroy_addr_space(space);
}

static bool has_function(const struct call_list *calls, const char *name)
{
    VECTOR_FOR_EACH (call, &calls->list)
        if (call->location->function && strcmp(call->location->function, name) == 0)
            return true;
    return false;
}

static void check_stack(const struct call_list *calls, size_t *in_handler)
{
    const struct call *top = calls->list.items;
    bool skips_caller = (has_function(calls, "realigned") && !has_function(calls, "on_signal")) ||
                        ((has_function(calls, "on_signal") || has_function(calls, "compare")) &&
                         !has_function(calls, "walk"));
    if (calls->end != TRACE_COMPLETE || !has_function(calls, "main") || skips_caller)
        fail_msg("a wrong stack from %s+%#llx, ending for reason %d", top->site->module->path,
                 (unsigned long long)top->site->address, calls->end);
    *in_handler += has_function(calls, "on_signal");
}

static void stack_reaches_main_from_every_instruction(void **state)
{
    const struct variant *variant = *state;
    char folder[] = "/tmp/hstack-test-XXXXXX";
    pid_t pid = start(variant->compiler, folder);
    struct profile *profile = profile_new();
    struct debug_search search = {0};
    struct image_store *store = image_store_new(profile, &search);
    struct address_space *space;
    assert_null(live_space_open(profile, pid, &space));
    struct code_map *map = code_map_new(store, space);
    struct walk walk = {0};

    size_t steps = 0, in_handler = 0;
    for (int status = 0; WSTOPSIG(status) != SIGUSR2; steps++) {
        struct snapshot snapshot;
        take_snapshot(pid, variant->like_timer, &snapshot);
        unwind(map, &snapshot, &walk);
        check_stack(trace_calls(profile_trace(profile, walk.frames.items, walk.frames.count, walk.end)),
                    &in_handler);
        if (variant->has_oracle && steps % 16 == 0)
            compare_with_oracle(pid, &walk);
        ptrace(PTRACE_SINGLESTEP, pid, 0, WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0);
        assert_true(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
    }
    assert_true(steps > 300 && in_handler > 10);

    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    AUTO_FREE char *path = text_format("%s/stepped", folder);
    assert_true(unlink(path) == 0 && rmdir(folder) == 0);
    walk_free(&walk);
    code_map_free(map);
    live_space_close(space);
    image_store_free(store);
    profile_free(profile);
}

#define VARIANT(name, ...) \
    { \
        "the stack reaches main from every instruction: " name, stack_reaches_main_from_every_instruction, \
            NULL, NULL, &(struct variant) \
        { \
            __VA_ARGS__ \
        } \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        VARIANT("gcc", "gcc -O2", .has_oracle = true),
        VARIANT("frame pointers, copied as the timer copies", "gcc -O0", .like_timer = true),
        VARIANT("clang and lld", "clang -O2 -fuse-ld=lld"),
        VARIANT("mold", "gcc -O2 -fuse-ld=mold", .like_timer = true),
        VARIANT("static", "gcc -O2 -static"),
#ifdef __x86_64__
        VARIANT("32-bit", "gcc -O2 -m32"),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
