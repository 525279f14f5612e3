/* Fills a profile from a core file. */
#include "../detailed_stack.h"
#include "../tasks.h"
#include "core_space.h"
#include "hstack/base/cleanup.h"
#include "hstack/runtime/runtime.h"
#include "hstack/source/saved.h"
#include "hstack/unwind/heap_frames.h"
#include "hstack/wait/wait.h"

#include <errno.h>
#include <inttypes.h>

struct loaded_thread {
    pid_t inner_tid;
    struct thread *thread;
    const struct core_thread *saved;
};

struct core_loader {
    struct thread_finder finder;
    const struct core_file *core;
    struct profile *profile;
    struct code_map *map;
    VECTOR(struct loaded_thread) members; /* by inner_tid */
    struct walk walk;
};

static int compare_members(const void *a, const void *b)
{
    return COMPARE(((const struct loaded_thread *)a)->inner_tid,
                   ((const struct loaded_thread *)b)->inner_tid);
}

static const struct thread *find_thread(struct thread_finder *finder, pid_t inner_tid)
{
    struct core_loader *loader = CONTAINER_OF(finder, struct core_loader, finder);
    const struct loaded_thread *member = bsearch(&(struct loaded_thread){inner_tid}, loader->members.items,
                                                 loader->members.count, sizeof *member, compare_members);
    return member ? member->thread : NULL;
}

static void add_threads(struct core_loader *loader, const struct selection *selection)
{
    const struct core_file *core = loader->core;
    struct process *process = NULL;
    VECTOR_FOR_EACH (saved, &core->threads) {
        if (!selection_takes(selection, selection_takes_process(selection, core->pid), saved->tid))
            continue;
        if (!process)
            process = profile_add_process(loader->profile, core->pid, core->name);
        const char *name = runtime_thread_name(loader->map, saved->inner_tid);
        struct thread *thread = profile_add_thread(loader->profile, process, saved->tid,
                                                   name
                                                       ?: saved->tid == core->pid ? core->name
                                                                                  : "");
        thread->signal = saved->signal;
        VECTOR_PUSH(&loader->members, (struct loaded_thread){saved->inner_tid, thread, saved});
    }
    VECTOR_SORT(&loader->members, compare_members);
}

/* Adds the whole dumped segment at `address`. It is mapped, so it costs nothing until it is read. */
static bool add_range(const struct core_file *core, struct snapshot *snapshot, uint64_t address)
{
    uint8_t byte;
    if (snapshot->range_count == SNAPSHOT_RANGES || !core_file_range(core, address).size ||
        snapshot_read(snapshot, address, &byte, 1))
        return false;
    snapshot->ranges[snapshot->range_count++] =
        core_file_range(core, core_file_segment(core, address)->start);
    return true;
}

static void walk_stack(struct core_loader *loader, struct snapshot *snapshot)
{
    struct walk *walk = &loader->walk;
    add_range(loader->core, snapshot, snapshot->registers.values[snapshot->arch->sp]);
    /* Unwinding may need more segments: beyond a signal stack, or when sp has overflowed its stack. */
    do
        unwind(loader->map, snapshot, walk);
    while (walk->end == TRACE_COPY_ENDED && add_range(loader->core, snapshot, walk->missing_address));
    if (walk->end == TRACE_COPY_ENDED) {
        bool was_mapped = maps_find(&code_map_space(loader->map)->maps, walk->missing_address);
        walk->end = was_mapped ? TRACE_NOT_RECORDED : TRACE_CORRUPT;
    }
}

/* The dump interrupts a blocked system call. A call with any other result had returned, like tgkill in abort.
 */
static bool was_waiting(const struct snapshot *snapshot)
{
    enum { FIRST_RESTART_CODE = 512, LAST_RESTART_CODE = 516 };
    const struct arch *arch = snapshot->arch;
    if (!snapshot->call.active)
        return false;
    uint64_t result = snapshot->registers.values[arch->syscall_result_register];
    uint64_t code = arch->word_size == 4 ? (uint32_t)-result : -result;
    return code == EINTR || (code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE);
}

static void find_call(struct snapshot *snapshot, const struct trace *trace)
{
    const struct site *site = trace->depth ? trace->frames[0].site : NULL;
    if (!snapshot->arch->find_call || !site || !site->module->image)
        return;
    size_t size, before = CALL_CONTEXT;
    const uint8_t *code;
    while (!(code = image_bytes(site->module->image, site->address - before, &size)) && before)
        before /= 2;
    if (code)
        snapshot->arch->find_call(code, MIN(size, before + CALL_CONTEXT), before, snapshot);
}

