/* Ranks the program's own lines, each with its most frequent caller and callee. */
#include "hstack/analysis/hot_lines.h"

#include "frequent_call.h"
#include "hstack/analysis/label.h"
#include "hstack/analysis/walk.h"
#include "hstack/base/cleanup.h"

struct function_total {
    const char *key; /* its name */
    struct weighted_call weighted;
    uint64_t distance;           /* from the innermost call, summed over its stacks */
    const struct tally *counted; /* the last one added, so that recursion counts once */
};

struct process_part {
    struct {
        size_t row;
        const struct process *process;
    } key;
    struct amount amount;
};

struct line_ranking {
    struct hot_lines lines;
    call_counts callees, leaves, callers, named_callers;
    TABLE(struct function_total) functions;
    TABLE(struct process_part) process_parts;
};

static void count_functions(struct line_ranking *ranking, const struct tally_walk *walk)
{
    const struct call *first = walk->calls->list.items, *end = first + walk->calls->list.count;
    for (const struct call *call = walk->own; call < end; call++) {
        if (!call->location->function)
            continue;
        struct function_total *total = TABLE_ROW(&ranking->functions, call->location->function);
        if (total->counted == walk->tally)
            continue;
        if (!total->counted)
            total->weighted.call = *call;
        total->counted = walk->tally;
        total->distance += (uint64_t)(call - first);
        amount_add(&total->weighted.amount, walk->amount);
    }
}

/* A callee holds no more than its caller, so the deepest is the smallest of those above a half. */
static struct weighted_call find_holder(const struct line_ranking *ranking)
{
    const struct function_total *best = NULL;
    VECTOR_FOR_EACH (total, &ranking->functions) {
        if (amount_share(total->weighted.amount, ranking->lines.total) <= 50 ||
            call_is_system(&total->weighted.call))
            continue;
        if (!best || (amount_order(best->weighted.amount, total->weighted.amount)
                          ?: COMPARE(total->distance, best->distance)) < 0)
            best = total;
    }
    return best ? best->weighted : (struct weighted_call){0};
}

static void count_stack(struct line_ranking *ranking, const struct tally_walk *walk)
{
    const struct call *own = walk->own, *first = walk->calls->list.items;
    const struct process *process = walk->tally->key.thread->process;
    struct hot_line *row = TABLE_ROW(&ranking->lines.rows, call_place(own));
    if (!row->amount.count)
        row->process = process;
    else if (row->process && row->process->name != process->name)
        row->process = NULL;
    amount_add(&row->amount, walk->amount);
    amount_add(&ranking->lines.total, walk->amount);
    if (walk->is_in_kernel)
        amount_add(&row->in_kernel, walk->amount);
    row->call = *own;
    size_t group = (size_t)(row - ranking->lines.rows.items);
    if (walk->profile->processes.count > 1)
        amount_add(&TABLE_ROW(&ranking->process_parts, {group, process})->amount, walk->amount);
    if (!own->site)
        return;

    const struct place none = {0};
    if (own > first) {
        call_counts_add(&ranking->callees, group, call_function_place(own - 1), none, own - 1, walk->amount);
        call_counts_add(&ranking->leaves, group, call_function_place(first), call_function_place(own - 1),
                        first, walk->amount);
    }
    /* Skip recursive calls, to name the caller that started the recursion. */
    const struct call *caller = own + 1, *end = first + walk->calls->list.count;
    while (caller < end && own->location->function && caller->location->function == own->location->function)
        caller++;
    if (caller < end)
        call_counts_add(&ranking->callers, group, call_place(caller), none, caller, walk->amount);
    const struct call *named = caller;
    while (named < end && !named->location->function)
        named++;
    if (named > caller && named < end && !call_is_system(named))
        call_counts_add(&ranking->named_callers, group, call_function_place(named), none, named,
                        walk->amount);
    count_functions(ranking, walk);
}

