/* Stalls and spikes in timelines that are written as text. */
#include "hstack/analysis/part.h"
#include "hstack/analysis/stalls.h"
#include "made_profile.h"

#include <ctype.h>
#include <inttypes.h>

#define SLOT (10 * MILLISECOND)
#define IDLE "libc.so.6!epoll_wait main@loop.c:10"
#define RESOLVE "libc.so.6!nanosleep resolve@loop.c:40 main@loop.c:13"
#define QUERY "libc.so.6!read query@loop.c:50 handle@loop.c:21 main@loop.c:11"

/* A capital letter is the same after a sleep that no sample shows. */
static const struct slot_kind {
    char letter;
    const char *stack;
    enum thread_state state;
    enum sample_link link;
    enum wait_kind wait;
    const char *object;
} kinds[] = {
    {'i', IDLE, STATE_WAITING, LINK_FELL_ASLEEP},
    {'z', IDLE, STATE_WAITING, LINK_UNMOVED},
    {'g', IDLE, STATE_WAITING, LINK_UNKNOWN},
    {'e', IDLE, STATE_RUNNING, LINK_NO_SLEEP},
    {'q', IDLE, STATE_RUNNABLE, LINK_UNMOVED},
    {'t', IDLE, STATE_WAITING, LINK_UNMOVED, WAIT_STOPPED},
    {'j', "handle@loop.c:20 main@loop.c:11", STATE_RUNNING, LINK_NO_SLEEP},
    {'k', "reply@loop.c:25 main@loop.c:14", STATE_RUNNING, LINK_NO_SLEEP},
    {'r', "rehash@loop.c:30 main@loop.c:12", STATE_RUNNING, LINK_NO_SLEEP},
    {'y', "match@loop.c:60 keys@loop.c:61 handle@loop.c:22 main@loop.c:11", STATE_RUNNING, LINK_NO_SLEEP},
    {'n', "now@loop.c:5 handle@loop.c:20 main@loop.c:11", STATE_RUNNING, LINK_NO_SLEEP},
    {'m', "now@loop.c:5 rehash@loop.c:31 main@loop.c:12", STATE_RUNNING, LINK_NO_SLEEP},
    {'b', RESOLVE, STATE_WAITING, LINK_FELL_ASLEEP},
    {'s', RESOLVE, STATE_WAITING, LINK_UNMOVED},
    {'d', QUERY, STATE_WAITING, LINK_FELL_ASLEEP},
    {'l', "libc.so.6!lock handle@loop.c:23 main@loop.c:11", STATE_WAITING, LINK_UNMOVED, WAIT_MUTEX},
    {'c', "libc.so.6!timedwait main@loop.c:15", STATE_WAITING, LINK_FELL_ASLEEP, WAIT_CONDITION, "work"},
    {'w', "libc.so.6!wait main@loop.c:16", STATE_WAITING, LINK_UNMOVED, WAIT_CONDITION, "work"},
    {'o', "libc.so.6!wait main@loop.c:17", STATE_WAITING, LINK_UNMOVED, WAIT_CONDITION, "result"},
    {'p', "libc.so.6!wait handle@loop.c:24 main@loop.c:11", STATE_WAITING, LINK_UNMOVED, WAIT_CONDITION,
     "work"},
    {'?', "rehash@loop.c:30 main@loop.c:12", STATE_RUNNING, LINK_UNKNOWN},
    {'!', RESOLVE, STATE_WAITING, LINK_UNKNOWN},
};

static void add_slot(struct profile *profile, char letter)
{
    const struct slot_kind *kind = kinds;
    while (kind->letter != tolower(letter))
        kind++;
    struct tally_key key = {profile->threads.items[0], made_trace(profile, kind->stack, TRACE_COMPLETE),
                            .state = kind->state};
    if (kind->state == STATE_WAITING)
        key.wait = profile_wait(profile, &(struct wait){.kind = kind->wait,
                                                        .call = text_intern("call"),
                                                        .object = text_intern(kind->object)});
    profile_add_linked_sample(profile, key, profile->run.duration, SLOT,
                              isupper(letter) ? LINK_UNSEEN_SLEEP : kind->link);
    profile->run.duration += SLOT;
    profile->run.ticks++;
}

