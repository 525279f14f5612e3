/* The cells, names and percentages that several sections of the report share. */
#include "report.h"

#include "hstack/analysis/label.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <inttypes.h>

enum { LONGEST_WHOLE_NAME = 40 };

struct percent_text percent_format(double share)
{
    struct percent_text result = {"<0.1%"};
    if (share == 0 || share >= 0.05)
        snprintf(result.text, sizeof result.text, "%.*f%%", share > 0 && share < 0.95 ? 1 : 0, share);
    return result;
}

/* Steps over "operator<<" and its like, whose brackets do not pair. */
static size_t token_length(const char *text)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                            "<=",  ">=",  "->",  "<",   ">"};
    size_t word = strlen("operator");
    for (size_t i = 0; i < ARRAY_SIZE(operators) && strncmp(text, "operator", word) == 0; i++)
        if (text_starts_with(text + word, operators[i]))
            return word + strlen(operators[i]);
    return 1;
}

const char *brief_name(const char *name)
{
    /* In Rust's <T_as_Trait>::f, the brackets hold most of the name. */
    if (strlen(name) <= LONGEST_WHOLE_NAME || *name == '<')
        return name;
    AUTO_FREE char *brief = NULL;
    size_t size;
    FILE *out = text_stream(&brief, &size);
    int nesting = 0;
    for (const char *at = name; *at && nesting >= 0; at += token_length(at)) {
        if (nesting == 0)
            fprintf(out, *at == '<' ? "<…>" : "%.*s", (int)token_length(at), at);
        nesting += (*at == '<') - (*at == '>');
    }
    fclose(out);
    return nesting == 0 ? text_intern(brief) : name;
}

char *describe_function(const struct call *call)
{
    const struct module *module = call->site->module;
    const char *name = brief_name(call_label(call, false));
    /* The label of code without a name holds its module already. */
    if (!call->location->function || (!module->is_system && call->location->line))
        return xstrdup(name);
    return text_format("%s (%s)", name, module->kind == MODULE_KERNEL ? "kernel" : module_name(module));
}

char *describe_line(const struct call *call)
{
    const char *line = call_line_label(call);
    return line ? text_format("%s (%s)", brief_name(call_label(call, false)), line) : describe_function(call);
}

static char *describe_states(const struct profile *profile, enum state_filter states)
{
    if (profile->run.sampled_event)
        return text_format(" of %s", profile->run.sampled_event);
    if (states != ALL_STATES)
        return xstrdup(states == ON_CPU ? " on CPU" : " off CPU");
    uint64_t off = profile_amount(profile, OFF_CPU).count;
    return off ? text_format("; --on-cpu leaves out the %" PRIu64 " off CPU", off) : xstrdup("");
}

char *describe_basis(const struct profile *profile, struct amount total, enum state_filter states)
{
    AUTO_FREE char *which = describe_states(profile, states);
    return text_format("%" PRIu64 " %s%s%s", total.count, count_noun(&profile->run), plural(total.count),
                       which);
}

void report_heading(const struct report *report, const char *title, struct amount total,
                    enum state_filter states)
{
    AUTO_FREE char *basis = describe_basis(report->profile, total, states);
    fputc('\n', report->output.out);
    text_output_line(&report->output, 0, STYLE_BOLD, "%s (%s)", title, basis);
}

bool has_several_programs(const struct profile *profile)
{
    VECTOR_FOR_EACH (process, &profile->processes)
        if ((*process)->name != profile->processes.items[0]->name)
            return true;
    return false;
}

void report_place_cells(struct grid *grid, const struct call *call)
{
    grid_cell(grid, STYLE_BOLD, "%s", brief_name(call_label(call, false)));
    const char *line = call_line_label(call);
    if (line)
        grid_cell(grid, STYLE_CYAN, "%s", line);
    else if (call->site && call->location->function)
        grid_cell(grid, STYLE_FAINT, "%s", module_name(call->site->module));
    else
        grid_skip(grid, 1);
}

void report_own_place_cells(struct grid *grid, const struct call *call, const char *program)
{
    if (call->site && !call_line_label(call) && strcmp(module_name(call->site->module), program) == 0) {
        grid_cell(grid, STYLE_BOLD, "%s", brief_name(call_label(call, false)));
        grid_skip(grid, 1);
    } else {
        report_place_cells(grid, call);
    }
}

void report_source_cell(const struct report *report, struct grid *grid, const struct call *call)
{
    if (!call->site || !call->location->line || report->options->source.disabled) {
        grid_skip(grid, 1);
        return;
    }
    const struct source_file *file = source_cache_file(report->sources, call->site->module, call->location);
    const char *text = source_file_line(file, call->location->line);
    if (file->status == SOURCE_MISSING)
        grid_cell(grid, STYLE_FAINT, "(source missing)");
    else if (file->status == SOURCE_NEWER)
        grid_cell(grid, STYLE_YELLOW, "(source newer) %s", text ? text + strspn(text, " ") : "");
    else if (!text)
        grid_cell(grid, STYLE_YELLOW, "(source has no such line)");
    else
        grid_cell(grid, STYLE_PLAIN, "%s", text + strspn(text, " "));
}

const char *source_remark(const struct report *report, const struct source_file *file)
{
    if (file->status == SOURCE_FOUND || report->options->source.disabled)
        return "";
    return file->status == SOURCE_NEWER ? " (source newer than the binary)"
                                        : " (source missing; see --source-dir)";
}

void report_share_cell(struct grid *grid, struct amount part, struct amount whole)
{
    double share = amount_share(part, whole);
    if (!part.count)
        grid_skip(grid, 1);
    else if (share < 0.05)
        grid_cell(grid, STYLE_PLAIN, "<0.1%%");
    else
        grid_cell(grid, share_style(share), "%.1f%%", share);
}

bool report_change_cells(struct grid *grid, struct amount before, struct amount all_before, struct amount now,
                         struct amount all_now)
{
    struct change change = amount_change(before, all_before, now, all_now);
    enum text_style style = !change.is_real ? STYLE_FAINT : change.points > 0 ? STYLE_RED : STYLE_GREEN;
    grid_cell(grid, STYLE_PLAIN, "%.1f%%", amount_share(before, all_before));
    grid_cell(grid, STYLE_PLAIN, "%.1f%%", amount_share(now, all_now));
    grid_cell(grid, style, "%+.1f", change.points);
    grid_cell(grid, style, "%s", change.is_real ? "*" : "");
    return change.is_real;
}

void report_change_legend(const struct report *report, bool any_marked)
{
    text_output_line(&report->output, 2, STYLE_FAINT,
                     any_marked ? "A star marks a change that is larger than the sampling error."
                                : "No change is larger than the sampling error.");
}
