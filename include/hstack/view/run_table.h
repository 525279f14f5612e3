/* The totals of several runs of a command: each figure's mean and spread. */
#pragma once

#include "hstack/view/view.h"

struct json_object;
struct run_table;

struct run_table *run_table_new(void);
void run_table_free(struct run_table *table);

/* Every run must have the same events. The profile may be freed afterwards. */
void run_table_add(struct run_table *table, const struct profile *profile);

void run_table_write(FILE *out, const struct run_table *table, const struct view_options *options);

/* Adds "figures", "counts" and "events" to the object. */
void run_table_json(const struct run_table *table, struct json_object *object);
