/* The choice between the timer and ptrace stops, as a table. */
#include "../../src/source/live/method.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
    UNSAFE = 1,
    TRACED = 2,
    DEEP = 4,
    STEADY = 8,
    REALTIME = 16,
    KERNEL = 32,
    HIGH_RATE = 64,
    ALL_FLAGS = 127,
    HEAP = 128,
};

static struct method_choice choose(enum method asked, enum timer_reach timer, unsigned flags)
{
    return method_choose((struct method_facts){
        .asked = asked,
        .timer = timer,
        .is_stop_safe = !(flags & UNSAFE),
        .is_traced = flags & TRACED,
        .is_deep = flags & DEEP,
        .has_heap_frames = flags & HEAP,
        .is_steady = flags & STEADY,
        .can_displace = !(flags & REALTIME),
        .uses_kernel = flags & KERNEL,
        .is_high_rate = flags & HIGH_RATE,
    });
}

static void each_case_gets_its_method(void **state)
{
    (void)state;
    static const struct {
        enum timer_reach timer;
        unsigned flags;
        struct method_choice wanted;
    } rows[] = {
        {TIMER_ALL_CODE, 0, {true, STOPS_NONE, TRACE_UNSAMPLED}},
        {TIMER_ALL_CODE, KERNEL | REALTIME | TRACED, {true, STOPS_NONE, TRACE_UNSAMPLED}},
        {TIMER_ALL_CODE, DEEP, {false, STOPS_DISPLACED, TRACE_UNSAMPLED_BRIEF}},
        {TIMER_ALL_CODE, DEEP | UNSAFE, {true, STOPS_NONE, TRACE_UNSAMPLED}},
        {TIMER_USER_CODE, STEADY, {true, STOPS_NONE, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_USER_CODE, KERNEL, {true, STOPS_DISPLACED, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_USER_CODE, KERNEL | HIGH_RATE, {true, STOPS_NONE, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_USER_CODE, KERNEL | HIGH_RATE | STEADY, {true, STOPS_DISPLACED, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_USER_CODE, KERNEL | UNSAFE, {true, STOPS_NONE, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_USER_CODE, KERNEL | REALTIME | STEADY, {true, STOPS_NONE, TRACE_UNSAMPLED_KERNEL}},
        {TIMER_NONE, HIGH_RATE, {false, STOPS_DISPLACED, TRACE_UNSAMPLED_BRIEF}},
        {TIMER_NONE, REALTIME | STEADY, {false, STOPS_REMOTE, TRACE_UNSAMPLED_BRIEF}},
        {TIMER_NONE, REALTIME, {false, STOPS_NONE, TRACE_UNSAMPLED_BRIEF}},
        {TIMER_NONE, UNSAFE, {false, STOPS_NONE, TRACE_UNSAMPLED_HARM}},
        {TIMER_NONE, TRACED, {false, STOPS_NONE, TRACE_UNSAMPLED_TRACED}},
        {TIMER_ALL_CODE, HEAP, {false, STOPS_DISPLACED, TRACE_UNSAMPLED_HEAP}},
        {TIMER_ALL_CODE, HEAP | UNSAFE, {false, STOPS_DISPLACED, TRACE_UNSAMPLED_HEAP, true}},
        {TIMER_NONE, HEAP | TRACED, {false, STOPS_DISPLACED, TRACE_UNSAMPLED_HEAP, true}},
        {TIMER_ALL_CODE, HEAP | REALTIME | STEADY, {false, STOPS_REMOTE, TRACE_UNSAMPLED_HEAP}},
        {TIMER_ALL_CODE, HEAP | REALTIME | UNSAFE, {true, STOPS_NONE, TRACE_UNSAMPLED}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        struct method_choice choice = choose(METHOD_AUTO, rows[i].timer, rows[i].flags),
                             wanted = rows[i].wanted;
        if (choice.uses_timer != wanted.uses_timer || choice.stops != wanted.stops ||
            choice.cause != wanted.cause || choice.copies_only_heap != wanted.copies_only_heap)
            fail_msg("row %zu", i);
    }
}

static void no_case_stops_a_thread_that_must_not_be_stopped(void **state)
{
    (void)state;
    for (enum timer_reach timer = TIMER_NONE; timer <= TIMER_ALL_CODE; timer++)
        for (unsigned flags = 0; flags <= ALL_FLAGS; flags++) {
            assert_int_equal(choose(METHOD_TIMER, timer, flags).stops, STOPS_NONE);
            assert_int_equal(choose(METHOD_AUTO, timer, flags | UNSAFE).stops, STOPS_NONE);
            assert_int_equal(choose(METHOD_PTRACE, timer, flags | TRACED).stops, STOPS_NONE);
            assert_int_equal(choose(METHOD_TIMER, timer, flags | HEAP).stops, STOPS_NONE);
            struct method_choice unsafe = choose(METHOD_AUTO, timer, flags | HEAP | UNSAFE);
            assert_true(unsafe.stops == STOPS_NONE ||
                        (unsafe.stops == STOPS_DISPLACED && unsafe.copies_only_heap));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_gets_its_method),
        cmocka_unit_test(no_case_stops_a_thread_that_must_not_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
