/* Chooses which of a perf.data's events to show. */
#pragma once

#include "hstack/perf/perf_file.h"

/* Marks the chosen events, and gives the first of them, or NULL. Without a name: the first with samples. */
const struct perf_file_event *event_choose(const struct perf_facts *facts, const char *name);
struct error *event_explain_absence(const struct perf_facts *facts, const char *name);

/* The name of the first event whose samples stand for time on a CPU; or NULL. */
const char *event_of_cpu_time(const struct perf_facts *facts);

/* Whether it is a clock, or counts cycles. */
bool event_follows_cpu_time(const struct perf_file_event *event);

/* The names of the events that are not chosen, in a new string; or NULL. */
char *event_list_others(const struct perf_facts *facts);
