/* Puts a thread's Python frames in place of the evaluator calls that run them. */
#include "cpython.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

struct native_part {
    enum frame_role role;
    bool is_hidden;
    uint32_t first, count; /* the frames of the chain that it runs */
};

struct merger {
    struct cpython *python;
    struct frame_merge *merge;
    const struct python_chain *chain;
    struct native_part *parts; /* one for each native frame that is kept */
    size_t count;
    uint32_t placed; /* the chain's other frames lie beyond the end of the native ones */
};

/* The index of the next evaluator frame from `from` outwards, or `count`. */
static size_t next_evaluator(const struct merger *merger, size_t from)
{
    while (from < merger->count && merger->parts[from].role != ROLE_EVALUATOR)
        from++;
    return from;
}

static void place(struct merger *merger, size_t index, uint32_t count)
{
    merger->parts[index] = (struct native_part){ROLE_EVALUATOR, .first = merger->placed, .count = count};
    merger->placed += count;
}

/* A frame's part of the stack reaches from its own sp to its caller's. */
static bool place_by_address(struct merger *merger)
{
    const struct frame_merge *merge = merger->merge;
    size_t at = 0;
    for (uint32_t i = 0; i < merger->chain->frame_count; i++) {
        uint64_t anchor = merger->chain->frames[i].anchor;
        if (!anchor)
            continue;
        while (at + 1 < merger->count && (anchor < merge->sps[at] || anchor >= merge->sps[at + 1]))
            at++;
        if (at + 1 >= merger->count)
            return merge->end != TRACE_COMPLETE;
        if (merge->natives[at].site->module != merger->python->code.module)
            return false;
        place(merger, at++, i + 1 - merger->placed);
    }
    return true;
}

/* Up to 3.10, each call of the evaluator runs one frame. The innermost may have yet to link its own. */
static bool place_in_order(struct merger *merger)
{
    size_t evaluators = 0, at = next_evaluator(merger, 0);
    for (size_t i = at; i < merger->count; i = next_evaluator(merger, i + 1))
        evaluators++;
    bool has_called_out = false;
    for (size_t i = 0; i < at; i++)
        has_called_out |= merger->parts[i].role == ROLE_OTHER;
    if (evaluators == merger->chain->frame_count + 1 && !has_called_out)
        at = next_evaluator(merger, at + 1);
    for (; at < merger->count && merger->placed < merger->chain->frame_count;
         at = next_evaluator(merger, at + 1))
        place(merger, at, 1);
    return merger->placed == merger->chain->frame_count || merger->merge->end != TRACE_COMPLETE;
}

/* One past the outermost evaluator frame that has Python frames. */
static size_t end_of_placed(const struct merger *merger)
{
    size_t end = merger->count;
    while (end && !merger->parts[end - 1].count)
        end--;
    return end;
}

/* A greenlet has a chain of its own, and runs on top of the C stack of the one that started it. */
static void cut_at_greenlet(struct merger *merger)
{
    for (size_t i = end_of_placed(merger); i && i < next_evaluator(merger, i); i++)
        if (text_starts_with(module_name(merger->merge->natives[i].site->module), "_greenlet.")) {
            merger->count = i;
            merger->merge->end = TRACE_COMPLETE;
        }
}

/* Only the innermost evaluator can be without a frame, as it is entered or left. The last frame of an
 * incomplete stack has no known extent. */
static bool are_all_evaluators_used(const struct merger *merger)
{
    size_t first = next_evaluator(merger, 0);
    for (size_t i = next_evaluator(merger, first + 1); i + 1 < merger->count;
         i = next_evaluator(merger, i + 1))
        if (!merger->parts[i].count)
            return false;
    return true;
}

/* The interpreter's frames on both sides of an evaluator go. Those that only an extension called stay. */
static void hide_interpreter(struct merger *merger)
{
    for (size_t start = 0, end; start < merger->count; start = end + 1) {
        bool has_evaluator = false;
        for (end = start; end < merger->count && merger->parts[end].role != ROLE_OTHER; end++)
            has_evaluator |= merger->parts[end].role == ROLE_EVALUATOR;
        while (has_evaluator && start < end)
            merger->parts[start++].is_hidden = true;
    }
}

