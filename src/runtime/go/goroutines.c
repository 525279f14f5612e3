/* Copies and unwinds the goroutines that are on no thread, while the program runs on. */
#include "go.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"

#include <inttypes.h>

enum { G_RUNNABLE = 1, G_WAITING = 4, G_COPYSTACK = 8, G_PREEMPTED = 9, G_LEAKED = 10 };

enum {
    ATTEMPTS = 4,
    POINTERS_AT_ONCE = 512,
    MOST_IN_SUMMARY = 100000,
    MOST_DAMAGED = 1000,
    USUAL_COPY = 64 << 10,
    LARGEST_COPY = 64 << 20,
};

/* Large stacks are copied whole until this many bytes have been. */
#define COPY_BUDGET (UINT64_C(1) << 30)

struct goroutine_reader {
    const struct go_runtime *go;
    struct task_search *search;
    struct profile *profile;
    struct go_variables variables;
    const char *kind;
    uint8_t *copies; /* two of the stack */
    size_t capacity;
    uint64_t budget, damaged;
};

/* A goroutine also counts as waiting while it works for the garbage collector, on its thread. */
static bool is_parked(const struct goroutine *g)
{
    return g->has_started &&
           (g->status == G_RUNNABLE || g->status == G_PREEMPTED || g->status == G_LEAKED ||
            g->status == G_COPYSTACK || g->status == G_WAITING) &&
           !g->m;
}

/* False unless a second copy is equal, and `g` is as it was: it may have run in between. */
static bool copy_stack(struct goroutine_reader *reader, uint64_t address, const struct goroutine *g,
                       size_t size)
{
    struct address_space *space = code_map_space(reader->go->runtime.map);
    if (!reader->copies || reader->capacity < 2 * size) {
        free(reader->copies);
        reader->copies = xmalloc(reader->capacity = 2 * size);
    }
    struct goroutine after;
    return g->status != G_COPYSTACK && address_space_read(space, g->sp, reader->copies, size) &&
           goroutine_read(reader->go, address, &after) && memcmp(g, &after, sizeof after) == 0 &&
           address_space_read(space, g->sp, reader->copies + size, size) &&
           memcmp(reader->copies, reader->copies + size, size) == 0;
}

static bool is_function_start(struct code_map *map, uint64_t pc)
{
    const struct site *site = code_map_site(map, pc);
    struct symbol function;
    return site->module->image && image_find_function(site->module->image, site->address, &function) &&
           function.address == site->address;
}

static const struct trace *unwind_copy(struct goroutine_reader *reader, const struct goroutine *g,
                                       size_t size)
{
    const struct arch *arch = reader->go->arch;
    struct snapshot snapshot = {arch, .ranges = {{g->sp, size, reader->copies}}, .range_count = 1};
    /* The pc is a return address, unless the goroutine has yet to run. */
    bool is_new = g->status == G_RUNNABLE && is_function_start(reader->go->runtime.map, g->pc);
    registers_set(&snapshot.registers, arch->return_address, g->lr);
    registers_set(&snapshot.registers, arch->pc, g->pc - !is_new);
    registers_set(&snapshot.registers, arch->sp, g->sp);
    return reader->search->unwind(reader->search, &snapshot, g->pc);
}

/* The `go` statement. The main goroutine has none. */
static const struct trace *creator_of(const struct goroutine_reader *reader, const struct goroutine *g)
{
    struct code_map *map = reader->go->runtime.map;
    if (g->goid == 1 || !maps_find(&code_map_space(map)->maps, g->gopc) || !code_map_region(map, g->gopc - 1))
        return NULL;
    return profile_trace(reader->profile, &(struct frame){g->gopc, code_map_site(map, g->gopc - 1)}, 1,
                         TRACE_COMPLETE);
}

static const char *reason_of(const struct goroutine_reader *reader, const struct goroutine *g)
{
    if (g->status == G_RUNNABLE || g->status == G_PREEMPTED)
        return text_intern(TASK_RUNNABLE);
    return g->waitreason < reader->variables.wait_reasons.count
               ? reader->variables.wait_reasons.items[g->waitreason]
               : NULL;
}

static bool is_in_runtime(const struct trace *trace)
{
    for (const struct frame *frame = trace->frames; frame < trace->frames + trace->depth; frame++) {
        struct symbol function;
        struct image *image = frame->site->module->image;
        if (!image || !image_find_function(image, frame->site->address, &function) ||
            !text_starts_with(function.name, "runtime."))
            return false;
    }
    return trace->depth && trace->end == TRACE_COMPLETE;
}

