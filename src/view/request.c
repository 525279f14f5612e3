/* Turns the view options into the analyses that the report and JSON share. */
#include "request.h"

#include <errno.h>

bool request_has_breakdown(const struct view_options *options)
{
    return options->sort_count || (options->baseline && !options->tree && !options->callers);
}

bool request_has_overview(const struct view_options *options)
{
    return !options->threads && !options->tree && !options->callers && !options->annotate &&
           !options->stalls && !request_has_breakdown(options);
}

static const char *sampled_by(const struct profile *profile)
{
    return profile->run.sampled_event ? profile->run.sampled_event : "time";
}

struct error *request_prepare(const struct profile *profile, const struct view_options *options,
                              struct annotations *annotations)
{
    const struct profile *baseline = options->baseline;
    if (baseline && baseline->run.sampled_event != profile->run.sampled_event)
        return error_new(EINVAL,
                         "--diff: that file was sampled by %s, and this target by %s. Sample both alike.",
                         sampled_by(baseline), sampled_by(profile));
    return options->annotate ? annotations_make(profile, options->states, options->annotate, annotations)
                             : NULL;
}

const char *run_method_name(const struct run_facts *run)
{
    if (run->timer_reads && run->ptrace_reads)
        return "timer and ptrace";
    if (run->timer_reads || run->ptrace_reads)
        return run->timer_reads ? "timer" : "ptrace";
    if (run->sampled_event)
        return "perf events";
    return run->ticks && !run->single ? "procfs" : NULL;
}

uint64_t run_mean_lateness(const struct run_facts *run)
{
    uint64_t filled = run->drops_missed_ticks ? 0 : run->missed_ticks;
    return run->ticks > filled ? run->total_lateness / (run->ticks - filled) : 0;
}

struct breakdown request_breakdown(const struct profile *profile, const struct view_options *options,
                                   struct breakdown_keys *keys)
{
    bool wanted[SORT_KEY_COUNT] = {[SORT_SYMBOL] = !options->sort_count, [SORT_LINE] = options->lines};
    for (size_t i = 0; i < options->sort_count; i++)
        wanted[options->sort[i]] = true;
    *keys = (struct breakdown_keys){wanted[SORT_COMM], wanted[SORT_PID],    wanted[SORT_THREAD],
                                    wanted[SORT_DSO],  wanted[SORT_SYMBOL], wanted[SORT_LINE]};
    return breakdown_make(profile, options->baseline, options->states, *keys);
}

struct call_tree request_tree(const struct profile *profile, const struct view_options *options,
                              bool bottom_up)
{
    struct stack_set set = stack_set_collect(profile, (struct stack_options){.states = options->states,
                                                                             .lines = options->lines,
                                                                             .bottom_up = bottom_up,
                                                                             .merges_recursion = true,
                                                                             .baseline = options->baseline});
    struct call_tree tree = call_tree_build(&set, TREE_BY_AMOUNT, LEAST_BRANCH);
    stack_set_free(&set);
    return tree;
}
