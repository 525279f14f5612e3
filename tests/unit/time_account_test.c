/* The accounts of simulated threads, whose true times are known. */
#include "../../src/source/live/duty_cycle.h"
#include "../../src/source/live/thinning.h"
#include "../../src/source/live/time_account.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

enum { SLOTS = 20000, STEPS = 50 /* in a slot */, LAG = 20 };

static const struct trace in_work = {.id = 1}, in_sleep = {.id = 2};

struct simulation {
    double mean_steps[STATE_COUNT]; /* that it stays in each state; 0 for never */
    double sampled_part, polled_part;

    double truth[STATE_COUNT], booked[STATE_COUNT], unsampled; /* in slots */
    uint64_t next_slot;
};

static void book(struct simulation *run, struct time_account *account, struct account_totals *totals,
                 uint64_t end, uint64_t lag)
{
    struct account_rules rules = {end, lag, .may_merge = true, .cause = TRACE_UNSAMPLED};
    for (struct account_entry entry; account_next(account, totals, &rules, &entry);) {
        assert_int_equal(entry.slot, run->next_slot);
        run->next_slot += entry.slots;
        run->booked[entry.state] += (double)entry.slots;
        run->unsampled += entry.state == STATE_RUNNING && !entry.trace ? (double)entry.slots : 0;
        assert_true(entry.state != STATE_RUNNING || entry.trace != &in_sleep);
        assert_true(entry.state != STATE_WAITING || entry.trace != &in_work);
    }
}

static enum thread_state next_state(const struct simulation *run, enum thread_state state)
{
    static const enum thread_state after[] = {
        [STATE_RUNNING] = STATE_WAITING, [STATE_WAITING] = STATE_RUNNABLE, [STATE_RUNNABLE] = STATE_RUNNING};
    if (drand48() * run->mean_steps[state] >= 1)
        return state;
    do
        state = after[state];
    while (!run->mean_steps[state]);
    return state;
}

static void simulate(struct simulation *run)
{
    struct account_totals totals = {0};
    struct time_account account = account_start(0, 1 - drand48());
    struct account_poll poll = {0};
    enum thread_state state = STATE_RUNNING;
    for (uint64_t slot = 0; slot < SLOTS; slot++) {
        int poll_step = drand48() < run->polled_part || slot == SLOTS - 1 ? (int)(drand48() * STEPS) : -1;
        for (int step = 0; step < STEPS; step++) {
            enum thread_state before = state;
            state = next_state(run, state);
            run->truth[state] += 1.0 / STEPS;
            poll.elapsed += 1.0 / STEPS;
            poll.cpu += state == STATE_RUNNING ? 1.0 / STEPS : 0;
            poll.queued += state == STATE_RUNNABLE ? 1.0 / STEPS : 0;
            poll.runs += state == STATE_RUNNING && before != state;
            poll.has_slept |= state == STATE_WAITING;
            if (step == 0 && state == STATE_RUNNING && drand48() < run->sampled_part)
                account_add_sample(&account, &totals, (struct account_sample){slot, &in_work});
            if (step != poll_step)
                continue;
            poll.slot = slot;
            poll.trace = state == STATE_WAITING ? &in_sleep : NULL;
            account_add_poll(&account, &totals, poll);
            poll = (struct account_poll){.has_slept = state == STATE_WAITING};
            book(run, &account, &totals, slot, LAG);
        }
    }
    book(run, &account, &totals, SLOTS, 0);
    account_free(&account, &totals);
    assert_int_equal(run->next_slot, SLOTS);
}

static void assert_near(double slots, double wanted)
{
    if (fabs(slots - wanted) > 0.02 * SLOTS)
        fail_msg("%.0f slots, not %.0f", slots, wanted);
}

static void check(struct simulation run)
{
    simulate(&run);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        assert_near(run.booked[state], run.truth[state]);
    if (run.sampled_part < 1)
        assert_true(run.booked[STATE_RUNNING] > run.truth[STATE_RUNNING] - LAG);
    assert_near(run.unsampled, (1 - run.sampled_part) * run.truth[STATE_RUNNING]);
}

