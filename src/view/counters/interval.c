/* The table of threads for one interval of -I. */
#include "hstack/base/clock.h"
#include "hstack/view/json_value.h"
#include "hstack/view/thread_table.h"

void interval_write_text(FILE *out, const struct profile *interval, uint64_t elapsed,
                         const struct view_options *options)
{
    char time_of_day[16] = "";
    struct tm parts;
    const struct run_facts *run = &interval->run;
    time_t end = interval->whole ? (time_t)((run->started_at + run->duration) / SECOND) : time(NULL);
    if ((run->started_at || !interval->whole) && localtime_r(&end, &parts))
        strftime(time_of_day, sizeof time_of_day, "%T  ", &parts);
    fprintf(out, "%s%.3f s\n", time_of_day, (double)elapsed / SECOND);
    thread_table_write(out, interval, options);
    fputc('\n', out);
}

void interval_write_json(FILE *out, const struct profile *interval, uint64_t elapsed,
                         const struct view_options *options)
{
    (void)options;
    struct json_object *line = json_line_new();
    put_number(line, "elapsed_ns", elapsed);
    put_number(line, "interval_ns", interval->whole ? interval->run.duration : interval->total.wall_ns);
    put(line, "threads", thread_table_json(interval));
    put(line, "total", thread_table_total_json(interval));
    put(line, "events", thread_table_events_json(interval));
    json_line_write(out, line);
}