/* Words of letters, one for each slot. A number before a word repeats it. */
static void add_slots(struct profile *profile, const char *text)
{
    profile->keeps_timelines = true;
    profile->run.interval = SLOT;
    for (char *word; *text; text += strspn(text, " ")) {
        unsigned long count = strtoul(text, &word, 10);
        text = word + strcspn(word, " ");
        for (unsigned long i = 0; i < MAX(count, 1); i++)
            for (const char *letter = word; letter < text; letter++)
                add_slot(profile, *letter);
    }
}

/* "stall 40+30 rehash running", in slots. */
static char *describe_stalls(const struct profile *profile)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    CLEANUP(stalls_free) struct stalls stalls = stalls_find(profile);
    VECTOR_FOR_EACH (stall, &stalls.list) {
        CLEANUP(stall_cause_free) struct stall_cause cause = stall_explain(profile, stall);
        fprintf(out, "%s%s %" PRId64 "+%" PRIu64 " %s %s%s%s", ftell(out) ? ", " : "",
                stall->kind == KIND_STALL ? "stall" : "spike", stall_start_in(profile, stall) / (int64_t)SLOT,
                stall->length / SLOT, cause.line.call.location->function, thread_state_name(cause.state),
                stall->is_cut ? " cut" : "", stall->unseen_sleeps ? " unseen" : "");
    }
    fclose(out);
    return text;
}

static const struct {
    const char *name, *slots, *wanted;
} cases[] = {
    {"a computation", "20iiiij i 30r 20iiiij", "stall 101+30 rehash running"},
    {"a blocking call", "20iiiij i b 29s 20iiiij", "stall 101+30 resolve waiting"},
    {"a helper that other code calls too", "20iiiin i 30m 20iiiin", "stall 101+30 rehash running"},
    {"preempted on its way out of the idle call", "20iiiij i 9q e 9q 20iiiij i 30j 20iiiij",
     "stall 101+9 main runnable, stall 111+9 main runnable, stall 221+30 handle running"},
    {"a lock", "20iiiij i 30l 20iiiij", "stall 101+30 handle waiting"},
    {"no CPU after a wake-up", "20iiiij i 30q 20iiiij", "stall 101+30 main runnable"},
    {"a stopped process", "20iiiij i 30t 20iiiij", "stall 101+30 main waiting"},
    {"one long job in the usual code", "20iijJi 30j 20iijJi", "stall 100+30 handle running"},
    {"jobs too short for any sample", "50izz 20r 50izz", "stall 150+20 rehash running"},
    {"a stall that computes and blocks", "20iiiiJ i 9r b 19s 20iiiij", "stall 101+29 resolve waiting"},
    {"a stall longer than the rest of the run", "9iiij i b 499s 9iiij", "stall 37+500 resolve waiting"},
    {"a stall that goes on", "20iiiij i 30r", "stall 101+30 rehash running cut"},
    {"two stalls with a sleep between", "20iiiij i 20r B 19s 20iiiij",
     "stall 101+20 rehash running, stall 121+20 resolve waiting"},
    {"a loop that is seldom seen idle", "20JJJJJJJJJi 10JJi 10r 20JJJJJJJJJi", "stall 230+10 rehash running"},
    {"a few brief sleeps within a stall", "20iiiij i 10r R 9r R 9r 20iiiij",
     "stall 101+30 rehash running unseen"},
    {"a collector that often waits for its helpers", "20iiiij i rrRRRRrrrrR g R 9r Rrrr 20iiiij",
     "stall 101+26 rehash running unseen"},
    {"many brief sleeps in one rare call", "20iiiij i 30B 20iiiij", "stall 101+30 resolve waiting unseen"},
    {"a rare call in a saturated loop", "20ijki 20jjkjke j 12y 20jkjjke 9i", "stall 201+12 match running"},
    {"another condition variable", "100c 30o 100c", "stall 100+30 main waiting"},
    {"the idle condition variable within a job", "100c 30p 100c", "stall 100+30 handle waiting"},

    {"the idle condition variable without its timeout", "100c 30w 100c", ""},
    {"too short", "20iiiij i 6r 20iiiij", ""},
    {"always busy", "300j", ""},
    {"always asleep", "300z", ""},
    {"every job is long",
     "4zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzrrrrrrrrrrrrrrrrrrrrrrrrrrrrri", ""},
    {"every job is long, and has many brief waits", "9izzzzzzzzzzzzzzzddddddddddddddddddddrrrrrrrrrr", ""},
    {"jobs of many lengths", "9ijjjijjjjijjjjjijjjjjjijjjjjjjj", ""},
    {"short jobs never sampled in the idle wait", "20iJJJ 40J 20iJJJ", ""},
    {"short jobs that block, never sampled idle", "20iiiD 40D 20iiiD", ""},
    {"queued jobs, with the idle call sampled", "30ijjj 4jjjjjjjjjjjje 30ijjj", ""},
    {"queued jobs, which show two branches", "30ijkj 4jjjjjjjjjkk 30ijkj", ""},
    {"ticks that hstack missed in a sleep", "20iiiij b 30! 20iiiij", ""},

    {"a burst of short jobs", "99iiiiJ i 40J 99iiiiJ", "spike 496+40 handle running"},
    {"no counts from the scheduler", "300z 30? 300z", "spike 300+30 rehash running"},
    {"one job in a thread that sleeps", "300z 30r i 300z", "spike 300+30 rehash running"},
};

