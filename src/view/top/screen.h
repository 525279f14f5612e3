/* What --top shows. screen.c changes it, and draw.c paints it. */
#pragma once

#include "../report/report.h"
#include "hstack/analysis/waits.h"
#include "hstack/view/top_screen.h"

enum page { PAGE_THREADS, PAGE_LINES, PAGE_STACK, PAGE_SOURCE, PANE_WAITS /* never selected */, PAGE_COUNT };

enum thread_order { BY_CPU, BY_TID, BY_NAME, BY_FAULTS, BY_SWITCHES, ORDER_COUNT };

/* A list that may be longer than its room. Drawing sets `count` and `room`, and keeps the rest in range. */
struct scroller {
    long selected, first;
    long count, room;
};

struct top_screen {
    const struct view_options *options;
    struct source_cache *sources;

    const struct profile *profile; /* NULL until the first interval is over */
    VECTOR(const struct thread *) threads;
    struct weighted_call *hottest;
    struct hot_lines lines;
    struct wait_rows waits;
    struct unsampled unsampled;

    enum page page; /* the first two are on the screen together */
    struct scroller scrollers[PAGE_COUNT];
    enum thread_order order;
    bool paused;
    pid_t selected_tid; /* the selection stays with a thread once it was moved there; or 0 */
    struct call opened_line;
};

void top_screen_draw(struct top_screen *screen);

/* Which snapshots the lines count. */
static inline enum state_filter top_screen_states(const struct top_screen *screen)
{
    return screen->options->states == OFF_CPU ? OFF_CPU : ON_CPU;
}