static void add(struct goroutine_reader *reader, const struct goroutine *g, const struct trace *trace)
{
    struct task_key key = {reader->search->process, reader->kind, reason_of(reader, g), trace,
                           creator_of(reader, g)};
    struct task_group *group =
        task_groups_add(&reader->profile->task_groups, key, (struct parked_task){g->goid});
    if (group->tasks.count == 1)
        group->is_internal = is_in_runtime(trace);
}

static bool has_sound_stack(const struct goroutine *g)
{
    return g->stack_lo <= g->sp && g->sp < g->stack_hi;
}

static void read_goroutine(struct goroutine_reader *reader, uint64_t address)
{
    struct goroutine g;
    bool is_sound = false;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        is_sound = goroutine_read(reader->go, address, &g);
        if (is_sound && !is_parked(&g))
            return;
        if (!(is_sound = is_sound && has_sound_stack(&g)))
            continue;
        size_t size = MIN(g.stack_hi - g.sp, MAX(USUAL_COPY, MIN(reader->budget, LARGEST_COPY)));
        reader->budget -= MIN(reader->budget, size > USUAL_COPY ? size : 0);
        if (copy_stack(reader, address, &g, size)) {
            add(reader, &g, unwind_copy(reader, &g, size));
            return;
        }
    }
    if (is_sound && address_space_read(code_map_space(reader->go->runtime.map), g.sp, &(char){0}, 1))
        add(reader, &g, profile_trace(reader->profile, NULL, 0, TRACE_BRIEF_SLEEP));
    else
        reader->damaged++;
}

/* Gives how many entries of allgs it has been through. */
static uint64_t read_all(struct goroutine_reader *reader, uint64_t count)
{
    struct address_space *space = code_map_space(reader->go->runtime.map);
    size_t word = reader->go->arch->word_size;
    /* The array is copied first, as the program frees it once it has grown another. */
    VECTOR(uint64_t) addresses = {0};
    uint64_t block[POINTERS_AT_ONCE];
    for (size_t part;
         (part = MIN(count - addresses.count, POINTERS_AT_ONCE)) &&
         address_space_read(space, reader->variables.allgs + addresses.count * word, block, part * word) &&
         go_word(reader->go, block, 0);)
        for (size_t i = 0; i < part; i++)
            VECTOR_PUSH(&addresses, go_word(reader->go, block, i));
    uint64_t done = 0;
    for (; done < addresses.count && reader->damaged < MOST_DAMAGED; done++)
        if (addresses.items[done] || done + 1 < count) /* the last may not have been stored yet */
            read_goroutine(reader, addresses.items[done]);
    VECTOR_FREE(&addresses);
    return done;
}

static void list(struct goroutine_reader *reader)
{
    struct profile *profile = reader->profile;
    pid_t pid = reader->search->process->pid;
    uint64_t all = reader->variables.allgs_length;
    uint64_t wanted = profile->tasks_wanted == TASKS_ALL ? all : MIN(all, MOST_IN_SUMMARY);
    uint64_t done = read_all(reader, wanted), unread = reader->damaged + wanted - done;
    if (!all)
        profile_note(profile, "the goroutines of process %d are not shown: its list of them was not found",
                     pid);
    else if (unread)
        profile_note(profile,
                     "%" PRIu64 " of the %" PRIu64
                     " goroutines of process %d cannot be read: their memory is "
                     "missing or damaged",
                     unread, all, pid);
    else if (wanted < all)
        profile_note(profile,
                     "process %d has had %" PRIu64 " goroutines at once, and the first %" PRIu64
                     " are counted; "
                     "--tasks reads all",
                     pid, all, wanted);
}

void go_list_goroutines(struct runtime *runtime, struct task_search *search)
{
    const struct go_runtime *go = CONTAINER_OF(runtime, struct go_runtime, runtime);
    struct profile *profile = code_map_profile(runtime->map);
    if (!go->layout) {
        profile_note(profile, "parked goroutines are not shown: hstack knows Go 1.%d to 1.%d, and this is %s",
                     OLDEST_GO, NEWEST_GO, go->version ?: "another version");
        return;
    }
    struct goroutine_reader reader = {
        go, search, profile, go_variables_find(go), text_intern("goroutine"), .budget = COPY_BUDGET};
    list(&reader);
    VECTOR_FREE(&reader.variables.wait_reasons);
    free(reader.copies);
}
