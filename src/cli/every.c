/* The observer of -I: writes the table of threads at the end of each interval. */
#include "hstack/analysis/window.h"
#include "observers.h"

struct every_observer {
    struct run_observer base; /* first, so that free() takes its address */
    FILE *out;
    const struct view_options *view;
    struct window *window;
    uint64_t written_at; /* 0 before the first table */
    uint64_t table_count;
};

/* After a slow reader or Ctrl-Z, the intervals that were missed become one. */
static uint64_t end_of_interval(const struct live_run *run)
{
    uint64_t every = run->options->every;
    return run->started_at + ((clock_now() - run->started_at) / every + 1) * every;
}

static struct error *start(struct run_observer *base, struct live_run *run)
{
    CONTAINER_OF(base, struct every_observer, base)->window = window_new(run->profile);
    base->due_at = end_of_interval(run);
    return NULL;
}

static struct error *update(struct run_observer *base, struct live_run *run)
{
    struct every_observer *observer = CONTAINER_OF(base, struct every_observer, base);
    uint64_t now = clock_now();
    /* Where -d is a multiple of -I, the deadline may come just after the last table. */
    if (observer->written_at && now >= run->deadline &&
        run->deadline < observer->written_at + run->options->every / 10)
        return NULL;
    observer->written_at = now;

    live_run_read_usage(run);
    run->options->format->write_interval(observer->out, window_advance(observer->window),
                                         now - run->started_at, observer->view);
    if (fflush(observer->out))
        return error_from_errno("cannot write the table");
    run->is_over |= ++observer->table_count == run->options->table_count;
    base->due_at = end_of_interval(run);
    return NULL;
}

static void finish(struct run_observer *base, const struct live_run *run)
{
    (void)run;
    window_free(CONTAINER_OF(base, struct every_observer, base)->window);
}

struct run_observer *every_observer_new(FILE *out, const struct view_options *view)
{
    return &NEW(struct every_observer, {start, update, finish}, out, view)->base;
}
