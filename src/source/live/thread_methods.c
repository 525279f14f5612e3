/* Gathers the facts of each active thread for the choice of its method. */
#include "thread_methods.h"

#include "hstack/base/clock.h"
#include "hstack/os/live_space.h"

/* With shorter slots, a stop in each costs a thread more than 2%. */
#define HIGH_RATE_INTERVAL (4 * MILLISECOND)

enum { KERNEL_PERCENT = 3 }; /* less CPU time in the kernel is not worth any stops */

static struct method_facts facts_of(const struct sampler_options *options, struct live_thread *thread)
{
    const struct thread_load *load = &thread->load;
    return (struct method_facts){
        .asked = options->method,
        .is_stop_safe = true,
        .is_traced = thread->is_traced,
        .is_deep = live_thread_is_deep(thread),
        .has_heap_frames = live_thread_heap_plan(thread),
        .is_steady = live_thread_is_steady(thread),
        .can_displace = live_thread_can_be_displaced(thread),
        .uses_kernel = load->system_ticks >= 2 &&
                       100 * load->system_ticks >= KERNEL_PERCENT * (load->user_ticks + load->system_ticks),
        .is_high_rate = options->interval < HIGH_RATE_INTERVAL,
    };
}

void thread_methods_choose(struct thread_methods *methods, const struct poller *poller)
{
    methods->unwatched.count = 0;
    VECTOR_FOR_EACH (item, &poller->active) {
        struct live_thread *thread = *item;
        /* What a thread has done is judged again only once it has done more. */
        if (thread->moved_at != poller->now && thread->risk.safety != SAFETY_UNWATCHED)
            continue;
        struct method_facts facts = facts_of(methods->reader->options, thread);
        /* A timer on such a thread would slow it, and serve only the children that inherit it. */
        bool is_timer_useless = facts.has_heap_frames && facts.can_displace && facts.asked != METHOD_TIMER &&
                                !poller->targets->takes_children;
        facts.timer =
            !is_timer_useless && cpu_timer_cover(methods->timer, thread) ? methods->timer->reach : TIMER_NONE;
        bool was_stopped = thread->method.stops != STOPS_NONE && !thread->method.copies_only_heap;
        thread->method = method_choose(facts);
        if (thread->method.stops == STOPS_NONE)
            continue;
        enum stop_safety safety = reader_stop_safety(methods->reader, thread);
        facts.is_stop_safe = stop_is_safe(safety);
        /* Stops are planned some milliseconds ahead. */
        if (was_stopped && !facts.is_stop_safe)
            ptrace_helpers_withdraw(methods->reader->helpers, thread->proc.task.tid);
        thread->method = method_choose(facts);
        if (safety < SAFETY_HARMFUL && !thread->method.uses_timer && !facts.has_heap_frames)
            thread->method.cause = TRACE_UNSAMPLED_BRIEF;
        if (safety == SAFETY_UNWATCHED)
            VECTOR_PUSH(&methods->unwatched, thread);
    }
}

bool thread_methods_watch(struct thread_methods *methods)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (item, &methods->unwatched) {
        struct live_thread *thread = *item;
        if (stop_risk_watch(&thread->risk, &thread->proc, live_space_arch(thread->process->space)))
            methods->unwatched.items[kept++] = thread;
    }
    return (methods->unwatched.count = kept);
}