static void each_timeline_has_its_stalls_and_no_others(void **state)
{
    (void)state;
    size_t wrong = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        PROFILE(profile);
        add_slots(profile, cases[i].slots);
        AUTO_FREE char *found = describe_stalls(profile);
        if (strcmp(found, cases[i].wanted) != 0) {
            print_error("%s: \"%s\", not \"%s\"\n", cases[i].name, found, cases[i].wanted);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void ten_minutes_of_steady_random_load_have_none(void **state)
{
    (void)state;
    static const double loads[] = {0.02, 0.2, 0.45, 0.8, 0.97};
    srand48(17);
    for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
        PROFILE(profile);
        add_slots(profile, "i");
        for (int slot = 0; slot < 60000; slot++)
            add_slot(profile, drand48() < loads[i] ? 'J' : 'i');
        AUTO_FREE char *found = describe_stalls(profile);
        assert_string_equal(found, "");
    }
}

static void a_part_has_the_samples_of_its_range_and_the_stalls_that_reach_into_it(void **state)
{
    (void)state;
    PROFILE(whole);
    add_slots(whole, "20iiiij i b 29s 20iiiij 30r 20iiiij");
    whole->run.started_at = 1000 * SECOND;
    CLEANUP(guard_profile) struct profile *part = profile_new();
    part->keeps_samples = true;
    part_fill(part, whole, (struct time_range){110 * SLOT + 1, 141 * SLOT});

    AUTO_FREE char *found = describe_stalls(part);
    assert_string_equal(found, "stall -9+30 resolve waiting");
    assert_int_equal(part->samples.count, 30);
    assert_int_equal(part->run.ticks, 30);
    assert_int_equal(part->samples.items[0].time, SLOT - 1);
    assert_int_equal(part->run.started_at, 1000 * SECOND + 110 * SLOT + 1);
    assert_int_equal(part->total.cpu_ns, 2 * SLOT);
    assert_int_equal(part->traces.count, 3);
}

static void forgetting_keeps_the_last_runs_whatever_their_age(void **state)
{
    (void)state;
    PROFILE(profile);
    add_slots(profile, "9ij 100z");
    sample_runs *timeline = &profile->threads.items[0]->timeline;
    assert_int_equal(timeline_forget(timeline, 50 * SLOT, 5), 14);
    assert_int_equal(timeline_forget(timeline, 50 * SLOT, 0), 4);
    assert_int_equal(timeline->items->count, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_timeline_has_its_stalls_and_no_others),
        cmocka_unit_test(ten_minutes_of_steady_random_load_have_none),
        cmocka_unit_test(a_part_has_the_samples_of_its_range_and_the_stalls_that_reach_into_it),
        cmocka_unit_test(forgetting_keeps_the_last_runs_whatever_their_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
