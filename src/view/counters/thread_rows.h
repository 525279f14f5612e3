/* The rows of the table of threads, for its text and its JSON. */
#pragma once

#include "../grid.h"
#include "hstack/analysis/figures.h"
#include "hstack/analysis/hot_lines.h"

struct thread_row {
    const struct thread *thread; /* NULL in the row of the total */
    struct figures figures;
    const char *verdict;
    struct weighted_call hottest;
    struct amount on_cpu;
    uint64_t snapshots;
};

/* A row for each thread, busiest first. Tasks that ended unseen have none: they count in the total. */
struct thread_rows {
    struct thread_row *items;
    size_t count;
};

struct thread_rows thread_rows_make(const struct profile *profile);
void thread_rows_free(struct thread_rows *rows);

struct thread_row total_row(const struct profile *profile);

struct event_count thread_row_count(const struct thread_row *row, const struct profile *profile,
                                    size_t event);

/* One line for each reason why counters read n/a, or leave something out. */
void event_reasons_write(const struct text_output *output, const struct profile *profile);
