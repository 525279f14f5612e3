/* Turns a timeline into steps, and goes through stretches of them. */
#include "stall_steps.h"

#include "hstack/base/cleanup.h"

/* A small file can hold one run of a billion samples. */
enum { MOST_SPLIT_STEPS = 1 << 22 };

static enum step_place place_of(const struct sample_run *run, const struct idle_waits *idle)
{
    const struct tally_key *key = &run->tally->key;
    if (idle_waits_include(idle, run->tally))
        return STEP_IDLE;
    if (run->link == LINK_UNKNOWN || (key->state == STATE_WAITING && !key->wait))
        return STEP_UNKNOWN;
    return key->state == STATE_RUNNING && trace_is_in_idle_call(key->trace, idle->main) ? STEP_IDLE_CALL
                                                                                        : STEP_AWAY;
}

/* A slot without a sample is booked as a sleep, even if its tick found the thread awake. Between two samples
 * on a CPU, that does not show that the thread was idle. */
static bool is_guessed_sleep(const sample_runs *runs, const struct sample_run *run)
{
    return run->tally->key.state == STATE_WAITING && run->count == 1 &&
           (run->link == LINK_NO_SLEEP || run->link == LINK_UNKNOWN) && run > runs->items &&
           run + 1 < runs->items + runs->count && run[-1].tally->key.state == STATE_RUNNING &&
           run[1].tally->key.state == STATE_RUNNING;
}

/* A runnable thread only repeats its latest stack. */
static bool has_own_stack(const struct step *step)
{
    return !step->is_guess && step->run.tally->key.state != STATE_RUNNABLE &&
           step->run.tally->key.trace->depth;
}

step_list steps_make(const struct thread *thread, const struct idle_waits *idle)
{
    step_list steps = {0};
    VECTOR_FOR_EACH (run, &thread->timeline) {
        struct step step = {*run, place_of(run, idle)};
        if (is_guessed_sleep(&thread->timeline, run)) {
            step = (struct step){*run, STEP_AWAY, .is_guess = true};
            step.run.link = run->link ?: LINK_UNSEEN_SLEEP;
        }
        if (steps.count && sample_run_end(run - 1) != run->time)
            step.place = STEP_UNKNOWN;
        if (step.place == STEP_AWAY && run->link == LINK_UNSEEN_SLEEP &&
            steps.count + run->count > MOST_SPLIT_STEPS)
            step.place = STEP_UNKNOWN;
        bool splits = step.place == STEP_AWAY && run->link == LINK_UNSEEN_SLEEP;
        step.run.count = splits ? 1 : run->count;
        for (uint32_t left = splits ? run->count : 1; left > 0; left--, step.run.time += run->weight)
            VECTOR_PUSH(&steps, step);
    }
    return steps;
}

static bool is_active(const struct step *step)
{
    return step->place == STEP_AWAY || step->place == STEP_IDLE_CALL;
}

bool stretch_next(const step_list *steps, struct step_range *stretch, step_test *continues)
{
    if (!steps->count)
        return false;
    const struct step *step = stretch->end ?: steps->items, *end = steps->items + steps->count;
    while (step < end && !is_active(step))
        step++;
    if (step == end)
        return false;
    stretch->first = step++;
    while (step < end && is_active(step) && continues(step))
        step++;
    stretch->end = step;
    return true;
}

uint64_t stretch_length(struct step_range stretch)
{
    return sample_run_end(&stretch.end[-1].run) - stretch.first->run.time;
}

bool step_stays_away(const struct step *step)
{
    return step->place == STEP_AWAY && step[-1].place == STEP_AWAY;
}

bool step_follows_no_sleep(const struct step *step)
{
    return step->run.link != LINK_UNSEEN_SLEEP;
}

uint64_t steps_classify(step_list *steps, const struct idle_waits *idle, uint64_t least_length)
{
    CLEANUP(call_paths_free) struct call_paths paths = {idle->main};
    for (struct step_range absence = {0}; stretch_next(steps, &absence, step_stays_away);) {
        if (stretch_length(absence) >= least_length)
            continue;
        for (const struct step *step = absence.first; step < absence.end; step++)
            if (step->place == STEP_AWAY && has_own_stack(step))
                call_paths_add_usual(&paths, step->run.tally->key.trace, step->run.count);
    }

    struct known_trace {
        const struct trace *key;
        struct path_facts facts;
    };
    TABLE(struct known_trace) known = {0};
    VECTOR_FOR_EACH (step, steps) {
        if (step->place != STEP_AWAY)
            continue;
        size_t count = known.count;
        struct known_trace *trace = TABLE_ROW(&known, step->run.tally->key.trace);
        if (known.count > count)
            trace->facts = call_paths_classify(&paths, trace->key);
        /* A sample without a stack of its own says nothing against the path before it. */
        if (has_own_stack(step))
            step->path = trace->facts;
        else if (step > steps->items && (step->is_guess || step_follows_no_sleep(step)))
            step->path = step[-1].path;
    }
    TABLE_FREE(&known);
    return paths.usual_samples;
}
