/* Decides the state and the stack of each slot of one thread. It reads nothing but its arguments. */
#include "time_account.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_GAP = 1000, /* in slots, that is booked slot by slot */
    ENTRIES_PER_GAP = 16,
    OLDEST_SLEEP = 100, /* in slots, that still stands for a sleep which no poll saw */
    LAGS_FOR_FIRST_STACK = 10,
    LONGEST_LINKED_GAP = 5, /* in slots between two polls; too short for a stall by itself */
    FEWEST_MISSING = 4,     /* a few samples are late at any start */
};

#define POP_FIRST(vector) \
    memmove((vector)->items, (vector)->items + 1, --(vector)->count * sizeof *(vector)->items)

struct time_account account_start(uint64_t slot, double rounding)
{
    return (struct time_account){.next_slot = slot, .rounding = rounding};
}

void account_free(struct time_account *account, struct account_totals *totals)
{
    totals->cpu_debt -= account->cpu_debt;
    totals->variance -= account->variance;
    VECTOR_FREE(&account->polls);
    VECTOR_FREE(&account->samples);
}

static void add_cpu_debt(struct time_account *account, struct account_totals *totals, double amount)
{
    account->cpu_debt += amount;
    totals->cpu_debt += amount;
}

/* The link of the time that two polls of one slot cover together. */
static enum sample_link join_links(enum sample_link first, enum sample_link second)
{
    if (first == LINK_UNKNOWN || second == LINK_UNKNOWN)
        return LINK_UNKNOWN;
    return first == LINK_FELL_ASLEEP && second != LINK_UNMOVED ? LINK_UNSEEN_SLEEP : MAX(first, second);
}

void account_add_poll(struct time_account *account, struct account_totals *totals, struct account_poll poll)
{
    add_cpu_debt(account, totals, poll.cpu);
    account->queue_debt += poll.queued;
    account->elapsed += poll.elapsed;
    account->cpu += poll.cpu;
    account->queued += poll.queued;
    account->runs += (double)poll.runs;
    if (poll.runs) {
        /* A regular timer miscounts each run by less than one sample, and a long run not at all. */
        double variance =
            fmax(0, fmin(fmin(account->cpu, account->elapsed - account->cpu), account->runs / 4));
        totals->variance += variance - account->variance;
        account->variance = variance;
    }

    if (account->polls.count && account->polls.items[account->polls.count - 1].slot == poll.slot) {
        const struct account_poll *earlier = &account->polls.items[--account->polls.count];
        poll.has_slept |= earlier->has_slept;
        poll.is_unmoved &= earlier->is_unmoved;
        poll.link = join_links(earlier->link, poll.link);
    }
    VECTOR_PUSH(&account->polls, poll);
}

void account_add_sample(struct time_account *account, struct account_totals *totals,
                        struct account_sample sample)
{
    if (!account->has_booked)
        account->next_slot = MIN(account->next_slot, sample.slot);
    add_cpu_debt(account, totals, -1);
    VECTOR_PUSH(&account->samples, sample);
}

/* Once a shortfall is beyond chance, all of it is real. */
static bool lacks_samples(const struct time_account *account, struct account_totals *totals,
                          const struct account_rules *rules, double slots)
{
    double owed = account->cpu_debt - account->rounding * slots;
    if (owed < 0 || rules->is_unsampled)
        return owed >= 0;
    double total_chance = rules->has_exact_sum ? 0 : CHANCE_DEVIATIONS * sqrt(fmax(totals->variance, 0));
    bool is_beyond_chance =
        owed > CHANCE_DEVIATIONS * sqrt(account->variance) || totals->cpu_debt >= slots + total_chance;
    totals->beyond_chance += is_beyond_chance ? slots : 0;
    return is_beyond_chance || (totals->beyond_chance >= FEWEST_MISSING && totals->cpu_debt >= slots);
}

static void book_sample(struct time_account *account, struct account_entry *entry)
{
    *entry = (struct account_entry){entry->slot, 1, STATE_RUNNING, account->samples.items[0].trace};
    POP_FIRST(&account->samples);
}

static void book_unsampled(struct time_account *account, struct account_totals *totals,
                           struct account_entry *entry)
{
    entry->state = STATE_RUNNING;
    add_cpu_debt(account, totals, -(double)entry->slots);
}

static void book_runnable(struct time_account *account, struct account_entry *entry)
{
    entry->state = STATE_RUNNABLE;
    entry->trace = account->latest;
    if (!entry->trace && account->samples.count)
        entry->trace = account->samples.items->trace;
    for (size_t i = 0; i < account->polls.count && !entry->trace; i++)
        entry->trace = account->polls.items[i].trace;
    account->queue_debt -= (double)entry->slots;
}

static void book_waiting(const struct account_poll *sleep, struct account_entry *entry)
{
    entry->state = STATE_WAITING;
    entry->trace = sleep ? sleep->trace : NULL;
    entry->wait = sleep ? sleep->wait : NULL;
    entry->end = TRACE_BRIEF_SLEEP;
}

/* The poll that shows where it slept in this slot, or else one that is near in time. */
static const struct account_poll *find_sleep(const struct time_account *account, uint64_t slot)
{
    const struct account_poll *first = account->polls.items, *before = &account->latest_sleep;
    if (account->polls.count && first->trace && (first->slot == slot || first->is_unmoved))
        return first;
    if (before->trace && slot - before->slot <= OLDEST_SLEEP)
        return before;
    VECTOR_FOR_EACH (poll, &account->polls)
        if (poll->trace && poll->slot - slot <= OLDEST_SLEEP)
            return poll;
    return NULL;
}