static void add_heap_frames(struct core_loader *loader, pid_t inner_tid)
{
    struct heap_plan plan;
    AUTO_FREE void *copy = heap_frames_plan(loader->map, inner_tid, &plan) ? xmalloc(HEAP_COPY_SIZE) : NULL;
    if (copy)
        plan.copy(&plan, (struct heap_source){.space = code_map_space(loader->map)}, copy);
    heap_frames_merge(loader->map, inner_tid, copy, &loader->walk);
}

static void read_thread(struct core_loader *loader, const struct loaded_thread *member,
                        struct detail_options detail)
{
    struct snapshot snapshot = member->saved->snapshot;
    walk_stack(loader, &snapshot);
    add_heap_frames(loader, member->inner_tid);
    struct tally_key key = {.thread = member->thread, .state = STATE_RUNNING};
    key.trace = detailed_stack_build(member->thread, loader->map, &snapshot, &loader->walk, detail);
    find_call(&snapshot, key.trace);
    /* A runtime wakes the waiters of its locks now and then, so one of those need not be in a call. */
    struct wait wait = {.kind = WAIT_STOPPED};
    if (was_waiting(&snapshot))
        wait = wait_explain(loader->map, &snapshot, key.trace, &loader->finder);
    wait_ask_runtime(&wait, loader->map, member->inner_tid, &snapshot, &loader->finder);
    if (wait.kind != WAIT_STOPPED) {
        key.wait = profile_wait(loader->profile, &wait);
        key.state = STATE_WAITING;
    }
    profile_add_sample(loader->profile, key, 0, 1);
    core_file_release_pages(loader->core);
}

static struct error *read_threads(struct profile *profile, struct image_store *store,
                                  const struct core_file *core, struct saved_files *files,
                                  const struct saved_options *options)
{
    const char *slash = strrchr(options->path, '/');
    AUTO_FREE char *folder = slash ? xstrndup(options->path, (size_t)(slash - options->path)) : NULL;
    struct address_space *space = core_space_new(core, files, folder);
    struct core_loader loader = {.finder = {find_thread},
                                 .core = core,
                                 .profile = profile,
                                 .map = code_map_new(store, space),
                                 .walk.keeps_states = true};
    add_threads(&loader, options->selection);
    /* Unwind every stack first: debug files are decompressed only as far as the addresses known by then. */
    VECTOR_FOR_EACH (member, &loader.members) {
        struct snapshot snapshot = member->saved->snapshot;
        walk_stack(&loader, &snapshot);
        core_file_release_pages(core);
    }
    VECTOR_FOR_EACH (member, &loader.members)
        read_thread(&loader, member, options->detail);
    deadlocks_find(loader.profile, NULL, NULL);
    if (loader.members.count)
        tasks_read(loader.map, loader.members.items[0].thread->process);

    bool is_empty = loader.members.count == 0;
    VECTOR_FREE(&loader.members);
    walk_free(&loader.walk);
    code_map_free(loader.map);
    core_space_free(space);
    if (is_empty)
        return error_new(ESRCH, "it holds none of the selected threads; its process is %d", core->pid);
    return profile_end_tick(loader.profile);
}

static struct error *load(struct profile *profile, struct image_store *store, int fd,
                          const struct core_file *core, const struct saved_options *options)
{
    struct saved_files files;
    struct error *error = saved_files_init(&files, profile, saved_original(options, fd), core->uid,
                                           options->exe, options->sysroot);
    profile->run.single = true;
    profile->run.ticks = 1;
    if (!error && core->threads.count)
        error = read_threads(profile, store, core, &files, options);
    if (error)
        return error;
    if (core->full_size > core->size)
        return error_new(ENODATA,
                         "it is cut short, at %" PRIu64 " of %" PRIu64 " bytes, so %s missing. "
                         "`ulimit -c unlimited` and room on the disk give a whole core.",
                         core->size, core->full_size,
                         core->threads.count ? "stacks may be" : "all threads are");
    if (!core->threads.count)
        return error_new(EBADMSG, "it is damaged: it holds no threads");
    return saved_files_check_exe(&files);
}

struct error *core_load(struct profile *profile, struct image_store *store, int fd,
                        const struct saved_options *options)
{
    CLEANUP(core_file_close) struct core_file core = {0};
    struct error *error = core_file_open(fd, &core);
    return error_wrap(error ? error : load(profile, store, fd, &core, options), "%s", options->path);
}
