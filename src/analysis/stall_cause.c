/* Says what a thread did in a stall, and which line held it. */
#include "hstack/analysis/stalls.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"

/* The runs on each side of a stall that show which functions other code calls too. */
enum { NEARBY_RUNS = 256 };

struct tally_copy {
    const struct tally *key;
    struct tally tally;
};

/* Some of a thread's samples, as a profile that the other analyses can read. */
struct sample_subset {
    struct profile profile;
    TABLE(struct tally_copy) copies;
};

static struct sample_subset subset_make(const struct profile *whole, const struct sample_run *runs,
                                        size_t count, unsigned states)
{
    struct sample_subset subset = {
        {.run = whole->run, .processes = whole->processes, .threads = whole->threads}};
    for (const struct sample_run *run = runs; count > 0; count--, run++) {
        if (!(states & 1U << run->tally->key.state))
            continue;
        struct tally *tally = &TABLE_ROW(&subset.copies, run->tally)->tally;
        tally->key = run->tally->key;
        tally->count += run->count * snapshots_in_sample(&whole->run, run->weight);
        tally->weight += run->count * run->weight;
    }
    VECTOR_FOR_EACH (copy, &subset.copies) {
        copy->tally.id = subset.profile.tallies.count;
        VECTOR_PUSH(&subset.profile.tallies, &copy->tally);
    }
    return subset;
}

static void subset_free(struct sample_subset *subset)
{
    VECTOR_FREE(&subset->profile.tallies);
    TABLE_FREE(&subset->copies);
}

/* A function, or one of its lines. */
struct place_use {
    struct place key;
    struct call call;
    struct amount amount;
    const struct tally *counted; /* the last one added, so that recursion counts once */
    const void *caller;          /* the name of the first function seen to call it */
    bool has_several_callers;
};

typedef TABLE(struct place_use) place_uses;

static void count_use(place_uses *uses, struct place place, const struct call *call,
                      const struct tally_walk *walk)
{
    struct place_use *use = TABLE_ROW(uses, place);
    if (use->counted != walk->tally)
        amount_add(&use->amount, walk->amount);
    use->counted = walk->tally;
    use->call = *call;
}

