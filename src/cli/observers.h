/* What is shown while a live run goes on. Each function returns a new observer, which the caller frees. */
#pragma once

#include "live_run.h"
#include "output.h"

/* For a view that is written at the end, or as a stream: shows a progress line, if `shows_progress`. */
struct run_observer *progress_observer_new(struct output *output, bool shows_progress);

/* For -I and --top. The view's options must outlive the observer. */
struct run_observer *every_observer_new(FILE *out, const struct view_options *view);
struct run_observer *top_observer_new(const struct view_options *view);
