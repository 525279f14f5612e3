/* Writes the table of threads as text. */
#include "hstack/view/thread_table.h"

#include "../grid.h"
#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "thread_rows.h"

#include <inttypes.h>
#include <math.h>

enum {
    SHORT_FORM_ROWS = 10,
    ROOM_FOR_VERDICTS = 120, /* on a narrower terminal, they go below their rows */
    ROOM_FOR_NAMES = 28,
    USUAL_FIGURE_WIDTH = 8,
};

#define LEADING_COLUMNS "rrllr"
#define TRAILING_COLUMNS "lt"

static const struct figure_column {
    const char *heading;
    size_t offset;
    int decimals;
    bool in_short_form;
    bool is_ratio; /* of two events: it follows them, and only if they were counted */
} figure_columns[] = {
    {"CPU%", offsetof(struct figures, cpu_percent), 1, true},
    {"USR", offsetof(struct figures, user_percent), 0, true},
    {"SYS", offsetof(struct figures, system_percent), 0, true},
    {"WAIT%", offsetof(struct figures, queued_percent), 1, false},
    {"FAULTS/s", offsetof(struct figures, faults_per_second), 0, true},
    {"SWITCHES/s", offsetof(struct figures, switches_per_second), 0, true},
    {"IPC", offsetof(struct figures, ipc), 2, true, true},
    {"CACHE-MISS%", offsetof(struct figures, cache_miss_percent), 1, false, true},
    {"BRANCH-MISS%", offsetof(struct figures, branch_miss_percent), 1, false, true},
};

struct table_layout {
    const struct profile *profile;
    bool full, has_usage, verdicts_below;
    bool omits_tids; /* as each is its process's id */
    struct thread_row total;
    struct grid grid;
    enum text_style style; /* of the row being added */
    bool shows_scaled, shows_partial;
};

static double figure_in(const struct thread_row *row, const struct figure_column *column)
{
    return *(const double *)((const char *)&row->figures + column->offset);
}

/* Two of the default events are counted only as denominators of the miss rates. */
static bool shows_event(const struct table_layout *layout, const struct event *event)
{
    bool is_base = strcmp(event->name, "cache-references") == 0 || strcmp(event->name, "branches") == 0;
    return event->named || (layout->full && !event->unavailable && !is_base);
}

/* Here and in the next two, a NULL row is the heading. */
static void add_figures(struct table_layout *layout, const struct thread_row *row, bool ratios)
{
    for (size_t i = 0; layout->has_usage && i < ARRAY_SIZE(figure_columns); i++) {
        const struct figure_column *column = &figure_columns[i];
        if (column->is_ratio != ratios || !(layout->full || column->in_short_form) ||
            ((ratios || layout->profile->total.from_samples) && isnan(figure_in(&layout->total, column))))
            continue;
        if (!row)
            grid_cell(&layout->grid, layout->style, "%s", column->heading);
        else if (isnan(figure_in(row, column)))
            grid_cell(&layout->grid, layout->style, row->thread && !row->thread->usage.known ? "n/a" : "-");
        else
            grid_cell(&layout->grid, layout->style, "%.*f", column->decimals, figure_in(row, column));
    }
}

static void add_count(struct table_layout *layout, const struct thread_row *row, size_t index)
{
    const struct event *event = &layout->profile->events.items[index];
    if (!row) {
        grid_cell(&layout->grid, layout->style, "%s%s", event_label(event), event->is_time ? "(ms)" : "");
        return;
    }
    struct event_count count = thread_row_count(row, layout->profile, index);
    bool scaled = count.known && count.coverage < FULL_COVERAGE, partial = count.known && count.partial;
    const char *before = scaled ? "~" : "", *after = partial ? "+" : "";
    layout->shows_scaled |= scaled;
    layout->shows_partial |= partial;
    if (!count.known)
        grid_cell(&layout->grid, layout->style, "n/a");
    else if (event->is_time)
        grid_cell(&layout->grid, layout->style, "%s%.2f%s", before, (double)count.value / MILLISECOND, after);
    else
        grid_cell(&layout->grid, layout->style, "%s%" PRIu64 "%s", before, count.value, after);
}

static void add_measures(struct table_layout *layout, const struct thread_row *row)
{
    add_figures(layout, row, false);
    for (size_t i = 0; i < layout->profile->events.count; i++)
        if (shows_event(layout, &layout->profile->events.items[i]))
            add_count(layout, row, i);
    add_figures(layout, row, true);
}

static void add_words(struct table_layout *layout, const char *first, const char *second)
{
    grid_cell(&layout->grid, layout->style, "%s", first ? first : "");
    grid_cell(&layout->grid, layout->style, "%s", second ? second : "");
}

static void add_id(struct table_layout *layout, bool shown, uint64_t id)
{
    if (shown)
        grid_cell(&layout->grid, layout->style, "%" PRIu64, id);
    else
        grid_skip(&layout->grid, 1);
}

