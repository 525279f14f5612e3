/* Finds where each condition holds, and decides whether that is a new incident. */
#include "trigger.h"

#include "hstack/analysis/stalls.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

/* CPU use is the mean over this time. */
#define CPU_WINDOW (250 * MILLISECOND)
#define STALL_TEST_INTERVAL (250 * MILLISECOND)

/* An incident is over once its condition has not held for this long. */
static const uint64_t quiet_times[CONDITION_KIND_COUNT] = {
    [WHEN_STALL] = 100 * MILLISECOND, [WHEN_CPU] = SECOND};

/* Notes that a condition held up to `end`, and keeps the trigger if it is the first of a new incident. */
static void offer(struct trigger_tester *tester, enum condition_kind kind, struct trigger trigger,
                  uint64_t end, struct trigger *first)
{
    struct incidents *incidents = tester->incidents;
    bool is_new = tester->started_at + trigger.start >= incidents->lasts_until[kind] &&
                  tester->started_at + trigger.time > incidents->captured_until;
    incidents->lasts_until[kind] =
        MAX(incidents->lasts_until[kind], tester->started_at + end + quiet_times[kind]);
    AUTO_FREE char *cause = trigger.text;
    if (!is_new || (first->text && first->time <= trigger.time))
        return;
    free(first->text);
    *first = trigger;
    first->text = text_format("--when %s: %s", tester->options->conditions[kind].text, cause);
}

/* One whose start has been forgotten is an old incident. */
static bool has_known_start(const struct stall *stall)
{
    const sample_runs *runs = &stall->thread->timeline;
    return runs->count > 1 && stall->start > runs->items[1].time;
}

static void test_stalls(struct trigger_tester *tester, struct trigger *first)
{
    const struct profile *profile = tester->profile;
    uint64_t length = tester->options->conditions[WHEN_STALL].length;
    uint64_t since = tester->stalls_tested_at - MIN(tester->stalls_tested_at, OLDEST_STALL);
    CLEANUP(stalls_free) struct stalls stalls = {0};
    VECTOR_FOR_EACH (thread, &profile->threads)
        thread_find_stalls(*thread, FEWEST_STALL_SAMPLES * profile->run.interval, since, &stalls);
    stalls_sort_by_start(&stalls);
    VECTOR_FOR_EACH (stall, &stalls.list) {
        if (stall->length < length || !has_known_start(stall))
            continue;
        AUTO_FREE char *thread = thread_title(stall->thread);
        offer(tester, WHEN_STALL,
              (struct trigger){text_format("thread %s stalled", thread), stall->start, stall->start + length},
              stall->start + stall->length, first);
    }
}

void triggers_prepare(struct trigger_tester *tester)
{
    __auto_type readings = &tester->readings;
    uint64_t now = tester->profile->run.duration;
    VECTOR_PUSH(readings, (struct cpu_reading){now, tester->profile->counted_cpu_ns});
    while (readings->count > 2 && (now - readings->items[1].time >= CPU_WINDOW ||
                                   readings->items[0].time == readings->items[1].time))
        memmove(readings->items, readings->items + 1, --readings->count * sizeof *readings->items);
}

static void test_cpu(struct trigger_tester *tester, struct trigger *first)
{
    struct cpu_reading before = tester->readings.items[0],
                       now = tester->readings.items[tester->readings.count - 1];
    if (now.time - before.time < CPU_WINDOW)
        return;
    double percent = 100 * (double)(now.cpu_ns - before.cpu_ns) / (double)(now.time - before.time);
    if (percent < tester->options->conditions[WHEN_CPU].percent)
        return;
    char *text = text_format("%.0f%% CPU for %s", percent, duration_format(now.time - before.time).text);
    offer(tester, WHEN_CPU, (struct trigger){text, before.time, now.time}, now.time, first);
}

/* Each watcher finds a lasting deadlock again. */
static bool remember_deadlock(struct incidents *incidents, const struct deadlock *deadlock)
{
    uint64_t identity = 0;
    VECTOR_FOR_EACH (member, &deadlock->members)
        identity += hash_mix(hash_mix(0, (uint64_t)(*member)->key.thread->tid), (*member)->key.wait->address);
    for (size_t i = 0; i < MIN(incidents->deadlock_count, REMEMBERED_DEADLOCKS); i++)
        if (incidents->deadlocks[i] == identity)
            return false;
    incidents->deadlocks[incidents->deadlock_count++ % REMEMBERED_DEADLOCKS] = identity;
    return true;
}

static void test_deadlocks(struct trigger_tester *tester, struct trigger *first)
{
    const struct profile *profile = tester->profile;
    uint64_t now = profile->run.duration;
    while (tester->deadlocks_tested < profile->deadlocks.count) {
        const struct deadlock *deadlock = &profile->deadlocks.items[tester->deadlocks_tested++];
        if (!remember_deadlock(tester->incidents, deadlock))
            continue;
        AUTO_FREE char *thread = thread_title(deadlock->members.items[0]->key.thread);
        offer(tester, WHEN_DEADLOCK, (struct trigger){text_format("thread %s is in one", thread), now, now},
              now, first);
    }
}

struct trigger triggers_test(struct trigger_tester *tester, bool is_last)
{
    const struct condition *conditions = tester->options->conditions;
    uint64_t now = tester->profile->run.duration;
    struct trigger first = {0};
    triggers_prepare(tester);
    if (conditions[WHEN_STALL].text && (is_last || now - tester->stalls_tested_at >= STALL_TEST_INTERVAL)) {
        test_stalls(tester, &first);
        tester->stalls_tested_at = now;
    }
    if (conditions[WHEN_CPU].text)
        test_cpu(tester, &first);
    if (conditions[WHEN_DEADLOCK].text)
        test_deadlocks(tester, &first);
    return first;
}

void trigger_tester_free(struct trigger_tester *tester)
{
    VECTOR_FREE(&tester->readings);
}
