/* The report's sections for --sort and --diff. */
#include "report.h"

#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"

struct breakdown_layout {
    const struct report *report;
    struct breakdown breakdown;
    struct breakdown_keys keys;
    enum sort_key order[SORT_KEY_COUNT];
    size_t key_count;
    bool any_marked;
};

/* The keys as they were typed, then those that other options imply. */
static void order_keys(struct breakdown_layout *layout)
{
    const struct view_options *options = layout->report->options;
    bool pending[SORT_KEY_COUNT] = {[SORT_SYMBOL] = layout->keys.symbol, [SORT_LINE] = layout->keys.line};
    for (size_t i = 0; i < options->sort_count; i++)
        pending[options->sort[i]] = true;
    for (size_t i = 0; i < options->sort_count + SORT_KEY_COUNT; i++) {
        enum sort_key key = i < options->sort_count ? options->sort[i] : i - options->sort_count;
        if (pending[key])
            layout->order[layout->key_count++] = key;
        pending[key] = false;
    }
}

static void add_titles(const struct breakdown_layout *layout, struct grid *grid)
{
    static const char *const keys[] = {
        [SORT_COMM] = "COMM", [SORT_PID] = "PID",       [SORT_THREAD] = "THREAD",
        [SORT_DSO] = "DSO",   [SORT_SYMBOL] = "SYMBOL", [SORT_LINE] = "LINE"};
    static const char *const shares[] = {"SELF", "TOTAL", NULL};
    static const char *const changes[] = {"BEFORE", "NOW", "CHANGE", "", NULL};
    for (const char *const *title = layout->report->options->baseline ? changes : shares; *title; title++)
        grid_cell(grid, STYLE_FAINT, "%s", *title);
    for (size_t i = 0; i < layout->key_count; i++)
        grid_cell(grid, STYLE_FAINT, "%s", keys[layout->order[i]]);
    grid_skip(grid, 1);
}

static void add_key(const struct report *report, struct grid *grid, enum sort_key key,
                    const struct breakdown_row *row)
{
    const char *texts[SORT_KEY_COUNT] = {[SORT_COMM] = row->key.comm,
                                         [SORT_PID] = process_label(report->profile, row->thread->process),
                                         [SORT_THREAD] = row->thread->name,
                                         [SORT_DSO] = row->key.code.dso,
                                         [SORT_SYMBOL] = row->key.code.symbol,
                                         [SORT_LINE] = row->key.code.line};
    if (row->key.code.line == row->key.code.symbol)
        texts[SORT_LINE] = "";
    if (key == SORT_SYMBOL && report->output.width)
        texts[key] = brief_name(texts[key]);
    pid_t id = key == SORT_PID ? row->key.pid : key == SORT_THREAD ? row->key.tid : 0;
    if (id)
        grid_cell(grid, STYLE_PLAIN, "%d %s", id, texts[key]);
    else
        grid_cell(grid,
                  key == SORT_SYMBOL ? STYLE_BOLD
                  : key == SORT_LINE ? STYLE_CYAN
                                     : STYLE_PLAIN,
                  "%s", texts[key]);
}

static void add_keys(const struct breakdown_layout *layout, struct grid *grid,
                     const struct breakdown_row *row)
{
    for (size_t i = 0; i < layout->key_count; i++)
        add_key(layout->report, grid, layout->order[i], row);
    report_source_cell(layout->report, grid, layout->keys.line ? &row->call : &(struct call){0});
}

static char *columns_of(const struct breakdown_layout *layout, const char *figures)
{
    return text_format("%s%.*st", figures, (int)layout->key_count, "llllll");
}

static void write_shares(const struct breakdown_layout *layout)
{
    const struct report *report = layout->report;
    struct amount total = layout->breakdown.total;
    report_heading(report, "Shares", total, report->options->states);
    AUTO_FREE char *columns = columns_of(layout, "rr");
    struct grid grid = {columns};
    add_titles(layout, &grid);
    size_t hidden = 0;
    VECTOR_FOR_EACH (row, &layout->breakdown.rows) {
        bool is_small = amount_share(row->now.self, total) < 0.5 && amount_share(row->now.total, total) < 5;
        if (report->output.width && is_small && row - layout->breakdown.rows.items >= 20) {
            hidden++;
            continue;
        }
        if (row->now.self.count)
            report_share_cell(&grid, row->now.self, total);
        else
            grid_cell(&grid, STYLE_FAINT, "0.0%%");
        report_share_cell(&grid, row->now.total, total);
        add_keys(layout, &grid, row);
    }
    grid_write(&grid, &report->output);
    if (hidden)
        text_output_line(&report->output, 2, STYLE_FAINT, "%zu smaller row%s; a pipe or -o gets them all",
                         hidden, plural(hidden));
}

static void write_self_changes(struct breakdown_layout *layout)
{
    const struct breakdown *breakdown = &layout->breakdown;
    report_heading(layout->report, "Changes of self share", breakdown->total,
                   layout->report->options->states);
    AUTO_FREE char *columns = columns_of(layout, "rrrr");
    struct grid grid = {columns};
    add_titles(layout, &grid);
    VECTOR_FOR_EACH (row, &breakdown->rows) {
        bool is_large = amount_share(row->now.self, breakdown->total) >= 0.5 ||
                        amount_share(row->before.self, breakdown->total_before) >= 0.5;
        if (!is_large && !breakdown_self_change(breakdown, row).is_real)
            continue;
        layout->any_marked |= report_change_cells(&grid, row->before.self, breakdown->total_before,
                                                  row->now.self, breakdown->total);
        add_keys(layout, &grid, row);
    }
    grid_write(&grid, &layout->report->output);
}

/* A function that calls a helper more often has changed, though its own share has not. */
static void write_total_changes(struct breakdown_layout *layout)
{
    const struct breakdown *breakdown = &layout->breakdown;
    AUTO_FREE char *columns = columns_of(layout, "rrrr");
    struct grid grid = {columns};
    VECTOR_FOR_EACH (row, &breakdown->rows) {
        bool has_callees =
            row->now.total.count > row->now.self.count || row->before.total.count > row->before.self.count;
        if (!has_callees || !breakdown_total_change(breakdown, row).is_real)
            continue;
        if (!grid.cells.count) {
            fputc('\n', layout->report->output.out);
            text_output_line(&layout->report->output, 0, STYLE_BOLD, "Changes of total share, with callees");
            add_titles(layout, &grid);
        }
        layout->any_marked |= report_change_cells(&grid, row->before.total, breakdown->total_before,
                                                  row->now.total, breakdown->total);
        add_keys(layout, &grid, row);
    }
    grid_write(&grid, &layout->report->output);
}

void report_breakdown(const struct report *report)
{
    struct breakdown_layout layout = {report};
    layout.breakdown = request_breakdown(report->profile, report->options, &layout.keys);
    order_keys(&layout);
    if (report->options->baseline) {
        write_self_changes(&layout);
        write_total_changes(&layout);
        report_change_legend(report, layout.any_marked);
    } else {
        write_shares(&layout);
    }
    breakdown_free(&layout.breakdown);
}
