/* Hands a walk to the process's runtime for its merge, and keeps the frames' states in step. */
#include "hstack/unwind/heap_frames.h"

#include "hstack/base/cleanup.h"
#include "hstack/runtime/runtime.h"

bool heap_frames_exist(struct code_map *map)
{
    const struct runtime *runtime = runtime_of(map);
    return runtime && runtime->type->merge;
}

bool heap_frames_plan(struct code_map *map, pid_t tid, struct heap_plan *plan)
{
    struct runtime *runtime = runtime_of(map);
    return runtime && runtime->type->plan_copy && runtime->type->plan_copy(runtime, tid, plan);
}

static void take_frames(struct walk *walk, const struct frame_merge *merge, const struct frame_state *states)
{
    walk->frames.count = 0;
    frame_states_clear(&walk->states);
    VECTOR_FOR_EACH (merged, &merge->frames) {
        VECTOR_PUSH(&walk->frames, merged->frame);
        if (states)
            frame_states_push(&walk->states, merged->native == NOT_NATIVE ? (struct frame_state){0}
                                                                          : states[merged->native]);
    }
    walk->end = merge->end;
}

bool heap_frames_merge(struct code_map *map, pid_t tid, const void *heap_copy, struct walk *walk)
{
    size_t count = walk->frames.count;
    const struct arch *arch = arch_native();
    if ((!count && !heap_copy) || walk->states.count != count || !heap_frames_exist(map))
        return true;
    AUTO_FREE struct frame_state *states = xmalloc(count * sizeof *states);
    AUTO_FREE uint64_t *sps = xmalloc(count * sizeof *sps);
    struct frame_states left = walk->states;
    for (size_t i = count; i-- > 0;) {
        states[i] = frame_states_pop(&left);
        sps[i] = states[i].registers.values[arch->sp];
    }
    struct runtime *runtime = runtime_of(map);
    struct frame_merge merge = {walk->frames.items, sps, count, heap_copy, walk->end};
    bool is_best = runtime->type->merge(runtime, tid, &merge);
    if (merge.frames.count)
        take_frames(walk, &merge, states);
    VECTOR_FREE(&merge.frames);
    return is_best;
}

const struct trace *heap_frames_mark_missing(struct code_map *map, const struct trace *trace)
{
    struct runtime *runtime = runtime_of(map);
    struct frame_merge merge = {trace->frames, .count = trace->depth, .end = trace->end};
    if (runtime && runtime->type->merge)
        runtime->type->merge(runtime, 0, &merge);
    if (!merge.frames.count)
        return trace;
    CLEANUP(walk_free) struct walk walk = {0};
    take_frames(&walk, &merge, NULL);
    VECTOR_FREE(&merge.frames);
    return profile_trace(code_map_profile(map), walk.frames.items, walk.frames.count, walk.end);
}
