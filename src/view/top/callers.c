/* Counts the stacks of one hot line by their nearest callers. */
#include "callers.h"

#include "../report/report.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"

enum { NAMED_CALLERS = 4 };

/* Of callers without a name, only the nearest is given. */
static const char *describe_callers(const struct tally_walk *walk)
{
    const struct call *end = walk->calls->list.items + walk->calls->list.count;
    AUTO_FREE char *text = xstrdup("");
    size_t named = 0;
    for (const struct call *caller = walk->own + 1; caller < end && named < NAMED_CALLERS; caller++) {
        if (*text && !caller->location->function)
            continue;
        AUTO_FREE char *line = describe_line(caller);
        text = reconcat(text, text, *text ? ", from " : "", line, NULL);
        named += caller->location->function != NULL;
    }
    return text_intern(*text ? text : "(no caller is known)");
}

static int compare_chains(const void *left, const void *right)
{
    const struct caller_chain *a = left, *b = right;
    return amount_order(a->amount, b->amount) ?: strcmp(a->key, b->key);
}

struct caller_chains caller_chains_rank(const struct profile *profile, enum state_filter states,
                                        const struct call *line)
{
    struct caller_chains chains = {0};
    struct place wanted = call_place(line);
    for (struct tally_walk walk = {profile, states, .merges_threads = true, .omits_kernel = true};
         walk_next(&walk);) {
        struct place place = call_place(walk.own);
        if (!walk.own->site || memcmp(&place, &wanted, sizeof place) != 0)
            continue;
        amount_add(&TABLE_ROW(&chains.rows, describe_callers(&walk))->amount, walk.amount);
        amount_add(&chains.total, walk.amount);
    }
    VECTOR_SORT(&chains.rows, compare_chains);
    return chains;
}

void caller_chains_free(struct caller_chains *chains)
{
    TABLE_FREE(&chains->rows);
}
