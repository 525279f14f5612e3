/* The totals of a run. They include the threads that exited before they could be read. */
#pragma once

#include "hstack/model/selection.h"
#include "thread_usage.h"

struct totals;

/* With `may_inherit`, a command or a process tree gets counters that its new tasks inherit. */
struct totals *totals_new(struct event_set *events, const struct selection *selection, bool may_inherit);
void totals_free(struct totals *totals);

void totals_add_thread(struct totals *totals, const struct thread_usage *entry);
void totals_add_sampled_cpu(struct totals *totals, const struct thread *thread, uint64_t cpu_ns);

/* Asks the kernel for its own sums. Call it before the threads are read, and totals_publish after. */
void totals_read(struct totals *totals);
void totals_publish(struct totals *totals);
