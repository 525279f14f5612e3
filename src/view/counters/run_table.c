/* Collects the totals of each run of -r, and writes their means as text or JSON. */
#include "hstack/view/run_table.h"

#include "hstack/analysis/figures.h"
#include "hstack/analysis/spread.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/view/json_value.h"
#include "hstack/view/thread_table.h"
#include "thread_rows.h"

#include <inttypes.h>
#include <math.h>

enum figure_unit { UNIT_COUNT, UNIT_TIME, UNIT_RATIO };

struct run_figure {
    const char *key, *label;
    enum figure_unit unit;
    const struct event *event; /* NULL for a figure from procfs */
    struct spread spread;
    bool scaled, partial;
};

struct run_table {
    char *const *command;
    uint64_t runs, failed_runs;
    VECTOR(struct run_figure) lines;
    size_t next_line;
    struct profile events; /* only its list of events is used */
};

struct run_table *run_table_new(char *const *command)
{
    return NEW(struct run_table, .command = command);
}

void run_table_free(struct run_table *table)
{
    VECTOR_FREE(&table->lines);
    VECTOR_FREE(&table->events.events);
    free(table);
}

static struct run_figure *add(struct run_table *table, const char *key, const char *label,
                              enum figure_unit unit, double value)
{
    if (table->next_line == table->lines.count)
        VECTOR_PUSH(&table->lines, (struct run_figure){key, label, unit});
    struct run_figure *line = &table->lines.items[table->next_line++];
    spread_add(&line->spread, value);
    return line;
}

static double if_known(bool known, uint64_t value)
{
    return known ? (double)value : NAN;
}

void run_table_add(struct run_table *table, const struct profile *profile, bool failed)
{
    table->runs++;
    table->failed_runs += failed;
    const struct usage *usage = &profile->total;
    struct figures figures = total_figures(profile);
    bool known = usage->known, divided = !isnan(figures.user_percent);
    if (table->lines.count == 0)
        VECTOR_FOR_EACH (event, &profile->events)
            VECTOR_PUSH(&table->events.events, *event);

    table->next_line = 0;
    add(table, "wall_ns", "elapsed", UNIT_TIME, if_known(known, usage->wall_ns));
    add(table, "cpu_ns", "CPU", UNIT_TIME, if_known(known, usage->cpu_ns));
    add(table, "user_ns", "user", UNIT_TIME, if_known(divided, usage->user_ns));
    add(table, "system_ns", "system", UNIT_TIME, if_known(divided, usage->system_ns));
    add(table, "cpu_percent", "CPU%", UNIT_RATIO, figures.cpu_percent);
    add(table, "minor_faults", "minor faults", UNIT_COUNT, if_known(known, usage->minor_faults));
    add(table, "major_faults", "major faults", UNIT_COUNT, if_known(known, usage->major_faults));
    add(table, "switches", "switches", UNIT_COUNT, if_known(known, usage->switches));
    for (size_t i = 0; i < table->events.events.count; i++) {
        const struct event *event = &profile->events.items[i];
        struct run_figure *line =
            add(table, event->name, event_label(event), event->is_time ? UNIT_TIME : UNIT_COUNT,
                if_known(event->total.known, event->total.value));
        line->event = &table->events.events.items[i];
        line->scaled |= event->total.known && event->total.coverage < FULL_COVERAGE;
        line->partial |= event->total.known && event->total.partial;
        /* Only totals are shown, so a gap in some thread matters only if it left the total short. */
        if (event->total.known && !event->total.partial && !line->partial)
            table->events.events.items[i].gap = NULL;
    }
    add(table, "ipc", "IPC", UNIT_RATIO, figures.ipc);
    add(table, "cache_miss_percent", "CACHE-MISS%", UNIT_RATIO, figures.cache_miss_percent);
    add(table, "branch_miss_percent", "BRANCH-MISS%", UNIT_RATIO, figures.branch_miss_percent);
}

static void add_number(struct grid *grid, double value, int decimals)
{
    grid_cell(grid, STYLE_PLAIN, isnan(value) ? "n/a" : "%.*f", decimals, value);
}

static void add_row(struct grid *grid, const struct run_figure *line)
{
    const struct spread *spread = &line->spread;
    double scale = !spread->count ? NAN : line->unit == UNIT_TIME ? 1.0 / MILLISECOND : 1;
    int decimals = line->unit == UNIT_COUNT ? 0 : 2;
    grid_cell(grid, STYLE_PLAIN, "%s%s", line->label, line->unit == UNIT_TIME ? " (ms)" : "");
    add_number(grid, spread->mean * scale, MAX(decimals, 1));
    if (spread->count > 1 && spread->mean > 0)
        grid_cell(grid, STYLE_PLAIN, "±%.2f%%", 100 * spread_error(spread) / spread->mean);
    else
        grid_skip(grid, 1);
    add_number(grid, spread_deviation(spread) * scale, MAX(decimals, 1));
    add_number(grid, spread->least * scale, decimals);
    add_number(grid, spread->most * scale, decimals);
    grid_cell(grid, STYLE_FAINT, "%s", line->partial ? "at least" : line->scaled ? "an estimate" : "");
}

static void write_title(FILE *out, const struct run_table *table)
{
    for (char *const *word = table->command; *word; word++) {
        text_write(out, *word);
        fputs(word[1] ? " " : ": ", out);
    }
    fprintf(out, "%" PRIu64 " run%s", table->runs, plural(table->runs));
    if (table->failed_runs)
        fprintf(out, ", of which %" PRIu64 " failed", table->failed_runs);
    fputs("\n\n", out);
}

void run_table_write_text(FILE *out, const struct run_table *table, const struct view_options *options)
{
    static const char *const headings[] = {"", "MEAN", "ERROR", "STDDEV", "MIN", "MAX", ""};
    write_title(out, table);
    struct grid grid = {"lrrrrrt", .has_titles = true};
    for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
        grid_cell(&grid, STYLE_BOLD, "%s", headings[i]);
    VECTOR_FOR_EACH (line, &table->lines)
        if (line->spread.count || (line->event && line->event->named))
            add_row(&grid, line);
    struct text_output output = {out, options->width, options->color};
    grid_write(&grid, &output);
    event_reasons_write(&output, &table->events);
}

static struct json_object *line_json(const struct run_figure *line)
{
    const struct spread *spread = &line->spread;
    if (spread->count == 0)
        return NULL;
    struct json_object *object = json_object_new_object();
    put_figure(object, "mean", spread->mean);
    put_figure(object, "error", spread_error(spread));
    put_figure(object, "stddev", spread_deviation(spread));
    put_figure(object, "min", spread->least);
    put_figure(object, "max", spread->most);
    if (line->event) {
        put_flag(object, "scaled", line->scaled);
        put_flag(object, "partial", line->partial);
    }
    return object;
}

void run_table_write_json(FILE *out, const struct run_table *table, const struct view_options *options)
{
    (void)options;
    struct json_object *object = json_line_new();
    put_number(object, "runs", table->runs);
    put_number(object, "failed_runs", table->failed_runs);
    struct json_object *figures = put_object(object, "figures"), *counts = put_object(object, "counts");
    VECTOR_FOR_EACH (line, &table->lines)
        put_named(line->event ? counts : figures, line->key, line_json(line));
    put(object, "events", thread_table_events_json(&table->events));
    json_line_write(out, object);
}
