/* The report's section on hot lines. */
#include "report.h"

#include "hstack/analysis/process_label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    FEWEST_ROWS = 5,
    MOST_ROWS = 15,
    ROWS_WITH_CALLER = 3,
    STRAY_SAMPLES = 2,
    FEWEST_SAMPLES_FOR_CALLEE = 5
};

/* Below this share of its row, a callee or a caller is named with that share. */
#define NEARLY_ALL 90
/* Below these, a callee and its leaf are left out. Interrupts put a little of every line in the kernel. */
#define LEAST_CALLEE 10
#define LEAST_LEAF 25

static bool has_callee(const struct hot_line *line)
{
    bool is_stray = line->callee.amount.count <= STRAY_SAMPLES && line->callee.call.site &&
                    line->callee.call.site->module->kind == MODULE_KERNEL;
    return !is_stray && amount_share(line->callee.amount, line->amount) >= LEAST_CALLEE;
}

static void write_part(FILE *out, const char *word, const char *text, struct amount part, struct amount whole)
{
    double share = amount_share(part, whole);
    if (ftell(out))
        fputs(", ", out);
    if (share < NEARLY_ALL && supports_share(whole))
        fprintf(out, "%s of it ", percent_format(share).text);
    else if (share < NEARLY_ALL)
        fputs("partly ", out);
    fprintf(out, "%s %s", word, text);
}

/* "in malloc (libc.so.6), down in _int_malloc (libc.so.6), from parse_request (http.c:212)" */
static void add_context(struct grid *grid, const struct hot_line *line)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = text_stream(&text, &length);
    if (has_callee(line)) {
        AUTO_FREE char *callee = describe_function(&line->callee.call);
        AUTO_FREE char *leaf = describe_function(&line->leaf.call);
        write_part(out, "in", callee, line->callee.amount, line->amount);
        if (strcmp(callee, leaf) != 0 && amount_share(line->leaf.amount, line->amount) >= LEAST_LEAF)
            write_part(out, "down in", leaf, line->leaf.amount, line->amount);
    }
    if (line->named_caller.call.site && !line->caller.call.location->function) {
        AUTO_FREE char *caller = describe_function(&line->named_caller.call);
        write_part(out, "below", caller, line->named_caller.amount, line->amount);
    } else if (line->caller.call.site && !line->caller.call.site->module->is_system) {
        AUTO_FREE char *caller = describe_line(&line->caller.call);
        write_part(out, "from", caller, line->caller.amount, line->amount);
    }
    fclose(out);
    if (length)
        grid_note(grid, STYLE_FAINT, "%s", text);
}

void report_hot_line_cells(const struct report *report, struct grid *grid, const struct hot_line *line,
                           struct amount total)
{
    if (report->profile->run.single) {
        grid_cell(grid, STYLE_PLAIN, "%" PRIu64 " thread%s", line->amount.count, plural(line->amount.count));
        grid_skip(grid, 1);
    } else {
        double share = amount_share(line->amount, total), margin = amount_margin(line->amount, total);
        if (margin < 0.95)
            report_share_cell(grid, line->amount, total);
        else
            grid_cell(grid, share_style(share), "%s", percent_format(share).text);
        grid_cell(grid, STYLE_FAINT, "±%.*f", margin < 0.95 ? 1 : 0, fmax(margin, 0.1));
    }
    const struct process *sole = line->sole_process;
    if (sole && process_label(report->profile, sole) != sole->name)
        grid_cell(grid, STYLE_PLAIN, "%d %s", sole->pid, process_brief_label(report->profile, sole));
    else if (has_several_programs(report->profile))
        grid_cell(grid, STYLE_PLAIN, "%s", line->process ? line->process->name : "(several)");
    else
        grid_skip(grid, 1);
    report_own_place_cells(grid, &line->call, line->process ? line->process->name : "");
}

static void add_unsampled_causes(const struct report *report, struct grid *grid)
{
    CLEANUP(unsampled_free) struct unsampled unsampled = unsampled_find(report->profile);
    VECTOR_FOR_EACH (cause, &unsampled.causes) {
        double share = amount_share(cause->amount, unsampled.amount);
        if (unsampled.causes.count == 1)
            grid_note(grid, STYLE_YELLOW, "%s", cause->key);
        else
            grid_note(grid, STYLE_YELLOW, "%s of it: %s", percent_format(share).text, cause->key);
    }
}