/* Returns the grid's columns, in a new string. The grid leaves out those that no row fills. */
static char *add_heading(struct table_layout *layout)
{
    layout->style = STYLE_BOLD;
    grid_cell(&layout->grid, layout->style, "PID");
    grid_cell(&layout->grid, layout->style, "TID");
    add_words(layout, "THREAD", "S");
    grid_cell(&layout->grid, layout->style, "SNAPSHOTS");
    add_measures(layout, NULL);
    add_words(layout, "HOTTEST LINE", "VERDICT");

    size_t count = layout->grid.cells.count;
    char *columns = memset(xcalloc(count + 1, 1), 'r', count);
    memcpy(columns, LEADING_COLUMNS, sizeof LEADING_COLUMNS - 1);
    memcpy(columns + count + 1 - sizeof TRAILING_COLUMNS, TRAILING_COLUMNS, sizeof TRAILING_COLUMNS);
    return columns;
}

static bool is_busy(const struct thread_row *row)
{
    return row->thread->usage.known ? figures_are_busy(&row->figures) : row->on_cpu.count > 0;
}

/* The short form only counts these. A build has thousands, and many end before their usage is read. */
static bool ended_with_little_usage(const struct thread_row *row)
{
    return row->thread->ended && !(row->thread->usage.known && is_busy(row));
}

static void add_row(struct table_layout *layout, const struct thread_row *row)
{
    const struct thread *thread = row->thread;
    char state[2] = {0};
    layout->style = !thread ? STYLE_BOLD : is_busy(row) ? STYLE_PLAIN : STYLE_FAINT;
    if (thread && layout->full)
        state[0] = thread->ended ? 'X' : thread->state_letter;
    add_id(layout, thread && layout->profile->processes.count > 1, thread ? thread->process->pid : 0);
    add_id(layout, thread && !layout->omits_tids, thread ? thread->tid : 0);
    add_words(layout, thread ? thread_label(layout->profile, thread) : "total", state);
    add_id(layout, !layout->has_usage, row->snapshots);
    add_measures(layout, row);
    const char *line = hottest_line_label(&row->hottest);
    add_words(layout, !line && row->verdict ? "-" : line, layout->verdicts_below ? NULL : row->verdict);
    if (layout->verdicts_below && row->verdict)
        grid_note(&layout->grid, STYLE_YELLOW, "%s", row->verdict);
}

static const char *reason_of(const struct event *event)
{
    return event->unavailable ? event->unavailable : event->gap;
}

/* Events that share a reason share a line, which the first of them writes. */
static void write_reason(const struct text_output *output, const struct profile *profile,
                         const struct event *event)
{
    AUTO_FREE char *names = xstrdup("");
    VECTOR_FOR_EACH (other, &profile->events) {
        if (reason_of(other) != reason_of(event) || !other->unavailable != !event->unavailable)
            continue;
        if (other < event)
            return;
        names = reconcat(names, names, *names ? ", " : "", other->name, NULL);
    }
    bool is_every_usual_one =
        !event->named && strcmp(event->name, "cycles") == 0 && strstr(names, "instructions");
    text_output_line(output, 2, STYLE_FAINT, "%s n/a%s: %s", is_every_usual_one ? "Hardware counters" : names,
                     event->unavailable ? "" : " for some threads", reason_of(event));
}

void event_reasons_write(const struct text_output *output, const struct profile *profile)
{
    bool user_only = false;
    VECTOR_FOR_EACH (event, &profile->events) {
        user_only |= event->user_only;
        if (reason_of(event))
            write_reason(output, profile, event);
    }
    if (user_only)
        text_output_line(output, 2, STYLE_FAINT,
                         "Counters leave out the kernel (:u). Run with sudo to count it too.");
}

/* The threads that the short form gives no row. */
struct rest {
    size_t active, idle, ended;
    double cpu_percent; /* of the active ones */
    bool has_busy, has_unknown_usage;
};

static void rest_add(struct rest *rest, const struct thread_row *row)
{
    const struct usage *usage = &row->thread->usage;
    if (ended_with_little_usage(row)) {
        rest->ended++;
    } else if (is_busy(row) || (usage->known && usage->cpu_ns)) {
        rest->active++;
        rest->has_busy |= is_busy(row);
        rest->has_unknown_usage |= !usage->known;
        rest->cpu_percent += usage->known ? row->figures.cpu_percent : 0;
    } else {
        rest->idle++;
    }
}

static void write_rest(const struct text_output *output, struct rest rest, bool follows_rows)
{
    if (rest.has_busy || rest.cpu_percent >= 1) {
        text_output_line(output, 2, STYLE_PLAIN, "%zu %s %s %s%.*f%%%s; --threads lists all", rest.active,
                         follows_rows ? "more" : "threads", rest.active == 1 ? "uses" : "use",
                         rest.has_unknown_usage ? "at least " : "", rest.cpu_percent < 10, rest.cpu_percent,
                         rest.active == 1 ? "" : " together");
        follows_rows = true;
    } else {
        rest.idle += rest.active;
    }
    const char *more = follows_rows ? "more " : "";
    if (rest.idle)
        text_output_line(output, 2, STYLE_FAINT, "%zu %sthread%s idle", rest.idle, more,
                         rest.idle == 1 ? " is" : "s are");
    if (rest.ended)
        text_output_line(output, 2, STYLE_FAINT, "%zu %sthread%s ended", rest.ended, more,
                         plural(rest.ended));
}

