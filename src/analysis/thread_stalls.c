/* Finds the stretches in which one thread is proved to have stayed away from its idle wait.
 *
 * Samples alone prove little: a busy loop can be idle between any two of them. So each ground for a stall
 * rests on the scheduler's counts, which the samples' links hold. */
#include "hstack/analysis/part.h"
#include "hstack/analysis/stalls.h"
#include "hstack/base/cleanup.h"
#include "stall_steps.h"

#include <math.h>

enum {
    FEWEST_RETURNS = 3,
    TIMES_USUAL = 4,           /* a stall is this many times as long as three jobs in four */
    FEWEST_USUAL_SAMPLES = 16, /* to know which paths short jobs take */
    LINK_OFFSET = 2,           /* a sample and its link can be this many steps apart */
};

/* The expected number of false stalls in a thread that works through short jobs without a sleep. */
#define CHANCE 1e-3

struct stall_search {
    step_list steps;
    uint64_t least_length, usual_samples;
    uint64_t turns, samples_around_turns;
};

static void search_free(struct stall_search *search)
{
    VECTOR_FREE(&search->steps);
}

static bool is_one_job(const struct step *step)
{
    return step_stays_away(step) && step_follows_no_sleep(step);
}

static bool is_one_job_among_turns(const struct step *step)
{
    return is_one_job(step) && !step->follows_turn && !step->path.rare_path == !step[-1].path.rare_path;
}

static bool next_job(const struct stall_search *search, struct step_range *job)
{
    return stretch_next(&search->steps, job, search->turns ? is_one_job_among_turns : is_one_job);
}

static uint64_t count_samples(struct step_range stretch, enum thread_state state)
{
    uint64_t count = 0;
    for (const struct step *step = stretch.first; step < stretch.end; step++)
        count += step->run.tally->key.state == state ? step->run.count : 0;
    return count;
}

struct absences {
    uint64_t unseen; /* the thread woke and was back before the next sample */
    uint64_t brief, lengthy;
    uint64_t last_lengthy_end;
};

static struct absences count_absences(const struct stall_search *search)
{
    struct absences absences = {0};
    VECTOR_FOR_EACH (step, &search->steps)
        if (step->place == STEP_IDLE && step->run.link >= LINK_FELL_ASLEEP)
            absences.unseen += step->run.count - (step == search->steps.items || step[-1].place != STEP_IDLE);
    for (struct step_range absence = {0}; stretch_next(&search->steps, &absence, step_stays_away);) {
        if (stretch_length(absence) < search->least_length) {
            absences.brief += absence.first->place == STEP_AWAY;
        } else {
            absences.lengthy++;
            absences.last_lengthy_end = sample_run_end(&absence.end[-1].run);
        }
    }
    return absences;
}