static bool is_same_place(struct place a, struct place b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static void find_shared_functions(place_uses *functions, const struct profile *nearby)
{
    for (struct tally_walk walk = {nearby, .omits_kernel = true}; walk_next(&walk);)
        for (size_t i = 1; i < walk.calls->list.count; i++) {
            const struct call *caller = &walk.calls->list.items[i];
            struct place_use *use = TABLE_FIND(functions, call_function_place(caller - 1));
            const char *name = caller->location->function;
            if (!use || !name || name == use->key.function)
                continue;
            use->has_several_callers |= use->caller && use->caller != name;
            use->caller = name;
        }
}

/* The functions that most samples are in, innermost first, from the heaviest stack of the hottest line. */
static void find_common_calls(const struct profile *samples, place_uses *functions, struct stall_cause *cause)
{
    uint64_t heaviest = 0;
    for (struct tally_walk walk = {samples, .omits_kernel = true}; walk_next(&walk);) {
        bool is_example = walk.own->site && walk.amount.weight > heaviest &&
                          is_same_place(call_place(walk.own), call_place(&cause->hottest.call));
        heaviest = is_example ? walk.amount.weight : heaviest;
        cause->callers.count = is_example ? 0 : cause->callers.count;
        VECTOR_FOR_EACH (call, &walk.calls->list) {
            const struct place_use *known = TABLE_FIND(functions, call_function_place(call));
            if (is_example && call >= walk.own && !call_is_system(call) &&
                !(known && known->counted == walk.tally))
                VECTOR_PUSH(&cause->callers, *call);
            count_use(functions, call_function_place(call), call, &walk);
        }
    }
    size_t kept = 0;
    VECTOR_FOR_EACH (call, &cause->callers)
        if (amount_share(TABLE_ROW(functions, call_function_place(call))->amount, cause->ranked) >=
            MOST_OF_STALL)
            cause->callers.items[kept++] = *call;
    cause->callers.count = kept;
}

static struct weighted_call hottest_line_of(const struct profile *samples, struct place function)
{
    place_uses lines = {0};
    for (struct tally_walk walk = {samples, .omits_kernel = true}; walk_next(&walk);)
        VECTOR_FOR_EACH (call, &walk.calls->list)
            if (is_same_place(call_function_place(call), function))
                count_use(&lines, call_place(call), call, &walk);
    struct weighted_call hottest = {0};
    VECTOR_FOR_EACH (line, &lines)
        if (!hottest.call.site ||
            (amount_order(line->amount, hottest.amount) ?: call_order(&line->call, &hottest.call)) < 0)
            hottest = (struct weighted_call){line->call, line->amount};
    TABLE_FREE(&lines);
    return hottest;
}

/* The line is in the innermost function that holds most of the stall. A helper that other code calls too,
 * such as one that reads the clock, says less than its caller. */
static void find_line(const struct profile *samples, const struct profile *nearby, struct stall_cause *cause)
{
    enum { MOST_HELPERS = 3 };
    place_uses functions = {0};
    find_common_calls(samples, &functions, cause);
    find_shared_functions(&functions, nearby);
    size_t count = cause->callers.count, held = 0;
    while (held + 1 < count && held < MOST_HELPERS &&
           TABLE_ROW(&functions, call_function_place(&cause->callers.items[held]))->has_several_callers)
        held++;
    TABLE_FREE(&functions);
    if (!count) {
        cause->line = cause->hottest;
        return;
    }
    cause->line = hottest_line_of(samples, call_function_place(&cause->callers.items[held]));
    cause->callers.count -= held + 1;
    memmove(cause->callers.items, cause->callers.items + held + 1,
            cause->callers.count * sizeof(struct call));
}

static void find_state(const sample_runs *samples, const struct stall *stall, struct stall_cause *cause)
{
    struct amount by_state[STATE_COUNT] = {0};
    VECTOR_FOR_EACH (run, samples) {
        struct amount amount = {run->count, run->count * run->weight};
        amount_add(&by_state[run->tally->key.state], amount);
        amount_add(&cause->all, amount);
    }
    for (enum thread_state state = 0; state < STATE_COUNT && stall->kind == KIND_STALL; state++)
        if (amount_order(by_state[state], by_state[cause->state]) < 0)
            cause->state = state;
    cause->in_state = by_state[cause->state];
    /* A runnable thread only repeats its latest stack, which may be from before the stall. */
    cause->ranked_state =
        cause->state == STATE_RUNNABLE && by_state[STATE_RUNNING].count > 1 ? STATE_RUNNING : cause->state;
}

static struct sample_subset subset_near(const struct profile *whole, const struct stall *stall)
{
    const sample_runs *runs = &stall->thread->timeline;
    size_t at = SEARCH_FIRST(runs->count, i, runs->items[i].time >= stall->start),
           first = at - MIN(at, NEARBY_RUNS);
    return subset_make(whole, runs->items + first, MIN(at + NEARBY_RUNS, runs->count) - first, ~0U);
}

struct stall_cause stall_explain(const struct profile *profile, const struct stall *stall)
{
    const struct profile *whole = profile->whole ?: profile;
    sample_runs runs = {0};
    timeline_cut(&stall->thread->timeline, stall->start, stall->start + stall->length, &runs);
    struct stall_cause cause = {STATE_RUNNING};
    find_state(&runs, stall, &cause);
    CLEANUP(subset_free)
    struct sample_subset in_state = subset_make(whole, runs.items, runs.count, 1U << cause.state);
    CLEANUP(subset_free)
    struct sample_subset ranked = subset_make(whole, runs.items, runs.count, 1U << cause.ranked_state);
    CLEANUP(subset_free) struct sample_subset nearby = subset_near(whole, stall);
    VECTOR_FREE(&runs);

    CLEANUP(hot_lines_free) struct hot_lines lines = hot_lines_rank(&ranked.profile, ALL_STATES, false);
    cause.ranked = lines.total;
    cause.hottest = (struct weighted_call){lines.rows.items->call, lines.rows.items->amount};
    cause.waits = wait_rows_rank(&in_state.profile);
    find_line(&ranked.profile, &nearby.profile, &cause);
    return cause;
}

void stall_cause_free(struct stall_cause *cause)
{
    wait_rows_free(&cause->waits);
    VECTOR_FREE(&cause->callers);
}

char *stall_cause_describe(const struct stall_cause *cause)
{
    AUTO_FREE char *wait = cause->waits.rows.count ? wait_row_describe(cause->waits.rows.items) : NULL;
    return wait ? text_format("waiting %s", wait) : xstrdup("running");
}
