/* Turns a perf sample into a trace, and adds it to the profile. */
#include "replay.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/os/saved_root.h"
#include "hstack/symbolize/generated_code.h"
#include "hstack/symbolize/kallsyms.h"

struct addresses {
    const uint64_t *items;
    size_t count;
};

void replay_init(struct replay *replay, struct profile *profile, struct image_store *store,
                 const struct selection *selection)
{
    *replay = (struct replay){
        .profile = profile,
        .machine.files.profile = profile,
        .table = {.profile = profile, .store = store, .machine = &replay->machine, .selection = selection}};
}

void replay_free(struct replay *replay)
{
    task_table_free(&replay->table);
    recorded_machine_close(&replay->machine);
    chain_checker_free(&replay->checker);
    TABLE_FREE(&replay->cut_traces);
    walk_free(&replay->walk);
    walk_free(&replay->user_walk);
}

/* The part of the call chain that follows this mark; else the ip alone, if that is on the same side. */
static struct addresses chain_part(const struct perf_sample *sample, uint64_t mark, bool has_ip)
{
    size_t start = 0;
    while (start < sample->chain_length && sample->chain[start++] != mark)
        continue;
    size_t end = start;
    while (end < sample->chain_length && sample->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
        end++;
    return end > start ? (struct addresses){sample->chain + start, end - start}
                       : (struct addresses){&sample->ip, has_ip};
}

static void open_kernel(struct replay *replay)
{
    replay->kernel = replay->beyond_kernel = image_store_kernel(replay->table.store);
    if (recorded_machine_is_live(&replay->machine))
        return;
    struct kernel_symbols symbols = recorded_kernel_symbols(&replay->machine.kernel);
    kallsyms_use_file(replay->kernel, symbols.fd, symbols.shift);
    if (symbols.fd < 0)
        replay->kernel->problem =
            text_intern("the symbols of the recorded kernel can be read neither from this "
                        "machine nor from perf's build-id cache");
    else if (!symbols.covers_modules)
        replay->beyond_kernel = NULL;
}

static struct module *kernel_module_at(struct replay *replay, uint64_t address)
{
    if (!replay->kernel)
        open_kernel(replay);
    const struct mapping *text = &replay->machine.kernel.text;
    if (address >= text->start && address < text->end)
        return replay->kernel;
    if (!replay->beyond_kernel) {
        replay->beyond_kernel = profile_add_module(replay->profile, MODULE_KERNEL, "[kernel modules]");
        kallsyms_use_file(replay->beyond_kernel, -1, 0);
    }
    return replay->beyond_kernel;
}

static void add_kernel_frames(struct replay *replay, struct addresses chain)
{
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = chain.items[i] - (i > 0);
        struct site *site = profile_site(replay->profile, kernel_module_at(replay, address), address);
        VECTOR_PUSH(&replay->walk.frames, (struct frame){chain.items[i], site});
    }
}

/* Within an exec, the registers point into a program that is gone. */
static bool has_user_side(struct program *program, const struct perf_sample *sample, uint64_t pc)
{
    if (program->is_loading && sample->in_kernel && !maps_find(&program->space->maps, pc))
        return false;
    program->is_loading = false;
    return true;
}

/* With --call-graph lbr, the CPU keeps the address of each call that has not returned yet, 32 at most. */
static void add_lbr_frames(struct replay *replay, struct program *program, const struct perf_sample *sample,
                           uint64_t pc)
{
    struct walk *walk = &replay->walk;
    struct site *site = code_map_site(program->map, pc);
    VECTOR_PUSH(&walk->frames, (struct frame){pc, site});
    for (size_t i = 0; i < sample->branch_count && code_map_region(program->map, sample->branches[i].from);
         i++) {
        site = code_map_site(program->map, sample->branches[i].from);
        VECTOR_PUSH(&walk->frames, (struct frame){sample->branches[i].from, site});
    }
    walk->end = frame_chain_is_outermost(&replay->checker, site) ? TRACE_COMPLETE : TRACE_NOT_RECORDED;
}

static struct addresses user_chain(const struct perf_event_attr *attributes, const struct perf_sample *sample)
{
    if (sample->deferred.count)
        return (struct addresses){sample->deferred.items, sample->deferred.count};
    return chain_part(sample, PERF_CONTEXT_USER,
                      !sample->in_kernel && attributes->sample_type & PERF_SAMPLE_IP);
}

