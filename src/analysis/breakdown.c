/* Groups samples into the rows of --sort and --diff. */
#include "hstack/analysis/breakdown.h"

#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/text.h"

#include <math.h>

struct named_location {
    const struct location *key;
    bool is_named;
    struct code_names names;
};

struct breakdown_builder {
    struct breakdown breakdown;
    struct breakdown_keys keys;
    bool compares;
    TABLE(struct named_location) locations;
};

static struct code_names names_of(struct breakdown_builder *builder, const struct call *call)
{
    struct breakdown_keys keys = builder->keys;
    struct named_location *known = TABLE_ROW(&builder->locations, call->location);
    if (known->is_named)
        return known->names;

    known->is_named = true;
    if (keys.dso)
        known->names.dso =
            call->site ? text_intern(module_name(call->site->module)) : call_label(call, false);
    if (keys.symbol)
        known->names.symbol = call_label(call, false);
    if (keys.line) {
        const char *line = call_line_label(call);
        known->names.line = line ? line : call_label(call, false);
        /* A comparison ignores the folder, which often differs between two builds. */
        known->names.path = line && !builder->compares ? call->location->path : NULL;
    }
    return known->names;
}

static void count_stack(struct breakdown_builder *builder, const struct tally_walk *walk, bool is_baseline)
{
    const struct thread *thread = walk->tally->key.thread;
    struct breakdown_keys keys = builder->keys;
    struct breakdown_key key = {.comm = keys.comm ? thread->name : NULL,
                                .pid = keys.pid ? thread->process->pid : 0,
                                .tid = keys.thread ? thread->tid : 0};
    /* Ids differ from run to run, so a comparison goes by the names behind them. */
    if (builder->compares)
        key = (struct breakdown_key){.comm = keys.comm || keys.thread ? thread->name : NULL,
                                     .process = keys.pid ? thread->process->name : NULL};
    size_t count = walk->calls->list.count;
    size_t steps = count && (keys.dso || keys.symbol || keys.line) ? count : 1;
    for (size_t i = 0; i < steps; i++) {
        const struct call *call = count ? &walk->calls->list.items[i] : walk->own;
        key.code = names_of(builder, call);
        struct breakdown_row *row = TABLE_ROW(&builder->breakdown.rows, key);
        if (!row->thread) {
            row->thread = thread;
            row->call = *call;
        }
        struct self_and_total *amounts = is_baseline ? &row->before : &row->now;
        if (i == 0)
            amount_add(&amounts->self, walk->amount);
        if (row->counted != walk->tally)
            amount_add(&amounts->total, walk->amount);
        row->counted = walk->tally;
    }
    amount_add(is_baseline ? &builder->breakdown.total_before : &builder->breakdown.total, walk->amount);
}

struct change breakdown_self_change(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    return amount_change(row->before.self, breakdown->total_before, row->now.self, breakdown->total);
}

struct change breakdown_total_change(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    return amount_change(row->before.total, breakdown->total_before, row->now.total, breakdown->total);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

static int compare_keys(const struct breakdown_key *a, const struct breakdown_key *b)
{
    int orders[] = {COMPARE(a->pid, b->pid),
                    COMPARE(a->tid, b->tid),
                    compare_texts(a->process, b->process),
                    compare_texts(a->comm, b->comm),
                    compare_texts(a->code.dso, b->code.dso),
                    compare_texts(a->code.symbol, b->code.symbol),
                    compare_texts(a->code.line, b->code.line)};
    for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static double self_shift(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    return fabs(amount_share(row->now.self, breakdown->total) -
                amount_share(row->before.self, breakdown->total_before));
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct breakdown_row *a = left, *b = right;
    const struct breakdown_builder *builder = context;
    int order = builder->compares
                    ? COMPARE(self_shift(&builder->breakdown, b), self_shift(&builder->breakdown, a))
                    : 0;
    if (!order)
        order = amount_order(a->now.self, b->now.self);
    if (!order)
        order = amount_order(a->now.total, b->now.total);
    return order ? order : compare_keys(&a->key, &b->key);
}

struct breakdown breakdown_make(const struct profile *profile, const struct profile *baseline,
                                enum state_filter states, struct breakdown_keys keys)
{
    struct breakdown_builder builder = {.keys = keys, .compares = baseline};
    bool merges = !keys.comm && !keys.thread;
    for (struct tally_walk walk = {profile, states, merges}; walk_next(&walk);)
        count_stack(&builder, &walk, false);
    for (struct tally_walk walk = {baseline, states, merges}; baseline && walk_next(&walk);)
        count_stack(&builder, &walk, true);
    TABLE_FREE(&builder.locations);
    if (builder.breakdown.rows.count)
        qsort_r(builder.breakdown.rows.items, builder.breakdown.rows.count, sizeof(struct breakdown_row),
                compare_rows, &builder);
    return builder.breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    TABLE_FREE(&breakdown->rows);
}
