/* Groups the samples that are off the CPU by what they waited for. */
#include "hstack/analysis/waits.h"

#include "frequent_call.h"
#include "hstack/base/cleanup.h"
#include "hstack/symbolize/resolve.h"
#include "wait_split.h"

/* A thread, an object, an owner or a wait that was seen in a row. */
struct row_member {
    struct {
        size_t row;
        const void *item;
    } key;
    struct amount amount;
};

typedef TABLE(struct row_member) member_table;

struct owner_entry {
    struct {
        size_t row;
        struct place own, callee;
    } key;
    struct owner_place place;
};

struct wait_ranking {
    struct wait_rows waits;
    member_table threads, objects, owners, peer_lists, distinct_waits;
    call_counts places;
    TABLE(struct owner_entry) owner_places;
};

/* Returns whether the item is new to the row. */
static bool add_member(member_table *members, size_t row, const void *item, struct amount amount)
{
    struct row_member *member = TABLE_ROW(members, {row, item});
    bool is_new = !member->amount.count;
    amount_add(&member->amount, amount);
    return is_new;
}

static void count_owner(struct wait_ranking *ranking, size_t row, const struct trace *trace,
                        struct amount amount)
{
    const struct call_list *calls = trace_calls(trace);
    const struct call *own = call_list_own_call(calls);
    if (!own->site)
        return;
    struct call callee = own > calls->list.items ? own[-1] : (struct call){0};
    struct place callee_place = callee.site ? call_function_place(&callee) : (struct place){0};
    struct owner_place *place =
        &TABLE_ROW(&ranking->owner_places, {row, call_place(own), callee_place})->place;
    place->own.call = *own;
    place->callee = callee;
    amount_add(&place->own.amount, amount);
}

static void count_entry(struct wait_ranking *ranking, size_t number, const struct wait_entry *entry)
{
    const struct call *own = &entry->stack->own;
    const struct wait *wait = entry->tally->key.wait;
    struct wait_row *row = &ranking->waits.rows.items[number];
    struct amount amount = entry->amount;
    row->depth = MIN(row->depth, entry->stack->depth);
    VECTOR_PUSH(&row->tallies, entry->tally);
    amount_add(&row->amount, amount);
    amount_add(&ranking->waits.total, amount);
    if (add_member(&ranking->threads, number, entry->tally->key.thread, amount))
        VECTOR_PUSH(&row->threads, entry->tally->key.thread);
    call_counts_add(&ranking->places, number, call_place(own), (struct place){0}, own, amount);
    if (!wait)
        return;

    add_member(&ranking->distinct_waits, number, wait, amount);
    const void *object = wait->kind == WAIT_JOIN ? (const void *)wait->owner : wait->object;
    row->object_count += object && add_member(&ranking->objects, number, object, amount);
    row->peer_list_count += wait->peers && add_member(&ranking->peer_lists, number, wait->peers, amount);
    row->owner_count += wait->owner && add_member(&ranking->owners, number, wait->owner, amount);
    if (wait_row_is_lock(&(struct wait_row){.wait = wait}) && wait->owner_trace)
        count_owner(ranking, number, wait->owner_trace, amount);
}

static void add_row(struct wait_ranking *ranking, const struct wait_part *part)
{
    const struct wait_stack *stack = part->first->stack;
    struct wait_row row = {wait_row_key(part->first->tally, &stack->own), .is_remainder = part->is_remainder,
                           .depth = stack->depth};
    for (uint32_t i = 0; row.key.state == STATE_WAITING && i < part->shared_callers; i++)
        VECTOR_PUSH(&row.callers,
                    (struct wait_caller){wait_frame_call(&stack->callers[i]), part->telling >> i & 1});
    VECTOR_PUSH(&ranking->waits.rows, row);
    for (const struct wait_entry *entry = part->first; entry < part->end; entry++)
        count_entry(ranking, ranking->waits.rows.count - 1, entry);
}

static void add_rows(struct wait_ranking *ranking, const struct profile *profile)
{
    CLEANUP(wait_parts_free) struct wait_parts parts = wait_parts_find(profile);
    AUTO_FREE size_t *most_threads = xcalloc(parts.list.count + 1, sizeof *most_threads);
    for (size_t i = 0; i < parts.list.count; i++) {
        add_row(ranking, &parts.list.items[i]);
        size_t *most = &most_threads[parts.list.items[i].first->place];
        *most = MAX(*most, ranking->waits.rows.items[i].threads.count);
    }
    for (size_t i = 0; i < parts.list.count; i++)
        ranking->waits.rows.items[i].most_threads_at_place = most_threads[parts.list.items[i].first->place];
}

