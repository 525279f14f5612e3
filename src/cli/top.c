/* --top: samples in short steps, so that keys are answered at once, and shows each stretch as it ends. */
#include "hstack/analysis/window.h"
#include "hstack/base/clock.h"
#include "hstack/view/top_screen.h"
#include "message.h"
#include "modes.h"

#define KEY_INTERVAL (40 * MILLISECOND)
#define STRETCH SECOND
#define FIRST_STRETCH (300 * MILLISECOND)

struct error *top_show(struct live_run *run, const struct view_options *view)
{
    struct top_screen *screen;
    struct error *error = top_screen_open(view, &screen);
    if (error)
        return error;

    struct window *window = window_new(run->profile);
    uint64_t next = clock_now() + FIRST_STRETCH;
    while (live_run_advance(run, clock_now() + KEY_INTERVAL) && top_screen_read_keys(screen)) {
        if (clock_now() < next || top_screen_is_paused(screen))
            continue;
        usage_monitor_read(run->monitor);
        top_screen_show(screen, window_advance(window));
        next = clock_now() + STRETCH;
    }
    top_screen_close(screen);
    window_free(window);
    if (run->source->finished && !run->options->sampler.count)
        message("the target has ended");
    return NULL;
}
