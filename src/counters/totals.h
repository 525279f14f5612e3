/* The totals of a run. The threads' figures fall short of them by whatever lived between two ticks. */
#pragma once

#include "hstack/model/selection.h"
#include "thread_usage.h"

struct totals;

struct totals *totals_new(struct event_set *events, const struct selection *selection);
void totals_free(struct totals *totals);

void totals_add_thread(struct totals *totals, const struct thread_usage *gauge);

/* Asks the kernel for its own sums. Call it before the threads are read, and totals_publish after. */
void totals_read(struct totals *totals);
void totals_publish(struct totals *totals);