static int compare_lengths(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The upper quartile of the times between two sleeps or turns. */
static uint64_t usual_job_length(const struct stall_search *search, uint64_t unseen)
{
    VECTOR(uint64_t) lengths = {0};
    for (struct step_range job = {0}; next_job(search, &job);)
        VECTOR_PUSH(&lengths, stretch_length(job) - job.first->run.weight);
    VECTOR_SORT(&lengths, compare_lengths);
    uint64_t rank = (lengths.count + unseen - 1) * 3 / 4;
    uint64_t usual = rank >= unseen && lengths.count ? lengths.items[rank - unseen] : 0;
    VECTOR_FREE(&lengths);
    return usual;
}

static bool is_usual_branch(const struct step *step)
{
    return step->path.branch && !step->path.rare_path;
}

/* The time between the first and the last sample of a job on a CPU. Before and after that, the thread may be
 * on its way from or to a sleep. */
static struct time_range time_between_jobs(struct step_range awake)
{
    struct time_range range = {UINT64_MAX, 0};
    for (const struct step *step = awake.first; step < awake.end; step++)
        if (step->place == STEP_AWAY && step->run.tally->key.state == STATE_RUNNING) {
            range.from = MIN(range.from, step->run.time + LINK_OFFSET * step->run.weight);
            range.to =
                sample_run_end(&step->run) - MIN(sample_run_end(&step->run), LINK_OFFSET * step->run.weight);
        }
    return range;
}

/* With work queued, the idle call returns at once, and no sleep is counted. That shows as a sample within the
 * call, or as a change from one usual branch of the loop to another. */
static void find_turns(struct stall_search *search)
{
    for (struct step_range awake = {0}; stretch_next(&search->steps, &awake, step_follows_no_sleep);) {
        if (stretch_length(awake) < search->least_length)
            continue;
        uint64_t turns = 0;
        struct time_range inner = time_between_jobs(awake);
        for (const struct step *step = awake.first + 1; step < awake.end; step++) {
            bool is_turn =
                step->place == STEP_IDLE_CALL || (is_usual_branch(step) && is_usual_branch(step - 1) &&
                                                  step->path.branch != step[-1].path.branch);
            search->steps.items[step - search->steps.items].follows_turn = is_turn;
            turns += is_turn && step->run.time >= inner.from && step->run.time < inner.to;
        }
        search->turns += turns;
        search->samples_around_turns += turns ? count_samples(awake, STATE_RUNNING) : 0;
    }
}

static void mark(struct stall_search *search, struct step_range stretch)
{
    for (const struct step *at = stretch.first; at < stretch.end; at++) {
        struct step *step = &search->steps.items[at - search->steps.items];
        step->is_in_stall = true;
        step->continues_stall |= at > stretch.first;
    }
}

static bool is_long(const struct stall_search *search, struct step_range stretch)
{
    return stretch.first->place == STEP_AWAY && stretch_length(stretch) >= search->least_length;
}

static bool is_unmoved(const struct step *step)
{
    return step->run.link == LINK_UNMOVED && step->run.tally->key.state != STATE_RUNNING &&
           step[-1].run.tally->key.state != STATE_RUNNING;
}

/* The first ground: the thread did not run at all. */
static void mark_unmoved(struct stall_search *search)
{
    for (struct step_range stretch = {0}; stretch_next(&search->steps, &stretch, is_unmoved);) {
        bool repeats = stretch.first->run.count > 1 && stretch.first->run.link != LINK_UNMOVED;
        struct step_range still = {stretch.first + repeats, stretch.end};
        if (still.first < still.end && is_long(search, still) && !count_samples(still, STATE_RUNNING))
            mark(search, still);
    }
}

/* The second: it did not sleep, but where the samples show it. If it is known to begin jobs without a sleep,
 * the stretch must also be too long to hold no such turn by chance. */
static void mark_sleepless(struct stall_search *search)
{
    double turns = (double)search->turns, rate = turns / (turns + (double)search->samples_around_turns);
    for (struct step_range job = {0}; next_job(search, &job);)
        if (is_long(search, job) &&
            (!search->turns || turns * pow(1 - rate, (double)count_samples(job, STATE_RUNNING)) < CHANCE))
            mark(search, job);
}

static bool keeps_rare_path(const struct step *step)
{
    return step->path.rare_path && step->path.rare_path == step[-1].path.rare_path;
}

static uint64_t count_unseen_sleeps(struct step_range stretch)
{
    uint64_t count = 0;
    for (const struct step *step = stretch.first + 1; step < stretch.end; step++)
        count += !step_follows_no_sleep(step);
    return count;
}

static bool holds_long_job(const struct stall_search *search, struct step_range stretch)
{
    step_list steps = {(struct step *)stretch.first, (size_t)(stretch.end - stretch.first)};
    for (struct step_range job = {0}; stretch_next(&steps, &job, is_one_job);)
        if (is_long(search, job))
            return true;
    return false;
}

/* The third: every sample is under one call that short jobs seldom make. That holds across sleeps which no
 * sample shows, if they are few, or if the samples mostly find the thread asleep under that call. */
static void mark_rare_paths(struct stall_search *search)
{
    bool knows_short_jobs = search->usual_samples >= FEWEST_USUAL_SAMPLES;
    for (struct step_range stretch = {0}; stretch_next(&search->steps, &stretch, keeps_rare_path);) {
        if (!stretch.first->path.rare_path || !is_long(search, stretch) ||
            (search->turns && !knows_short_jobs))
            continue;
        uint64_t running = count_samples(stretch, STATE_RUNNING),
                 waiting = count_samples(stretch, STATE_WAITING);
        if (running + waiting < FEWEST_STALL_SAMPLES)
            continue;
        bool has_few_sleeps = count_unseen_sleeps(stretch) <= (running + waiting) / 2;
        if (has_few_sleeps && holds_long_job(search, stretch)) {
            /* A sleep that no tick saw is booked to the one before it, which may be this stall's. */
            while (stretch.end - 1 > stretch.first && stretch.end[-1].run.tally->key.state == STATE_WAITING &&
                   !step_follows_no_sleep(stretch.end - 1))
                stretch.end--;
            mark(search, stretch);
        } else if (knows_short_jobs && waiting > running) {
            mark(search, stretch);
        }
    }
}

static bool continues_stall(const struct step *step)
{
    return step->continues_stall;
}

static bool is_long_gap(const struct step *step)
{
    return step->run.link == LINK_UNKNOWN && step->run.count > LINK_OFFSET;
}

/* Without the steps at each end that its links do not join to the rest. */
static struct step_range by_links(struct step_range range)
{
    for (int i = 0; i < LINK_OFFSET; i++) {
        const struct step *first = range.first, *last = range.end - 1;
        range.first += first < last && first->run.count == 1 && !step_follows_no_sleep(first + 1);
        range.end -= range.first < last && !step_follows_no_sleep(last);
    }
    return range;
}

static bool is_usual_beside_rare(const struct step *step, const struct step *neighbour)
{
    return step->run.count == 1 && is_usual_branch(step) && neighbour->path.rare_path;
}

/* Without a sample at either end that is of the job before or after. */
static struct step_range by_stacks(struct step_range range)
{
    range.first += range.first + 1 < range.end && is_usual_beside_rare(range.first, range.first + 1);
    range.end -= range.first + 1 < range.end && is_usual_beside_rare(range.end - 1, range.end - 2);
    return range;
}

/* The timer's samples and the ticks' links each place an end within an interval or two, and independently. */
static struct stall stall_of(const struct thread *thread, const step_list *steps, struct step_range range)
{
    struct step_range linked = by_links(range), sampled = by_stacks(range);
    const struct sample_run *last = &range.end[-1].run;
    uint64_t length = count_samples(range, STATE_WAITING) > count_samples(range, STATE_RUNNING)
                          ? stretch_length(sampled)
                          : (stretch_length(sampled) + stretch_length(linked)) / 2;
    /* The tick of such a slot found the thread awake again. */
    bool has_woken = last->tally->key.state == STATE_WAITING && last->link == LINK_NO_SLEEP;
    return (struct stall){
        .thread = thread,
        .start = sampled.first->run.time,
        .length = length - MIN(length, has_woken ? last->weight : 0),
        .is_cut = range.first <= steps->items + (steps->items->place == STEP_UNKNOWN) ||
                  range.end == steps->items + steps->count || is_long_gap(range.first - 1) ||
                  is_long_gap(range.end),
        .unseen_sleeps = count_unseen_sleeps(linked),
    };
}

bool thread_find_stalls(const struct thread *thread, uint64_t least_length, uint64_t since,
                        struct stalls *stalls)
{
    CLEANUP(idle_waits_free) struct idle_waits idle = idle_waits_learn(thread);
    if (!idle.main)
        return false;
    CLEANUP(search_free) struct stall_search search = {steps_make(thread, &idle), least_length};
    struct absences absences = count_absences(&search);
    if (absences.last_lengthy_end <= since)
        return false;
    uint64_t returns = absences.unseen + absences.brief;
    if (returns < FEWEST_RETURNS || returns < absences.lengthy / 4)
        return absences.lengthy > 1;

    search.usual_samples = steps_classify(&search.steps, &idle, least_length);
    find_turns(&search);
    uint64_t usual = usual_job_length(&search, absences.unseen);
    mark_unmoved(&search);
    mark_sleepless(&search);
    mark_rare_paths(&search);
    for (struct step_range stretch = {0}; stretch_next(&search.steps, &stretch, continues_stall);) {
        struct stall stall = stall_of(thread, &search.steps, stretch);
        if (stretch.first->is_in_stall && stall.length >= MAX(least_length, TIMES_USUAL * usual) &&
            stall.start + stall.length > since)
            VECTOR_PUSH(&stalls->list, stall);
    }
    return absences.lengthy > 1 && usual >= least_length / 2;
}