/* A slot reaches from before its own poll to before the next one. */
static bool has_slept_in(const struct time_account *account, uint64_t slot)
{
    const struct account_poll *polls = account->polls.items;
    if (!account->polls.count)
        return account->latest && account->latest == account->latest_sleep.trace;
    return polls[0].has_slept || (polls[0].slot == slot && account->polls.count > 1 && polls[1].has_slept);
}

enum slot_use { SLOT_RUNNABLE, SLOT_UNSAMPLED, SLOT_WAITING, SLOT_LATER_SAMPLE, SLOT_UNKNOWN };

/* For a slot in which no sample fell. */
static enum slot_use choose_use(const struct time_account *account, struct account_totals *totals,
                                const struct account_rules *rules, const struct account_entry *entry)
{
    double slots = (double)entry->slots;
    const struct account_sample *later = account->samples.count ? account->samples.items : NULL;
    bool has_slept = has_slept_in(account, entry->slot);
    bool can_borrow = !has_slept && later && entry->slots == 1 && later->slot <= rules->end;
    if (account->queue_debt >= account->rounding * slots)
        return SLOT_RUNNABLE;
    if (!(can_borrow && later->slot == entry->slot + 1) && lacks_samples(account, totals, rules, slots))
        return SLOT_UNSAMPLED;
    if (has_slept || can_borrow)
        return has_slept ? SLOT_WAITING : SLOT_LATER_SAMPLE;
    if (rules->has_ended)
        return SLOT_UNKNOWN;
    /* It was awake, and the scheduler has yet to say how. */
    bool was_on_cpu = account->queued < account->cpu / 4 && account->cpu_debt + rules->stale_cpu >= slots / 2;
    return was_on_cpu ? SLOT_UNSAMPLED : SLOT_RUNNABLE;
}

/* False if nothing is known of the slot. */
static bool book_without_sample(struct time_account *account, struct account_totals *totals,
                                const struct account_rules *rules, struct account_entry *entry)
{
    enum slot_use use = choose_use(account, totals, rules, entry);
    if (use == SLOT_RUNNABLE)
        book_runnable(account, entry);
    else if (use == SLOT_UNSAMPLED)
        book_unsampled(account, totals, entry);
    else if (use == SLOT_WAITING)
        book_waiting(find_sleep(account, entry->slot), entry);
    else if (use == SLOT_LATER_SAMPLE)
        book_sample(account, entry);
    return use != SLOT_UNKNOWN;
}

/* The scheduler's totals of a sleeping thread are complete. */
static bool can_decide(const struct time_account *account, const struct account_rules *rules)
{
    bool is_asleep = account->polls.count && account->polls.items[account->polls.count - 1].trace;
    bool has_stack = account->latest || account->samples.count || rules->is_unsampled;
    return is_asleep || rules->end - account->next_slot > rules->lag * (has_stack ? 1 : LAGS_FOR_FIRST_STACK);
}

/* The next poll's link covers the slots since the poll before it. Where hstack was late, the totals cannot
 * say which slot a sleep fell in, nor what the thread did in a slot without a sample. */
static enum sample_link link_of(const struct time_account *account, const struct account_entry *entry)
{
    const struct account_poll *poll = account->polls.count ? account->polls.items : NULL;
    if (!poll || poll->link == LINK_UNMOVED)
        return poll ? LINK_UNMOVED : LINK_UNKNOWN;
    bool is_own = poll->slot == entry->slot, is_sampled = entry->state == STATE_RUNNING && entry->trace;
    if (poll->link == LINK_FELL_ASLEEP && is_own)
        return entry->state == STATE_WAITING ? LINK_FELL_ASLEEP : LINK_UNSEEN_SLEEP;
    if (poll->link == LINK_UNSEEN_SLEEP && entry->state == STATE_WAITING && !poll->trace)
        return LINK_UNKNOWN;
    if (poll->link != LINK_FELL_ASLEEP && poll->link != LINK_NO_SLEEP)
        return is_own || is_sampled ? poll->link : LINK_UNKNOWN;
    bool was_queued = entry->state == STATE_RUNNABLE && poll->queued >= poll->elapsed / 2;
    return is_sampled || was_queued || poll->elapsed <= LONGEST_LINKED_GAP ? LINK_NO_SLEEP : LINK_UNKNOWN;
}

static void pass_polls(struct time_account *account)
{
    while (account->polls.count && account->polls.items->slot < account->next_slot) {
        if (account->polls.items->trace)
            account->latest_sleep = *account->polls.items;
        POP_FIRST(&account->polls);
    }
}

bool account_next(struct time_account *account, struct account_totals *totals,
                  const struct account_rules *rules, struct account_entry *entry)
{
    for (bool is_booked = false; !is_booked;) {
        uint64_t slot = account->next_slot, gap = rules->end - MIN(slot, rules->end);
        bool has_sample =
            account->samples.count && (account->samples.items->slot <= slot || (!gap && rules->has_ended));
        if (!gap && !(has_sample && rules->has_ended))
            return false;
        if (!has_sample && !can_decide(account, rules))
            return false;
        if (account->samples.count)
            gap = MIN(gap, account->samples.items->slot - MIN(slot, account->samples.items->slot));
        uint64_t slots = rules->may_merge && gap > LONGEST_GAP ? gap / ENTRIES_PER_GAP : 1;
        *entry = (struct account_entry){slot, slots, .end = rules->cause};
        if (has_sample)
            book_sample(account, entry);
        is_booked = has_sample || book_without_sample(account, totals, rules, entry);
        entry->link = link_of(account, entry);
        account->next_slot += entry->slots;
        pass_polls(account);
    }
    account->has_booked = true;
    account->latest = entry->trace ? entry->trace : account->latest;
    account->running_slots += entry->state == STATE_RUNNING ? entry->slots : 0;
    return true;
}
