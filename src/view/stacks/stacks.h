/* The ways to write the `stacks` text: one by one, grouped, for a terminal, and while the run goes on. */
#pragma once

#include "hstack/view/format.h"

struct tally_list {
    VECTOR(const struct tally *) list;
};

void stacks_write_one(FILE *out, const struct profile *profile, const struct tally *tally, uint64_t weight);

/* A terminal gets titles of processes, and the size of a group in its heading. */
void stacks_write_each(FILE *out, const struct profile *profile, struct tally_list *tallies,
                       bool for_terminal);
void stacks_write_groups(FILE *out, const struct profile *profile, const struct tally_list *tallies,
                         bool for_terminal);

/* Nothing without --tasks. */
void stacks_write_tasks(FILE *out, const struct profile *profile, const struct view_options *options,
                        bool is_grouped);

/* Both are for one snapshot. The first ends with the second: which threads run, and any deadlock. */
void stacks_write_for_terminal(FILE *out, const struct profile *profile, const struct view_options *options);
void stacks_write_findings(FILE *out, const struct profile *profile, const struct view_options *options);

struct error *stacks_stream_open(FILE *out, struct profile *profile, const struct view_options *options,
                                 struct view_stream **opened);
