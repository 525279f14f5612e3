/* A profile's snapshots in rows, by any mix of thread and code, with self and total amounts. */
#pragma once

#include "hstack/analysis/amount.h"
#include "hstack/base/table.h"

/* The keys that rows are grouped by. */
struct breakdown_keys {
    bool comm, pid, thread, dso, symbol, line;
};

struct self_and_total {
    struct amount self;  /* of the stacks whose innermost call is in this row */
    struct amount total; /* of those with any call in it, each counted once */
};

struct breakdown_row {
    /* Texts are interned and unescaped. Whatever is not a key is zero. */
    struct breakdown_key {
        const char *comm;    /* the thread's name, as in perf */
        const char *process; /* with a baseline, this name stands for the pid, and `comm` for the tid */
        pid_t pid, tid;
        struct code_names {
            const char *dso, *symbol;
            const char *line; /* "lex.c:88"; the function where that is unknown */
            const char *path; /* tells files of one name apart */
        } code;
    } key;
    struct self_and_total now, before;

    /* One example from the row, taken from the newer profile if possible. The call may be a placeholder. */
    const struct thread *thread;
    struct call call;
    const struct tally *counted; /* the last one added, so that recursion counts once */
};

struct breakdown {
    TABLE(struct breakdown_row) rows; /* the largest self first; with a baseline, the largest change */
    struct amount total, total_before;
};

/* `baseline` may be NULL. */
struct breakdown breakdown_make(const struct profile *profile, const struct profile *baseline,
                                enum state_filter states, struct breakdown_keys keys);
void breakdown_free(struct breakdown *breakdown);

struct change breakdown_self_change(const struct breakdown *breakdown, const struct breakdown_row *row);
struct change breakdown_total_change(const struct breakdown *breakdown, const struct breakdown_row *row);
