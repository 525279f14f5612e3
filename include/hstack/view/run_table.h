/* The totals of several runs of a command: each figure's mean and spread. */
#pragma once

#include "hstack/view/view.h"

struct run_table;

/* `command` ends with NULL, and must outlive the table. */
struct run_table *run_table_new(char *const *command);
void run_table_free(struct run_table *table);

/* Every run must have the same events. The profile may be freed afterwards. */
void run_table_add(struct run_table *table, const struct profile *profile, bool failed);

void run_table_write_text(FILE *out, const struct run_table *table, const struct view_options *options);
void run_table_write_json(FILE *out, const struct run_table *table, const struct view_options *options);
