/* Chooses a thread's idle wait: of the waits that it keeps coming back to, the nearest to its outermost
 * frame. A wait within a job lies deeper than the wait for the next job. */
#include "idle_wait.h"

#include "hstack/analysis/waits.h"

static bool is_sleep(const struct tally *tally)
{
    const struct wait *wait = tally->key.wait;
    return tally->key.state == STATE_WAITING && wait && wait->kind != WAIT_STOPPED &&
           wait->kind != WAIT_KERNEL;
}

static uint32_t own_depth(const struct trace *trace)
{
    if (trace->end != TRACE_COMPLETE)
        return UINT32_MAX;
    uint32_t depth = 0;
    for (uint32_t i = 0; i < trace->depth; i++)
        depth += !trace->frames[i].site->module->is_system;
    return depth;
}

static void count_visits(struct idle_waits *idle, const struct thread *thread)
{
    const struct trace *previous = NULL;
    VECTOR_FOR_EACH (run, &thread->timeline) {
        const struct trace *trace = is_sleep(run->tally) ? run->tally->key.trace : NULL;
        if (trace) {
            struct sleep_place *place = TABLE_ROW(&idle->places, trace);
            if (!place->visits)
                place->depth = own_depth(trace);
            place->is_lock = wait_row_is_lock(&(struct wait_row){.wait = run->tally->key.wait});
            place->visits += run->link >= LINK_FELL_ASLEEP ? run->count : trace != previous;
            place->time += run->count * run->weight;
        }
        previous = trace;
    }
}

/* A wait that is rare beside another is not where the thread usually comes back to. */
static const struct sleep_place *choose_main(const struct idle_waits *idle)
{
    enum { FEWEST_VISITS = 3, RARITY = 20 };
    uint64_t most_visits = 0;
    VECTOR_FOR_EACH (place, &idle->places)
        most_visits = MAX(most_visits, place->is_lock ? 0 : place->visits);
    uint64_t fewest = MAX(MIN(most_visits, FEWEST_VISITS), most_visits / RARITY);

    const struct sleep_place *best = NULL;
    VECTOR_FOR_EACH (place, &idle->places)
        if (!place->is_lock && place->visits >= fewest &&
            (!best || (COMPARE(best->depth, place->depth) ?: COMPARE(place->visits, best->visits)) > 0))
            best = place;
    return best;
}

/* An outer loop's wait is idle too, and so is one beside the main wait in which more time is spent. */
static bool is_idle(const struct sleep_place *place, const struct sleep_place *main)
{
    if (place->depth != main->depth)
        return place->depth < main->depth && main->depth != UINT32_MAX && !place->is_lock;
    return place == main || (place->time > main->time && place->visits > main->visits / 4);
}

static const char *condition_of(const struct tally *tally)
{
    return is_sleep(tally) && tally->key.wait->kind == WAIT_CONDITION ? tally->key.wait->object : NULL;
}

/* A loop may wait on its condition variable in two ways, such as with a timeout and without. */
static void add_waits_on_same_condition(struct idle_waits *idle, const struct thread *thread, uint32_t depth)
{
    struct idle_condition {
        const char *key;
    };
    TABLE(struct idle_condition) conditions = {0};
    VECTOR_FOR_EACH (run, &thread->timeline)
        if (run->tally->key.trace == idle->main && condition_of(run->tally))
            (void)TABLE_ROW(&conditions, condition_of(run->tally));
    VECTOR_FOR_EACH (run, &thread->timeline)
        if (condition_of(run->tally) && TABLE_FIND(&conditions, condition_of(run->tally))) {
            struct sleep_place *place = TABLE_ROW(&idle->places, run->tally->key.trace);
            place->is_idle |= place->depth == depth;
        }
    TABLE_FREE(&conditions);
}

struct idle_waits idle_waits_learn(const struct thread *thread)
{
    struct idle_waits idle = {0};
    count_visits(&idle, thread);
    const struct sleep_place *main = choose_main(&idle);
    if (!main)
        return idle;
    idle.main = main->key;
    VECTOR_FOR_EACH (place, &idle.places)
        place->is_idle = is_idle(place, main);
    add_waits_on_same_condition(&idle, thread, main->depth);
    return idle;
}

void idle_waits_free(struct idle_waits *idle)
{
    TABLE_FREE(&idle->places);
}

bool idle_waits_include(const struct idle_waits *idle, const struct tally *tally)
{
    const struct sleep_place *place = is_sleep(tally) ? TABLE_FIND(&idle->places, tally->key.trace) : NULL;
    return place && place->is_idle;
}