/* The best description of a row sorts last: a wait that names an owner or peers, and then the longest. */
static int compare_waits(const void *left, const void *right)
{
    const struct row_member *a = left, *b = right;
    const struct wait *a_wait = a->key.item, *b_wait = b->key.item;
    int order = COMPARE(a_wait->owner != NULL, b_wait->owner != NULL)
                    ?: COMPARE(a_wait->peers != NULL, b_wait->peers != NULL);
    if (!order)
        order = amount_order(b->amount, a->amount);
    return order ? order : COMPARE(b_wait->id, a_wait->id);
}

static int compare_owner_entries(const void *left, const void *right)
{
    const struct owner_entry *a = left, *b = right;
    int order = amount_order(a->place.own.amount, b->place.own.amount);
    return order ? order : call_order(&a->place.own.call, &b->place.own.call);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread *const *a = left, *const *b = right;
    return COMPARE((*a)->tid, (*b)->tid);
}

int wait_row_order(const struct wait_row *a, const struct wait_row *b)
{
    int order = amount_order(a->amount, b->amount) ?: compare_threads(a->threads.items, b->threads.items);
    order = order ?: call_order(&a->where.call, &b->where.call);
    for (size_t i = 0; !order && i < MIN(a->callers.count, b->callers.count); i++)
        order = call_order(&a->callers.items[i].call, &b->callers.items[i].call);
    return order ?: COMPARE(a->callers.count, b->callers.count);
}

static int compare_rows(const void *left, const void *right)
{
    return wait_row_order(left, right);
}

struct wait_rows wait_rows_rank(const struct profile *profile)
{
    struct wait_ranking ranking = {0};
    add_rows(&ranking, profile);

    struct wait_row *rows = ranking.waits.rows.items;
    VECTOR_FOR_EACH (place, &ranking.places)
        keep_most_frequent(&rows[place->key.group].where, &place->weighted);
    VECTOR_SORT(&ranking.distinct_waits, compare_waits);
    VECTOR_FOR_EACH (member, &ranking.distinct_waits)
        rows[member->key.row].wait = member->key.item;
    VECTOR_SORT(&ranking.owner_places, compare_owner_entries);
    VECTOR_FOR_EACH (entry, &ranking.owner_places)
        VECTOR_PUSH(&rows[entry->key.row].owner_places, entry->place);
    VECTOR_FOR_EACH (row, &ranking.waits.rows)
        VECTOR_SORT(&row->threads, compare_threads);
    VECTOR_SORT(&ranking.waits.rows, compare_rows);

    TABLE_FREE(&ranking.threads);
    TABLE_FREE(&ranking.objects);
    TABLE_FREE(&ranking.owners);
    TABLE_FREE(&ranking.peer_lists);
    TABLE_FREE(&ranking.distinct_waits);
    TABLE_FREE(&ranking.places);
    TABLE_FREE(&ranking.owner_places);
    return ranking.waits;
}

void wait_rows_free(struct wait_rows *waits)
{
    VECTOR_FOR_EACH (row, &waits->rows) {
        VECTOR_FREE(&row->threads);
        VECTOR_FREE(&row->tallies);
        VECTOR_FREE(&row->callers);
        VECTOR_FREE(&row->owner_places);
    }
    VECTOR_FREE(&waits->rows);
}

const struct call *wait_row_lead(const struct wait_row *row)
{
    for (size_t i = MIN(row->callers.count, NEAR_WAIT_CALLERS); i-- > 0;)
        if (row->callers.items[i].is_telling)
            return &row->callers.items[i].call;
    return &row->where.call;
}

char *wait_row_describe(const struct wait_row *row)
{
    if (row->key.state == STATE_RUNNABLE)
        return xstrdup("for a CPU (runnable)");
    if (!row->wait)
        return xstrdup(row->key.is_brief ? "in sleeps too brief to read" : "for an unknown reason");

    struct wait wait = *row->wait;
    bool has_several_owners = wait_row_is_lock(row) && row->owner_count > 1;
    if (has_several_owners)
        wait.owner = NULL;
    AUTO_FREE char *text = wait_describe(&wait);
    if (has_several_owners)
        return text_format("%s, held by %zu threads in turn", text, row->owner_count);
    if (row->object_count > 1)
        return text_format("%s and %zu more", text, row->object_count - 1);
    return TAKE(text);
}

char *tally_describe_wait(const struct tally *tally)
{
    struct wait_row_key key = {.state = tally->key.state, .is_brief = tally_is_brief_sleep(tally)};
    return wait_row_describe(&(struct wait_row){key, .wait = tally->key.wait});
}