static void find_sole_processes(struct line_ranking *ranking, const struct profile *profile)
{
    enum { NEARLY_ALL = 90, FEWEST_SAMPLES = 5 };
    AUTO_FREE struct amount *totals = xcalloc(profile->processes.count + 1, sizeof *totals);
    VECTOR_FOR_EACH (part, &ranking->process_parts)
        amount_add(&totals[part->key.process->id], part->amount);
    VECTOR_FOR_EACH (part, &ranking->process_parts) {
        struct hot_line *row = &ranking->lines.rows.items[part->key.row];
        if (amount_share(part->amount, row->amount) >= NEARLY_ALL &&
            (profile->run.single || row->amount.count >= FEWEST_SAMPLES) &&
            amount_share(totals[part->key.process->id], ranking->lines.total) < NEARLY_ALL)
            row->sole_process = part->key.process;
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    return amount_order(a->amount, b->amount) ?: call_order(&a->call, &b->call);
}

struct hot_lines hot_lines_rank(const struct profile *profile, enum state_filter states, bool names_kernel)
{
    struct line_ranking ranking = {0};
    for (struct tally_walk walk = {profile, states, .merges_threads = true, .omits_kernel = !names_kernel};
         walk_next(&walk);)
        count_stack(&ranking, &walk);

    struct hot_line *rows = ranking.lines.rows.items;
    VECTOR_FOR_EACH (callee, &ranking.callees)
        keep_most_frequent(&rows[callee->key.group].callee, &callee->weighted);
    VECTOR_FOR_EACH (caller, &ranking.callers)
        keep_most_frequent(&rows[caller->key.group].caller, &caller->weighted);
    VECTOR_FOR_EACH (caller, &ranking.named_callers)
        keep_most_frequent(&rows[caller->key.group].named_caller, &caller->weighted);
    VECTOR_FOR_EACH (leaf, &ranking.leaves) {
        struct place callee = call_function_place(&rows[leaf->key.group].callee.call);
        if (memcmp(&callee, &leaf->key.via, sizeof callee) == 0)
            keep_most_frequent(&rows[leaf->key.group].leaf, &leaf->weighted);
    }
    ranking.lines.holder = find_holder(&ranking);
    find_sole_processes(&ranking, profile);
    TABLE_FREE(&ranking.process_parts);
    TABLE_FREE(&ranking.functions);
    TABLE_FREE(&ranking.named_callers);
    TABLE_FREE(&ranking.callees);
    TABLE_FREE(&ranking.callers);
    TABLE_FREE(&ranking.leaves);
    VECTOR_SORT(&ranking.lines.rows, compare_rows);
    return ranking.lines;
}

void hot_lines_free(struct hot_lines *lines)
{
    TABLE_FREE(&lines->rows);
}

struct numbered_line {
    struct place key;
    struct call call;
};

struct line_visit {
    size_t line;
    struct amount amount;
};

typedef VECTOR(struct line_visit) visit_list;

/* `sums` has a zero for each line, and is left so. */
static struct weighted_call hottest_of(const visit_list *visits, const struct numbered_line *lines,
                                       struct amount *sums)
{
    struct weighted_call hottest = {0};
    VECTOR_FOR_EACH (visit, visits)
        amount_add(&sums[visit->line], visit->amount);
    VECTOR_FOR_EACH (visit, visits) {
        struct amount sum = sums[visit->line];
        if (sum.count && (!hottest.call.location || amount_order(sum, hottest.amount) <= 0))
            keep_most_frequent(&hottest, &(struct weighted_call){lines[visit->line].call, sum});
        sums[visit->line] = (struct amount){0};
    }
    return hottest;
}

/* A table with a row for each line of each thread would take a tenth of a report's time. */
struct weighted_call *threads_hottest_lines(const struct profile *profile)
{
    TABLE(struct numbered_line) lines = {0};
    AUTO_FREE visit_list *visits = xcalloc(profile->threads.count + 1, sizeof *visits);
    const struct trace *trace = NULL;
    struct numbered_line *line = NULL;
    for (struct tally_walk walk = {profile, ON_CPU, .omits_kernel = true, .omits_callers = true};
         walk_next(&walk);) {
        if (!walk.own->site && !call_is_unsampled(walk.own))
            continue;
        if (!line || walk.tally->key.trace != trace) {
            trace = walk.tally->key.trace;
            line = TABLE_ROW(&lines, call_place(walk.own));
            line->call = *walk.own;
        }
        VECTOR_PUSH(&visits[walk.tally->key.thread->id],
                    (struct line_visit){(size_t)(line - lines.items), walk.amount});
    }
    struct weighted_call *hottest = xcalloc(profile->threads.count, sizeof *hottest);
    AUTO_FREE struct amount *sums = xcalloc(lines.count + 1, sizeof *sums);
    for (size_t thread = 0; lines.items && thread < profile->threads.count; thread++) {
        hottest[thread] = hottest_of(&visits[thread], lines.items, sums);
        VECTOR_FREE(&visits[thread]);
    }
    TABLE_FREE(&lines);
    return hottest;
}

const char *hottest_line_label(const struct weighted_call *hottest)
{
    if (!hottest->call.location)
        return NULL;
    const char *line = call_line_label(&hottest->call);
    return line ? line : call_label(&hottest->call, false);
}