static void write_absence(const struct report *report)
{
    const struct profile *profile = report->profile;
    fputc('\n', report->output.out);
    if (profile->run.sampled_event)
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "No sample of %s was taken. A longer run or a smaller -c may catch some.",
                         profile->run.sampled_event);
    else if (!profile_amount(profile, ALL_STATES).count)
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "No snapshot was taken. A longer run or a higher -F may catch some.");
    else
        text_output_line(&report->output, 0, STYLE_PLAIN, "No thread was on a CPU%s.",
                         profile->run.single ? "" : " in any snapshot");
}

/* A line that had one or two samples is no hotter than those that had none. */
static bool is_minor(const struct hot_line *line, const struct hot_lines *lines, const struct run_facts *run)
{
    return amount_share(line->amount, lines->total) < 0.5 ||
           (!run->single && line->amount.count <= STRAY_SAMPLES);
}

static size_t count_shown(const struct hot_lines *lines, const struct run_facts *run)
{
    size_t shown = MIN(lines->rows.count, MOST_ROWS);
    while (shown > FEWEST_ROWS && is_minor(&lines->rows.items[shown - 1], lines, run))
        shown--;
    return shown;
}

/* Kernel symbols are read only if a row may show one. One or two kernel samples are likely interrupts. */
static struct hot_lines rank_lines(const struct profile *profile)
{
    struct hot_lines lines = hot_lines_rank(profile, ON_CPU, false);
    for (size_t i = 0, shown = count_shown(&lines, &profile->run); i < shown; i++) {
        const struct hot_line *line = &lines.rows.items[i];
        if (line->in_kernel.count > STRAY_SAMPLES &&
            amount_share(line->in_kernel, line->amount) >= LEAST_CALLEE) {
            hot_lines_free(&lines);
            return hot_lines_rank(profile, ON_CPU, true);
        }
    }
    return lines;
}

/* Where no line stands out, the function above most of them says what the program is doing. */
static void write_heading(const struct report *report, const struct hot_lines *lines)
{
    const struct call *holder = &lines->holder.call;
    bool is_flat =
        amount_share(lines->rows.items->amount, lines->total) <= 50 && supports_share(lines->total);
    AUTO_FREE char *basis = describe_basis(report->profile, lines->total, ON_CPU);
    AUTO_FREE char *remark = NULL;
    if (is_flat && holder->site && strcmp(holder->location->function, "main") != 0)
        remark = text_format("; %s are under %s",
                             percent_format(amount_share(lines->holder.amount, lines->total)).text,
                             brief_name(holder->location->function));
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_BOLD, "%s (%s)%s",
                     report->profile->run.single ? "Running" : "Hot lines", basis, remark ? remark : "");
}

void report_hot_lines(const struct report *report)
{
    CLEANUP(hot_lines_free) struct hot_lines lines = rank_lines(report->profile);
    if (!lines.rows.count) {
        write_absence(report);
        return;
    }
    write_heading(report, &lines);

    struct grid grid = {HOT_LINE_COLUMNS};
    struct amount rest = {0};
    size_t shown = count_shown(&lines, &report->profile->run), more = 0;
    for (size_t i = 0; i < lines.rows.count; i++) {
        const struct hot_line *line = &lines.rows.items[i];
        if (i >= shown && !call_is_unsampled(&line->call)) {
            more++;
            amount_add(&rest, line->amount);
            continue;
        }
        report_hot_line_cells(report, &grid, line, lines.total);
        report_source_cell(report, &grid, &line->call);
        if (call_is_unsampled(&line->call))
            add_unsampled_causes(report, &grid);
        else if (i < ROWS_WITH_CALLER ||
                 (has_callee(line) &&
                  (report->profile->run.single || line->amount.count >= FEWEST_SAMPLES_FOR_CALLEE)) ||
                 !line->call.location->function)
            add_context(&grid, line);
    }
    grid_write(&grid, &report->output);
    if (more)
        text_output_line(&report->output, 2, STYLE_FAINT, "%s in %zu more line%s; --sort line lists them",
                         percent_format(amount_share(rest, lines.total)).text, more, plural(more));
}