static bool has_named_events(const struct profile *profile)
{
    return profile->events.count && profile->events.items[0].named;
}

static double unseen_cpu_percent(const struct table_layout *layout, const struct thread_rows *rows)
{
    double unseen = layout->total.figures.cpu_percent;
    VECTOR_FOR_EACH (row, rows)
        unseen -= row->thread->usage.known ? row->figures.cpu_percent : 0;
    /* Threads are read one after another, which can cause a smaller difference by itself. */
    bool is_clear = unseen >= 2 + layout->total.figures.cpu_percent / 20 &&
                    unseen / 100 * (double)layout->profile->total.wall_ns >= 10 * MILLISECOND;
    return is_clear ? unseen : 0;
}

/* A lone thread may have had children that no tick saw. */
static bool total_exceeds_thread(const struct profile *profile, const struct thread *thread)
{
    for (size_t i = 0; thread->counts && i < profile->events.count; i++)
        if (profile->events.items[i].total.value > thread->counts[i].value + thread->counts[i].value / 100)
            return true;
    return false;
}

static void write_notes(const struct text_output *output, const struct table_layout *layout, double unseen)
{
    if (unseen > 0)
        text_output_line(output, 2, STYLE_FAINT,
                         "The total has %.1f%% CPU from threads that ended before they were read.", unseen);
    if (layout->shows_scaled)
        text_output_line(output, 2, STYLE_FAINT,
                         "~ is an estimate: events took turns on the CPU's counters.");
    if (layout->shows_partial)
        text_output_line(output, 2, STYLE_FAINT,
                         "+ means at least: some work was done where no counter saw it.");
    uint64_t stops = layout->profile->run.ptrace_reads;
    if (layout->has_usage && !layout->profile->total.from_samples &&
        stops > layout->profile->total.switches / 50)
        text_output_line(output, 2, STYLE_FAINT,
                         "Switches include one or two for each of hstack's %" PRIu64 " stops.", stops);
    if (layout->profile->total.from_samples)
        text_output_line(output, 2, STYLE_FAINT, "In a part of a run, CPU use comes from the snapshots.");
    if (!layout->has_usage)
        text_output_line(output, 2, STYLE_FAINT,
                         "CPU and counters n/a: they are measured only while a process is sampled.");
    if (layout->full || has_named_events(layout->profile))
        event_reasons_write(output, layout->profile);
}

void thread_table_write(FILE *out, const struct profile *profile, const struct view_options *options)
{
    struct table_layout layout = {
        .profile = profile, .full = options->threads, .total = total_row(profile), .grid.has_titles = true};
    layout.has_usage = profile_has_usage(profile);
    layout.omits_tids = !layout.full && options->width && profile->processes.count > 1;
    VECTOR_FOR_EACH (thread, &profile->threads)
        layout.omits_tids &= (*thread)->tid == (*thread)->process->pid || thread_is_ended_tasks(*thread);
    CLEANUP(thread_rows_free) struct thread_rows rows = thread_rows_make(profile);
    AUTO_FREE char *columns = add_heading(&layout);
    layout.grid.columns = columns;
    layout.verdicts_below = options->width && options->width < ROOM_FOR_VERDICTS;

    size_t shown = 0, count = rows.count;
    struct rest rest = {0};
    VECTOR_FOR_EACH (row, &rows) {
        if (layout.full || (is_busy(row) && !ended_with_little_usage(row) && shown < SHORT_FORM_ROWS)) {
            add_row(&layout, row);
            shown++;
        } else {
            rest_add(&rest, row);
        }
    }
    double unseen = profile->total.known ? unseen_cpu_percent(&layout, &rows) : 0;
    bool wants_total = layout.full || has_named_events(profile);
    bool total_adds_nothing = count == 1 && shown == 1 && !total_exceeds_thread(profile, rows.items->thread);
    if (unseen > 0 || (profile->total.known && wants_total && !total_adds_nothing))
        add_row(&layout, &layout.total);

    /* Where the figures alone fill the terminal, cutting the names would gain nothing. */
    size_t figures = strlen(columns) - strlen(LEADING_COLUMNS TRAILING_COLUMNS);
    bool can_fit = options->width >= ROOM_FOR_NAMES + figures * USUAL_FIGURE_WIDTH;
    grid_write(&layout.grid, &(struct text_output){out, can_fit ? options->width : 0, options->color});

    struct text_output output = {out, options->width, options->color};
    write_rest(&output, rest, shown > 0);
    write_notes(&output, &layout, unseen);
}
