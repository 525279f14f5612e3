/* Keeps what a live profile says of whole processes up to date: titles, RSS, and the CPU time of children
 * that are not selected. */
#pragma once

#include "hstack/model/profile.h"
#include "hstack/model/selection.h"

struct process_monitor;

/* Open it after the source. It reads the processes that the profile has by then. */
struct process_monitor *process_monitor_open(struct profile *profile, const struct selection *selection);

/* Reads as much as is cheap during a run. */
void process_monitor_read(struct process_monitor *monitor);

/* Reads everything once more, unless the run was one snapshot. Takes NULL. */
void process_monitor_close(struct process_monitor *monitor);