static void the_three_times_are_right_whatever_is_missed(void **state)
{
    (void)state;
    static const double threads[][STATE_COUNT] = {
        {100, 0, 0}, {5, 1, 10}, {5, 5, 100}, {500, 20, 500}, {100, 300, 0}, {2, 2, 2}, {2000, 1, 1},
    };
    static const double parts[][2] = {{1, 1}, {1, 0.2}, {0.5, 1}, {0, 1}, {0.7, 0.5}};
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        for (size_t j = 0; j < ARRAY_SIZE(parts); j++)
            check(
                (struct simulation){{threads[i][0], threads[i][1], threads[i][2]}, parts[j][0], parts[j][1]});
}

static void a_long_gap_is_booked_in_few_entries(void **state)
{
    (void)state;
    enum { GAP = 10000000 };
    struct account_totals totals = {0};
    struct time_account account = account_start(0, 0.5);
    account_add_poll(
        &account, &totals,
        (struct account_poll){GAP, &in_sleep, .has_slept = true, .is_unmoved = true, .elapsed = GAP});
    uint64_t entries = 0, slots = 0;
    struct account_rules rules = {GAP, LAG, .may_merge = true};
    for (struct account_entry entry; account_next(&account, &totals, &rules, &entry); entries++) {
        assert_true(entry.state == STATE_WAITING && entry.trace == &in_sleep);
        slots += entry.slots;
    }
    assert_int_equal(slots, GAP);
    assert_in_range(entries, 1, 2000);
    account_free(&account, &totals);
}

static void thinning_leaves_one_sample_for_each_interval(void **state)
{
    (void)state;
    enum { INTERVAL = 1000000, FIRINGS = 200000 };
    for (uint64_t longest = INTERVAL / 40; longest <= 2 * INTERVAL; longest *= 3) {
        struct timer_rate rate = timer_rate_choose(INTERVAL, longest);
        struct thinning thinning = {0};
        double kept = 0;
        for (int i = 0; i < FIRINGS; i++)
            kept += thinning_keeps(&thinning, rate);
        assert_true(rate.period <= longest && INTERVAL % rate.period != 0);
        assert_true(fabs(kept - (double)FIRINGS * (double)rate.period / INTERVAL) < 3);
    }
}

static void thinning_suits_each_period_that_a_thread_may_get(void **state)
{
    (void)state;
    enum { INTERVAL = 1000000, FIRINGS = 20000, STEP = 997 };
    for (uint64_t longest = INTERVAL / 40; longest <= 2 * INTERVAL; longest *= 3) {
        struct period_range periods = timer_periods_for_threads(INTERVAL, longest);
        assert_true(periods.most <= longest && periods.most - periods.least > periods.most / 20);
        for (uint64_t period = periods.least; period <= periods.most; period += STEP) {
            struct thinning thinning = {0};
            double kept = 0;
            for (int i = 0; i < FIRINGS; i++)
                kept += thinning_keeps(&thinning, timer_rate_of(INTERVAL, period));
            assert_true(fabs(kept - (double)FIRINGS * (double)period / INTERVAL) < 4);
        }
    }
}

static void a_thread_with_one_sample_keeps_it_in_proportion(void **state)
{
    (void)state;
    enum { INTERVAL = 1000000, THREADS = 200000 };
    for (uint64_t longest = INTERVAL / 4; longest <= INTERVAL; longest *= 2) {
        uint64_t period = timer_periods_for_threads(INTERVAL, longest).least;
        double kept = 0;
        for (int i = 0; i < THREADS; i++)
            kept += thinning_keeps(&(struct thinning){0}, timer_rate_of(INTERVAL, period));
        assert_true(fabs(kept / THREADS - (double)period / INTERVAL) < 0.01);
    }
}

static void a_varied_timer_keeps_its_rate(void **state)
{
    (void)state;
    struct timer_rate rate = {1000000, 1, 30};
    struct timer_phase phase = {0};
    uint64_t firings = 0, changes = 0;
    for (uint64_t slot = 1; slot <= SLOTS; slot++) {
        uint64_t now = (uint64_t)(((double)slot + drand48()) * (double)rate.period);
        struct timer_phase before = phase;
        if (timer_phase_next(&phase, rate, now, true) && before.period) {
            firings += (now - before.started_at) / before.period;
            changes++;
        }
    }
    assert_in_range(firings, SLOTS - 10, SLOTS + 10);
    assert_in_range(changes, SLOTS / 5, SLOTS / 2);
}

