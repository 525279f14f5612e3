/* The observer of --top: reads keys many times a second, and shows the last second's profile. */
#include "hstack/analysis/window.h"
#include "hstack/view/top_screen.h"
#include "message.h"
#include "observers.h"

#define KEY_INTERVAL (40 * MILLISECOND)
#define REFRESH_INTERVAL SECOND
#define FIRST_REFRESH (300 * MILLISECOND)

struct top_observer {
    struct run_observer base; /* first, so that free() takes its address */
    const struct view_options *view;
    struct top_screen *screen;
    struct window *window;
    uint64_t refresh_at;
};

static struct error *start(struct run_observer *base, struct live_run *run)
{
    struct top_observer *observer = CONTAINER_OF(base, struct top_observer, base);
    struct error *error = top_screen_open(observer->view, &observer->screen);
    if (error)
        return error;
    observer->window = window_new(run->profile);
    observer->refresh_at = clock_now() + FIRST_REFRESH;
    base->due_at = clock_now() + KEY_INTERVAL;
    return NULL;
}

static struct error *update(struct run_observer *base, struct live_run *run)
{
    struct top_observer *observer = CONTAINER_OF(base, struct top_observer, base);
    run->is_over = run->is_over || !top_screen_read_keys(observer->screen);
    if (!run->is_over && clock_now() >= observer->refresh_at && !top_screen_is_paused(observer->screen)) {
        live_run_read_usage(run);
        top_screen_show(observer->screen, window_advance(observer->window));
        observer->refresh_at = clock_now() + REFRESH_INTERVAL;
    }
    base->due_at = clock_now() + KEY_INTERVAL;
    return NULL;
}

static void finish(struct run_observer *base, const struct live_run *run)
{
    struct top_observer *observer = CONTAINER_OF(base, struct top_observer, base);
    top_screen_close(observer->screen);
    window_free(observer->window);
    if (run->source_finished && !run->options->sampler.count)
        message("the target has ended");
}

struct run_observer *top_observer_new(const struct view_options *view)
{
    return &NEW(struct top_observer, {start, update, finish}, view)->base;
}