/* True if the stack ends because the sample had no room for more. */
static bool add_user_frames(struct replay *replay, struct program *program,
                            const struct perf_event_attr *attributes, const struct perf_sample *sample)
{
    struct snapshot snapshot = {0};
    bool copies_stack = attributes->sample_type & PERF_SAMPLE_STACK_USER && !replay->is_foreign;
    if (copies_stack)
        perf_sample_snapshot(attributes, sample, &snapshot);
    struct addresses chain = user_chain(attributes, sample);
    uint64_t pc = chain.count ? chain.items[0] : 0;
    bool has_registers = snapshot.arch && registers_get(&snapshot.registers, snapshot.arch->pc, &pc);

    struct walk *walk = &replay->walk;
    if (!has_registers && !chain.count) {
        bool was_asked = copies_stack || (sample->chain_length && !attributes->exclude_callchain_user);
        walk->end = was_asked && !sample->cookie ? TRACE_NO_USER_STACK : TRACE_NOT_RECORDED;
    } else if (!has_user_side(program, sample, pc)) {
        walk->end = TRACE_NO_USER_STACK;
    } else if (!has_registers && sample->branch_count &&
               attributes->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
        add_lbr_frames(replay, program, sample, pc);
    } else if (!has_registers) {
        frame_chain_walk(&replay->checker, program->map, chain.items, chain.count, walk);
    } else {
        unwind(program->map, &snapshot, &replay->user_walk);
        VECTOR_FOR_EACH (frame, &replay->user_walk.frames)
            VECTOR_PUSH(&walk->frames, *frame);
        walk->end = replay->user_walk.end;
        if (walk->end == TRACE_COPY_ENDED && !recorded_machine_is_live(&replay->machine)) {
            walk->end = TRACE_NOT_RECORDED;
            return sample->fills_stack_room;
        }
    }
    return false;
}

static uid_t owner_of(const struct image *image)
{
    /* perf links a file into its cache where it can. A copy there says nothing of whose it was. */
    AUTO_CLOSE int cached = image->status.st_nlink == 1 ? build_id_cache_open(&image->build_id, "elf") : -1;
    return cached >= 0 && file_history_of(cached).inode == image->status.st_ino ? UNPRIVILEGED_USER
                                                                                : image->status.st_uid;
}

/* Records do not say whose a process is. A binary names its own sources, so its owner's rights apply. */
static void limit_new_modules(struct replay *replay, const struct program *program)
{
    struct profile *profile = replay->profile;
    for (; replay->modules_seen < profile->modules.count; replay->modules_seen++) {
        struct module *module = profile->modules.items[replay->modules_seen];
        if (!program->attached && module->root && module->image && module->image->fd >= 0)
            module->root = saved_root_narrow(profile, module->root, owner_of(module->image));
    }
}

uint64_t replay_weight(const struct perf_event_attr *attributes, const struct perf_sample *sample)
{
    if (attributes->sample_type & PERF_SAMPLE_PERIOD)
        return sample->period;
    return attributes->freq ? 1 : MAX(attributes->sample_period, 1);
}

const struct trace *replay_trace(struct replay *replay, struct program *program,
                                 const struct perf_event_attr *attributes, const struct perf_sample *sample)
{
    struct walk *walk = &replay->walk;
    walk->frames.count = 0;
    add_kernel_frames(replay, chain_part(sample, PERF_CONTEXT_KERNEL, sample->in_kernel));
    bool has_clock = attributes->use_clockid && attributes->clockid == CLOCK_MONOTONIC && sample->time;
    if (!recorded_machine_is_live(&replay->machine))
        code_map_set_time(program->map, has_clock ? sample->time : CODE_TIME_UNKNOWN);
    bool is_cut = add_user_frames(replay, program, attributes, sample);
    limit_new_modules(replay, program);
    const struct trace *trace =
        profile_trace(replay->profile, walk->frames.items, walk->frames.count, walk->end);
    if (is_cut) {
        (void)TABLE_ROW(&replay->cut_traces, trace);
        replay->cut_size = sample->stack_size;
    }
    return trace;
}

void replay_sample(struct replay *replay, struct task *task, const struct perf_event_attr *attributes,
                   const struct perf_sample *sample, uint64_t weight)
{
    const struct trace *trace = replay_trace(replay, task->program, attributes, sample);
    if (replay->samples++ == 0 && !replay->start_time)
        replay->start_time = sample->time;
    struct tally_key key = {task_table_show(&replay->table, task), trace, .state = STATE_RUNNING};
    uint64_t time = sample->time - MIN(sample->time, replay->start_time);
    profile_add_sample(replay->profile, key, time, weight);
}

const char *replay_short_name(const char *name)
{
    if (text_starts_with(name, "cpu_core/") || text_starts_with(name, "cpu_atom/"))
        name = strchr(name, '/') + 1;
    bool has_terms = strstr(name, "event=") || strstr(name, "config=");
    AUTO_FREE char *head =
        xstrndup(name, has_terms || text_starts_with(name, "cpu/") ? SIZE_MAX : strcspn(name, "/"));
    char *colon = strrchr(head, ':');
    if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDW")])
        *colon = '\0';
    return text_intern(head);
}

const char *replay_event_name(const char *name, const struct perf_event_attr *attributes)
{
    const char *side = attributes->exclude_kernel ? ":u" : attributes->exclude_user ? ":k" : "";
    AUTO_FREE char *marked = text_format("%s%s", replay_short_name(name), side);
    return text_intern(marked);
}
