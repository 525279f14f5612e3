/* Interns traces, and says why a stack is incomplete. */
#include "hstack/model/profile.h"

#include <inttypes.h>

static bool trace_equals(const struct trace *trace, const struct frame *frames, size_t depth,
                         enum trace_end end)
{
    return trace->end == end && trace->depth == depth &&
           (!depth || memcmp(trace->frames, frames, depth * sizeof *frames) == 0);
}

const struct trace *profile_trace(struct profile *profile, const struct frame *frames, size_t depth,
                                  enum trace_end end)
{
    uint64_t hash = hash_mix(0, end);
    for (size_t i = 0; i < depth; i++)
        hash = hash_mix(hash, frames[i].pc ^ (uintptr_t)frames[i].site << 24);
    size_t id = HASH_INDEX_FIND(&profile->trace_index, hash, profile->traces.count, known,
                                trace_equals(profile->traces.items[known], frames, depth, end));
    if (id < profile->traces.count)
        return profile->traces.items[id];
    struct trace *trace = xmalloc(sizeof *trace + depth * sizeof *frames);
    *trace = (struct trace){.id = id, .end = end, .depth = depth};
    if (depth)
        memcpy(trace->frames, frames, depth * sizeof *frames);
    return *VECTOR_PUSH(&profile->traces, trace);
}

uint32_t trace_kernel_depth(const struct trace *trace)
{
    uint32_t depth = 0;
    while (depth < trace->depth && trace->frames[depth].site->module->kind == MODULE_KERNEL)
        depth++;
    return depth;
}

void call_list_free(struct call_list *calls)
{
    if (!calls)
        return;
    VECTOR_FOR_EACH (call, &calls->list) {
        for (uint32_t i = 0; i < call->argument_count && !calls->has_packed_values; i++)
            free(call->arguments[i].value);
        free(call->arguments);
    }
    VECTOR_FREE(&calls->list);
    free(calls);
}

uint64_t call_offset(const struct call *call)
{
    /* Files are loaded at whole pages, so the low bits differ only if the site is the pc less 1. */
    return call->site->address + ((call->pc ^ call->site->address) & 1);
}

char *call_list_explain_end(const struct call_list *calls)
{
    static const char *const reasons[TRACE_END_COUNT] = {
        [TRACE_NO_UNWIND_INFO] = "no unwind information",
        [TRACE_NEEDS_REGISTER] =
            "unwinding needs a register that a sleeping thread does not show; --stop reads it",
        [TRACE_COPY_ENDED] = "the stack is larger than the part that was copied",
        [TRACE_CORRUPT] = "the next return address is not valid: the stack is corrupt, or was built by hand",
        [TRACE_TOO_DEEP] = "more than a million frames",
        [TRACE_CODE_CHANGED] = "the code was unloaded while it was being read",
        [TRACE_TRACED] = "the thread is running, and another tracer is attached",
        [TRACE_NOT_STOPPED] = "the thread is busy in the kernel, and did not stop in time",
        [TRACE_STOP_WOULD_HARM] = "a stop could cut a system call short; --stop takes that risk",
        [TRACE_NOT_RECORDED] = "no more of the stack was recorded",
        [TRACE_NO_USER_STACK] = "the thread has no user stack at this moment",
        [TRACE_BRIEF_SLEEP] = "the thread woke before its stack could be copied",
        [TRACE_OTHER_STACK] =
            "the callers are on another of Go's stacks, which had changed or was not recorded",
        [TRACE_UNSAMPLED] = "no timer sample fell there, as when the kernel wakes an idle CPU",
        [TRACE_UNSAMPLED_KERNEL] = "this user's timer cannot see the kernel; run with sudo",
        [TRACE_UNSAMPLED_BRIEF] = "ptrace alone misses short bursts and short-lived tasks; run with sudo",
        [TRACE_UNSAMPLED_HARM] =
            "a stop could cut a system call short; run with sudo, or --stop takes that risk",
        [TRACE_UNSAMPLED_TRACED] = "another tracer is attached; run with sudo",
        [TRACE_UNSAMPLED_HEAP] = "an interpreter's short bursts are missed; --native uses the timer",
        [TRACE_NEEDS_STOP] = "a timer cannot see an interpreter's frames; --native shows what it sees",
        [TRACE_CHAIN_BROKEN] = "the interpreter's frames were being linked or freed, or are damaged",
        [TRACE_ONLY_HEAP] =
            "native frames are left out, as a stop is not known to be harmless; --stop takes that risk",
    };
    if (calls->end == TRACE_COMPLETE)
        return NULL;
    if (calls->end != TRACE_NO_UNWIND_INFO || calls->list.count == 0)
        return xstrdup(reasons[calls->end]);

    const struct call *last = &calls->list.items[calls->list.count - 1];
    if (last->site->module->kind != MODULE_FILE)
        return text_format("%s at %#" PRIx64, reasons[calls->end], last->pc);
    return text_format("%s at %s+%#" PRIx64, reasons[calls->end], module_name(last->site->module),
                       call_offset(last));
}
