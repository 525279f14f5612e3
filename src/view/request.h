/* Interprets the view options, in the same way for the report and for JSON. */
#pragma once

#include "hstack/analysis/annotation.h"
#include "hstack/analysis/call_tree.h"
#include "hstack/view/format.h"

/* Trees leave out branches below this share, in percent. */
#define LEAST_BRANCH 0.5

bool request_has_breakdown(const struct view_options *options);

/* Checks the baseline and makes the annotations, so that a view fails before it writes anything. */
struct error *request_prepare(const struct profile *profile, const struct view_options *options,
                              struct annotations *annotations);

/* How running threads were read; NULL where that is unknown. */
const char *run_method_name(const struct run_facts *run);

/* Of the ticks that were not missed. */
uint64_t run_mean_lateness(const struct run_facts *run);

struct breakdown request_breakdown(const struct profile *profile, const struct view_options *options,
                                   struct breakdown_keys *keys);
struct call_tree request_tree(const struct profile *profile, const struct view_options *options,
                              bool bottom_up);