/* What starts the interpreter or its thread is of no interest, unless a program embeds it. */
static void cut_start_up(struct merger *merger)
{
    size_t end = end_of_placed(merger);
    if (merger->merge->end != TRACE_COMPLETE || !end)
        return;
    for (size_t i = end; i < merger->count; i++) {
        const struct module *module = merger->merge->natives[i].site->module;
        if (!merger->parts[i].is_hidden && !module->is_system && !strstr(module_name(module), "python"))
            return;
    }
    merger->count = end;
}

static bool add_python_frames(struct merger *merger, uint32_t first, uint32_t count)
{
    struct cpython *python = merger->python;
    for (uint32_t i = first; i < first + count; i++) {
        const struct chain_frame *frame = &merger->chain->frames[i];
        struct frame named;
        if (!code_objects_name(&python->codes, &python->runtime, &python->build,
                               &merger->chain->codes[frame->code], frame, &named))
            return false;
        if (named.site)
            VECTOR_PUSH(&merger->merge->frames, (struct merged_frame){named, NOT_NATIVE});
    }
    return true;
}

static void add_native_frames(struct merger *merger, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (!merger->parts[i].is_hidden)
            VECTOR_PUSH(&merger->merge->frames, (struct merged_frame){merger->merge->natives[i], i});
}

static bool add_all_frames(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++) {
        add_native_frames(merger, i, i + 1);
        if (!add_python_frames(merger, merger->parts[i].first, merger->parts[i].count))
            return false;
    }
    return add_python_frames(merger, merger->placed, merger->chain->frame_count - merger->placed);
}

static bool merge_chain(struct merger *merger)
{
    const struct python_chain *chain = merger->chain;
    if (!chain || chain->status == CHAIN_BROKEN || !chain->frame_count)
        return false;
    if (chain->status == CHAIN_TOO_DEEP) {
        merger->count = MIN(next_evaluator(merger, 0) + 1, merger->count);
        merger->merge->end = TRACE_COPY_ENDED;
    } else {
        if (!(merger->python->build.minor >= 11 ? place_by_address(merger) : place_in_order(merger)))
            return false;
        cut_at_greenlet(merger);
        if (!are_all_evaluators_used(merger))
            return false;
    }
    hide_interpreter(merger);
    cut_start_up(merger);
    return add_all_frames(merger);
}

/* One frame stands for all the Python frames, so that the time goes to no line. */
static void mark_unread(struct merger *merger, enum trace_end why)
{
    merger->merge->frames.count = 0;
    hide_interpreter(merger);
    add_native_frames(merger, 0, next_evaluator(merger, 0));
    struct location unread = {.function = text_intern("[unread-Python]")};
    VECTOR_PUSH(
        &merger->merge->frames,
        (struct merged_frame){{0, runtime_site(&merger->python->runtime, &unread, false)}, NOT_NATIVE});
    merger->merge->end = why;
}

bool cpython_merge(struct runtime *runtime, pid_t tid, struct frame_merge *merge)
{
    struct cpython *python = CONTAINER_OF(runtime, struct cpython, runtime);
    AUTO_FREE struct native_part *parts = xcalloc(merge->count + 1, sizeof *parts);
    struct merger merger = {python, merge, merge->heap_copy, parts, merge->count};
    for (size_t i = 0; i < merge->count; i++)
        parts[i].role = interpreter_code_role(&python->code, merge->natives[i].site);
    /* With -X perf, generated code that only repeats a function's name calls each evaluator. */
    for (size_t i = 1; i < merge->count; i++)
        if (parts[i - 1].role == ROLE_EVALUATOR && merge->natives[i].site->module->kind == MODULE_ANONYMOUS)
            parts[i].role = ROLE_INTERPRETER;
    bool has_evaluator = next_evaluator(&merger, 0) < merger.count;
    if (merge_chain(&merger))
        return true;
    bool is_empty = !merger.chain || (merger.chain->status == CHAIN_WHOLE && !merger.chain->frame_count);
    if (is_empty && !has_evaluator)
        return true;

    bool lacks_stop = !merger.chain && (!tid || python_threads_find(&python->threads, tid));
    bool is_broken = merger.chain && merger.chain->status == CHAIN_BROKEN;
    mark_unread(&merger, lacks_stop ? TRACE_NEEDS_STOP : TRACE_CHAIN_BROKEN);
    return lacks_stop || is_broken || !python_threads_update(&python->threads, tid);
}
