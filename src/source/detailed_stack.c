/* Adds the names, argument values and tail calls to a single snapshot's stack. */
#include "detailed_stack.h"

const struct trace *detailed_stack_build(struct thread *thread, struct code_map *map,
                                         const struct snapshot *snapshot, struct walk *walk,
                                         struct detail_options options)
{
    struct profile *profile = code_map_profile(map);
    const struct trace *trace = profile_trace(profile, walk->frames.items, walk->frames.count, walk->end);
    VECTOR_FREE(&walk->frames);
    call_list_free(thread->detail);
    thread->detail = trace_detail(trace, &walk->states, snapshot, map, options);
    return trace;
}
