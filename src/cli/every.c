/* -I: the table of threads for each interval. */
#include "hstack/analysis/window.h"
#include "hstack/base/clock.h"
#include "hstack/view/json_value.h"
#include "hstack/view/thread_table.h"
#include "modes.h"

static void write_json(FILE *out, const struct profile *part, uint64_t elapsed)
{
    struct json_object *line = json_line_new();
    put_number(line, "elapsed_ns", elapsed);
    put_number(line, "interval_ns", part->total.wall_ns);
    put(line, "threads", thread_table_json(part));
    put(line, "total", thread_table_total_json(part));
    put(line, "events", thread_table_events_json(part));
    json_line_write(out, line);
}

static void write_text(FILE *out, const struct profile *part, uint64_t elapsed,
                       const struct view_options *view)
{
    char time_of_day[16];
    struct tm parts;
    strftime(time_of_day, sizeof time_of_day, "%T", localtime_r(&(time_t){time(NULL)}, &parts));
    fprintf(out, "%s  %.3f s\n", time_of_day, (double)elapsed / SECOND);
    struct view_options whole_table = *view;
    whole_table.threads = true;
    thread_table_write(out, part, &whole_table);
    fputc('\n', out);
}

struct error *every_show(struct live_run *run, FILE *out, const struct view_options *view)
{
    struct window *window = window_new(run->profile);
    struct error *error = NULL;
    uint64_t every = run->options->every, start = run->started_at, shown_at = start;
    for (bool going = true; going && !error;) {
        /* After a slow reader or Ctrl-Z, the intervals that were missed become one. */
        uint64_t until = start + ((clock_now() - start) / every + 1) * every;
        going = live_run_advance(run, until);
        /* Where the duration is a multiple of the interval, a sliver is left over. A target's end is no
         * sliver. */
        uint64_t now = clock_now();
        if (!going && shown_at > start && now >= run->deadline && run->deadline < shown_at + every / 10)
            break;
        shown_at = now;

        usage_monitor_read(run->monitor);
        const struct profile *part = window_advance(window);
        if (run->options->format == &formats[FORMAT_JSON])
            write_json(out, part, now - start);
        else
            write_text(out, part, now - start, view);
        if (fflush(out))
            error = error_from_errno("cannot write the table");
    }
    window_free(window);
    return error;
}
