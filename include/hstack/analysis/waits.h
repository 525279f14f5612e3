/* Where threads were off the CPU, and for what, ranked by time. */
#pragma once

#include "hstack/analysis/hot_lines.h"

/* Where the owner of a lock was while others waited for it. */
struct owner_place {
    struct weighted_call own; /* the amount is that of the waiting */
    struct call callee;       /* the system function that it was in; its site is NULL if none */
};

/* One kind of wait at one line. Each lock has its own row. Runnable threads share one for each process
 * name, as the place where they were preempted is random. */
struct wait_row_key {
    const char *process; /* its name */
    struct place place;
    const char *call;
    const struct process *lock_process;
    uint64_t lock_address;
    uint16_t state, kind;
    uint32_t is_brief; /* sleeps that ended before they could be read */
};

bool tally_is_brief_sleep(const struct tally *tally);

/* `own` is from call_list_own_call. */
struct wait_row_key wait_row_key(const struct tally *tally, const struct call *own);

enum { NEAR_WAIT_CALLERS = 3, MOST_WAIT_CALLERS = 10 };

struct wait_caller {
    struct call call;
    bool is_telling; /* here the row parts from another one with the same key */
};

enum wait_rank {
    WAIT_DELAYS_WORK, /* for a lock, a CPU or the kernel */
    WAIT_IS_DEEP,     /* its stack is far deeper than those of most rows */
    WAIT_IS_RARE,     /* far more threads wait at the same place for another caller */
    WAIT_IS_USUAL,
    WAIT_RANK_COUNT
};

/* The waits with one key make several rows if their callers part. */
struct wait_row {
    struct wait_row_key key;
    struct amount amount;
    struct weighted_call where;
    VECTOR(const struct thread *) threads;
    VECTOR(const struct tally *) tallies;

    VECTOR(struct wait_caller) callers; /* of `where`, as far as all its stacks agree; no system code */
    bool is_remainder;                  /* it joins callers that are too rare for rows of their own */
    uint32_t depth;                     /* of `where` in its shallowest stack */
    size_t most_threads_at_place;       /* in any row with this key */
    enum wait_rank rank;                /* set by wait_rows_put_unusual_first */

    const struct wait *wait; /* the longest one; NULL if runnable or unknown */
    size_t object_count, owner_count, peer_list_count;
    VECTOR(struct owner_place) owner_places; /* longest first */
};

struct wait_rows {
    VECTOR(struct wait_row) rows; /* longest first */
    struct amount total;
};

struct wait_rows wait_rows_rank(const struct profile *profile);
void wait_rows_free(struct wait_rows *waits);

/* For sorting: the longer one first. */
int wait_row_order(const struct wait_row *a, const struct wait_row *b);

/* Sorts by rank, the deep ones by depth, and then by time. */
void wait_rows_put_unusual_first(struct wait_rows *waits, const struct run_facts *run);

/* Its rank for that order: WAIT_IS_USUAL if it holds too little of the run. */
enum wait_rank wait_row_effective_rank(const struct wait_row *row, const struct run_facts *run);

/* The call that best tells the row from the others: its last telling caller that is near, or else `where`. */
const struct call *wait_row_lead(const struct wait_row *row);

bool wait_row_is_lock(const struct wait_row *row);

/* As wait_describe, for any tally that is off the CPU. */
char *tally_describe_wait(const struct tally *tally);

/* As wait_describe, for all the waits of the row together. */
char *wait_row_describe(const struct wait_row *row);
