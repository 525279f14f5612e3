/* The table of threads: CPU, counters, a verdict and the hottest line, busiest first. */
#pragma once

#include "hstack/view/view.h"

struct json_object;

/* With `options->threads`, every thread and every counter. Without, the report's short form: the busy
 * threads, and a count of the rest. Either ends with one line for each reason why counters read n/a. */
void thread_table_write(FILE *out, const struct profile *profile, const struct view_options *options);

/* The same figures. The caller owns each result. */
struct json_object *thread_table_json(const struct profile *profile);        /* an object for each thread */
struct json_object *thread_table_total_json(const struct profile *profile);  /* one for all of them */
struct json_object *thread_table_events_json(const struct profile *profile); /* one for each event */

/* One interval of -I. `elapsed` is the time from the start of the run to the end of the interval. */
void interval_write_text(FILE *out, const struct profile *interval, uint64_t elapsed,
                         const struct view_options *options);
void interval_write_json(FILE *out, const struct profile *interval, uint64_t elapsed,
                         const struct view_options *options);