static double paused_part(uint64_t runs_per_slot, uint64_t time_to_resume)
{
    enum { INTERVAL = 1000000 };
    struct duty_cycle duty = {0};
    uint64_t paused = 0, before = 0;
    for (uint64_t slot = 1; slot <= SLOTS; slot++) {
        uint64_t now = (uint64_t)(((double)slot + drand48() / 2) * INTERVAL);
        paused += duty.is_paused ? now - before : 0;
        bool was_paused = duty.is_paused;
        duty_cycle_update(&duty, (struct duty_facts){now, INTERVAL, slot * runs_per_slot, 4});
        if (was_paused && !duty.is_paused) {
            duty_cycle_note_change(&duty, now + time_to_resume);
            paused += time_to_resume;
        }
        before = now;
    }
    return (double)paused / (double)before;
}

static void timers_are_paused_half_of_the_time_only_where_threads_switch_often(void **state)
{
    (void)state;
    assert_true(paused_part(2, 0) == 0);
    assert_true(fabs(paused_part(20, 0) - 0.5) < 0.002);
    assert_true(fabs(paused_part(20, 400000) - 0.5) < 0.002);
}

/* The thread is awake at slot 0, and the next poll is `gap` slots later. A sample falls in each slot, or
 * none. */
static enum sample_link link_of_slot(uint64_t slot, uint64_t gap, enum sample_link link, bool is_sampled)
{
    struct account_totals totals = {0};
    struct time_account account = account_start(0, 0.5);
    account_add_poll(&account, &totals, (struct account_poll){0});
    for (uint64_t i = 0; i <= gap && is_sampled; i++)
        account_add_sample(&account, &totals, (struct account_sample){i, &in_work});
    account_add_poll(&account, &totals,
                     (struct account_poll){gap, link == LINK_FELL_ASLEEP ? &in_sleep : NULL,
                                           .has_slept = link != LINK_NO_SLEEP, .elapsed = (double)gap,
                                           .link = link});
    struct account_entry entry = {0};
    for (uint64_t i = 0; i <= slot; i++)
        assert_true(account_next(&account, &totals, &(struct account_rules){.end = gap + 1}, &entry));
    account_free(&account, &totals);
    return entry.link;
}

static void a_link_claims_only_what_the_polls_and_samples_prove(void **state)
{
    (void)state;
    assert_int_equal(link_of_slot(1, 1, LINK_NO_SLEEP, true), LINK_NO_SLEEP);
    assert_int_equal(link_of_slot(1, 1, LINK_FELL_ASLEEP, false), LINK_FELL_ASLEEP);
    /* The timer's sample took the slot of the poll that saw the sleep. */
    assert_int_equal(link_of_slot(1, 1, LINK_FELL_ASLEEP, true), LINK_UNSEEN_SLEEP);
    /* No poll saw where it slept. */
    assert_int_equal(link_of_slot(1, 1, LINK_UNSEEN_SLEEP, false), LINK_UNKNOWN);
    /* hstack was late. */
    assert_int_equal(link_of_slot(9, 30, LINK_NO_SLEEP, true), LINK_NO_SLEEP);
    assert_int_equal(link_of_slot(9, 30, LINK_NO_SLEEP, false), LINK_UNKNOWN);
    assert_int_equal(link_of_slot(9, 30, LINK_FELL_ASLEEP, false), LINK_UNKNOWN);
    assert_int_equal(link_of_slot(9, 30, LINK_UNSEEN_SLEEP, true), LINK_UNSEEN_SLEEP);
}

int main(void)
{
    srand48(12);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_claims_only_what_the_polls_and_samples_prove),
        cmocka_unit_test(the_three_times_are_right_whatever_is_missed),
        cmocka_unit_test(a_long_gap_is_booked_in_few_entries),
        cmocka_unit_test(thinning_leaves_one_sample_for_each_interval),
        cmocka_unit_test(timers_are_paused_half_of_the_time_only_where_threads_switch_often),
        cmocka_unit_test(thinning_suits_each_period_that_a_thread_may_get),
        cmocka_unit_test(a_thread_with_one_sample_keeps_it_in_proportion),
        cmocka_unit_test(a_varied_timer_keeps_its_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
