/* Sums up unsampled time, incomplete stacks, and modules that lack names or lines. */
#include "hstack/analysis/gaps.h"

#include "hstack/analysis/place.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

/* A module with any line has its debug information. No debug file would add lines for _start or stubs. */
static bool *find_modules_with_lines(const struct profile *profile)
{
    bool *has_lines = xcalloc(profile->modules.count, sizeof *has_lines);
    VECTOR_FOR_EACH (site, &profile->sites)
        has_lines[(*site)->module->id] |= (*site)->location_count && (*site)->locations[0].line;
    return has_lines;
}

static void count_module(struct gaps *gaps, const struct call *call, const struct tally_walk *walk)
{
    const struct module *module = call->site->module;
    bool is_named = call->location->function;
    /* JIT code has no debug file, and users seldom need lines in system libraries. */
    bool wants_lines = module->kind == MODULE_FILE && !module->is_system;
    if (text_starts_with(module->path, "[vdso") || module->kind == MODULE_KERNEL ||
        (is_named && !wants_lines))
        return;
    struct bare_module *row = TABLE_ROW(&gaps->modules, module);
    amount_add(&row->amount, walk->amount);
    /* Where a packaged tool only calls a library that has names, those say what it is doing. */
    bool only_calls =
        text_starts_with(module->path, "/usr/") && walk->calls->list.items->site->module != module;
    if (filter_admits(ON_CPU, walk->tally) && !only_calls)
        amount_add(&row->on_cpu, walk->amount);
    row->lacks_names |= !is_named;
}

static void count_stack(struct gaps *gaps, const struct tally_walk *walk)
{
    if (trace_end_is_unsampled(walk->calls->end))
        return;
    amount_add(&gaps->total, walk->amount);
    if (filter_admits(ON_CPU, walk->tally))
        amount_add(&gaps->on_cpu, walk->amount);
    AUTO_FREE char *reason = call_list_explain_end(walk->calls);
    if (reason) {
        amount_add(&gaps->incomplete, walk->amount);
        amount_add(&TABLE_ROW(&gaps->reasons, text_intern(reason))->amount, walk->amount);
    }

    const struct call *own = walk->own, *first = walk->calls->list.items;
    if (own->site && !own->location->line)
        count_module(gaps, own, walk);
    if (own->site && first->site->module != own->site->module && !first->location->function &&
        walk->tally->key.state == STATE_RUNNING)
        count_module(gaps, first, walk);
}

static int compare_reasons(const void *left, const void *right)
{
    const struct gap_reason *a = left, *b = right;
    int order = amount_order(a->amount, b->amount);
    return order ? order : strcmp(a->key, b->key);
}

static int compare_modules(const void *left, const void *right)
{
    const struct bare_module *a = left, *b = right;
    int order = amount_order(a->on_cpu, b->on_cpu) ?: amount_order(a->amount, b->amount);
    return order ? order : strcmp(a->key->path, b->key->path);
}

struct gaps gaps_find(const struct profile *profile, enum state_filter states)
{
    struct gaps gaps = {0};
    for (struct tally_walk walk = {profile, states, .merges_threads = true, .omits_kernel = true,
                                                    .omits_callers = true};
         walk_next(&walk);)
        count_stack(&gaps, &walk);
    AUTO_FREE bool *has_lines = find_modules_with_lines(profile);
    size_t kept = 0;
    VECTOR_FOR_EACH (bare, &gaps.modules)
        if (!has_lines[bare->key->id])
            gaps.modules.items[kept++] = *bare;
    gaps.modules.count = kept;
    VECTOR_SORT(&gaps.reasons, compare_reasons);
    VECTOR_SORT(&gaps.modules, compare_modules);
    return gaps;
}

struct unsampled unsampled_find(const struct profile *profile)
{
    struct unsampled unsampled = {0};
    VECTOR_FOR_EACH (tally, &profile->tallies) {
        if (!(*tally)->count || !filter_admits(ON_CPU, *tally))
            continue;
        struct amount amount = tally_amount(*tally);
        enum trace_end end = (*tally)->key.trace->end;
        amount_add(&unsampled.on_cpu, amount);
        if (!trace_end_is_unsampled(end))
            continue;
        AUTO_FREE char *cause = call_list_explain_end(&(struct call_list){.end = end});
        amount_add(&unsampled.amount, amount);
        amount_add(&TABLE_ROW(&unsampled.causes, text_intern(cause))->amount, amount);
    }
    VECTOR_SORT(&unsampled.causes, compare_reasons);
    return unsampled;
}

void unsampled_free(struct unsampled *unsampled)
{
    TABLE_FREE(&unsampled->causes);
}

void gaps_free(struct gaps *gaps)
{
    TABLE_FREE(&gaps->reasons);
    TABLE_FREE(&gaps->modules);
}
