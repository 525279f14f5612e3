/* The ways to run that do more than show one profile once. `view` is complete: width and colour are set. */
#pragma once

#include "live_run.h"

/* Each of these drives a started run to its end. */
struct error *every_show(struct live_run *run, FILE *out, const struct view_options *view);
struct error *top_show(struct live_run *run, const struct view_options *view);

/* -r: runs the command again and again. Gives the exit status. */
int repeat_show(const struct options *options, FILE *out, const struct view_options *view);

struct error *events_list_show(FILE *out, const struct options *options);
