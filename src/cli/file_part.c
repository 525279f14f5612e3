/* Turns --from and --to into a range of a saved run, and cuts that into the intervals of -I. */
#include "file_part.h"

#include "hstack/base/cleanup.h"

#include <errno.h>

bool file_part_is_wanted(const struct options *options)
{
    return options->file && (options->from.text || options->to.text || options->every);
}

/* mktime allows for a change of summer time on that day. */
static uint64_t time_on_day(uint64_t reference, int days_later, uint64_t time_of_day)
{
    struct tm parts;
    localtime_r(&(time_t){(time_t)(reference / SECOND)}, &parts);
    int seconds = (int)(time_of_day / SECOND);
    parts = (struct tm){seconds % 60, seconds / 60 % 60, seconds / 3600, parts.tm_mday + days_later,
                        parts.tm_mon, parts.tm_year,     .tm_isdst = -1};
    return (uint64_t)mktime(&parts) * SECOND + time_of_day % SECOND;
}

/* A time of day is the one within the run, or else the one nearest to it. */
static uint64_t since_start(const struct moment *moment, const struct run_facts *run)
{
    if (!moment->is_time_of_day)
        return moment->time;
    uint64_t start = run->started_at, end = start + run->duration, best = 0, least_distance = NEVER;
    for (int day = -1; day <= 1; day++) {
        uint64_t time = time_on_day(start, day, moment->time);
        uint64_t distance = time < start ? start - time : time - MIN(time, end);
        if (distance < least_distance) {
            least_distance = distance;
            best = time;
        }
    }
    return best - MIN(best, start);
}

static struct error *refuse_range(const struct options *options, const struct run_facts *run)
{
    AUTO_FREE char *clock = run->started_at
                                ? text_format(", from %s to %s", time_of_day_format(run->started_at).text,
                                              time_of_day_format(run->started_at + run->duration).text)
                                : xstrdup("");
    return error_new(EINVAL, "--from and --to leave nothing of %s, which lasts %s%s", options->file,
                     duration_format(run->duration).text, clock);
}

/* The last samples of a run start at its very end. */
static uint64_t end_of_samples(const struct profile *whole)
{
    uint64_t end = whole->run.duration;
    VECTOR_FOR_EACH (thread, &whole->threads) {
        const sample_runs *runs = &(*thread)->timeline;
        const struct sample_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
        end = last ? MAX(end, sample_run_end(last) - last->weight + 1) : end;
    }
    return end;
}

struct error *file_part_range(const struct options *options, const struct profile *whole,
                              struct time_range *range)
{
    const struct run_facts *run = &whole->run;
    if (run->single)
        return error_new(EINVAL, "%s holds one snapshot: --from, --to and -I need a file of samples",
                         options->file);
    if (!run->started_at && (options->from.is_time_of_day || options->to.is_time_of_day))
        return error_new(EINVAL, "%s holds no time of day. Give a time since its start, such as --from 1.5s.",
                         options->file);
    range->from = since_start(&options->from, run);
    range->to = MIN(options->to.text ? since_start(&options->to, run) : NEVER, end_of_samples(whole));
    if (whole->timelines_end_at && range->to > whole->timelines_end_at)
        return error_new(EINVAL,
                         "%s has too many snapshots to cut beyond its first %s. Choose threads with -t.",
                         options->file, duration_format(whole->timelines_end_at).text);
    return range->from < range->to ? NULL : refuse_range(options, run);
}

void file_part_write_intervals(FILE *out, const struct options *options, const struct view_options *view,
                               const struct profile *whole, struct time_range range)
{
    uint64_t tables = 0;
    for (uint64_t from = range.from, to; from < range.to && !ferror(out); from = to) {
        /* As in a live run, a sliver at the end gets no table of its own. */
        to = range.to - from < options->every + options->every / 10 ? range.to : from + options->every;
        struct profile *part = profile_new();
        part_fill(part, whole, (struct time_range){from, to});
        (options->format ?: format_default(true))->write_interval(out, part, to, view);
        profile_free(part);
        if (++tables == options->table_count)
            break;
    }
}
