/* Frame states come back as they were pushed. */
#include "hstack/model/frame_state.h"

#include <setjmp.h>

#include <cmocka.h>

static void states_are_popped_as_they_were_last_changed(void **unused)
{
    enum { COUNT = 500 };
    static struct frame_state pushed[COUNT];
    struct frame_states states = {0};
    (void)unused;
    srandom(1);
    for (size_t i = 0; i < COUNT; i++) {
        frame_states_push(&states, pushed[i ? i - 1 : 0]);
        for (long changes = random() % 6; changes; changes--)
            registers_set(&states.latest.registers, random() % REGISTER_COUNT, random() % 3);
        states.latest.registers.known ^= random() % 2;
        states.latest.cfa_known = random() % 2;
        states.latest.cfa += random() % 2;
        pushed[i] = states.latest;
    }
    for (size_t i = COUNT; i-- > 0;) {
        struct frame_state state = frame_states_pop(&states);
        assert_memory_equal(&state.registers, &pushed[i].registers, sizeof state.registers);
        assert_true(state.cfa == pushed[i].cfa && state.cfa_known == pushed[i].cfa_known);
        if (i % 7 == 0)
            frame_states_shrink(&states);
    }
    assert_int_equal(states.count, 0);
    frame_states_free(&states);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(states_are_popped_as_they_were_last_changed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
