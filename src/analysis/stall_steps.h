/* A thread's timeline as steps, each of which is in its idle wait or away from it. */
#pragma once

#include "call_paths.h"
#include "idle_wait.h"

enum step_place {
    STEP_AWAY,
    STEP_IDLE,
    STEP_IDLE_CALL, /* on a CPU, within the call of the idle wait */
    STEP_UNKNOWN,   /* the scheduler's counts say nothing of it */
};

/* Its link also holds between its own samples. So a step away has one sample if it may have slept unseen. */
struct step {
    struct sample_run run;
    enum step_place place;
    struct path_facts path; /* set by steps_classify */
    bool is_guess;          /* no sample fell in its slot, and its stack is that of another sleep */
    bool follows_turn;      /* the thread has begun another job without a sleep */
    bool is_in_stall, continues_stall;
};

typedef VECTOR(struct step) step_list;

/* The steps from `first` up to `end`. */
struct step_range {
    const struct step *first, *end;
};

step_list steps_make(const struct thread *thread, const struct idle_waits *idle);

/* Whether a step belongs to the stretch of the one before it. */
typedef bool step_test(const struct step *step);

/* Moves a stretch, which begins as all zeros, to the next longest one of steps that are not idle or unknown.
 * False if there is none. */
bool stretch_next(const step_list *steps, struct step_range *stretch, step_test *continues);

uint64_t stretch_length(struct step_range stretch);

/* Neither step is within the idle call, and the thread did not sleep unseen between them. */
step_test step_stays_away, step_follows_no_sleep;

/* Sets each step's `path`. Returns the number of samples of short jobs, which that is measured against. */
uint64_t steps_classify(step_list *steps, const struct idle_waits *idle, uint64_t least_length);
