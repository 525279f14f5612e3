/* The report: its headline, and which sections follow. */
#include "report.h"

#include "hstack/analysis/figures.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/view/event_list.h"
#include "hstack/view/run_table.h"
#include "hstack/view/thread_table.h"

#include <inttypes.h>

static char *describe_target(const struct profile *profile)
{
    if (profile->processes.count != 1)
        return text_format("%zu processes", profile->processes.count);
    const struct process *process = profile->processes.items[0];
    return text_format("%s (pid %d)", process->name, process->pid);
}

static char *describe_run(const struct profile *profile)
{
    const struct run_facts *run = &profile->run;
    if (run->single)
        return xstrdup("1 snapshot");
    struct amount all = profile_amount(profile, ALL_STATES);
    struct duration_text duration = duration_format(run->duration);
    if (run->sampled_event) {
        AUTO_FREE char *weight = event_weight_describe(run->sampled_event, all.weight);
        return text_format("%s in %s, from %" PRIu64 " sample%s", weight, duration.text, all.count,
                           plural(all.count));
    }
    uint64_t count = run->ticks && all.count ? run->ticks : all.count;
    return text_format("%" PRIu64 " snapshot%s in %s", count, plural(count), duration.text);
}

char *report_headline(const struct profile *profile)
{
    AUTO_FREE char *target = describe_target(profile);
    AUTO_FREE char *run = describe_run(profile);
    char cpu[48] = "";
    if (profile->total.known && profile->total.wall_ns)
        snprintf(cpu, sizeof cpu, ", %.0f%% CPU",
                 100 * (double)profile->total.cpu_ns / (double)profile->total.wall_ns);
    size_t threads = profile_thread_count(profile);
    return text_format("%s: %s%s, %zu thread%s", target, run, cpu, threads, plural(threads));
}

static void write_headlines(const struct report *report)
{
    const struct profile *baseline = report->options->baseline;
    AUTO_FREE char *now = report_headline(report->profile);
    AUTO_FREE char *before = baseline ? report_headline(baseline) : NULL;
    if (baseline)
        text_output_line(&report->output, 0, STYLE_PLAIN, "Before: %s", before);
    text_output_line(&report->output, 0, STYLE_BOLD, "%s%s", baseline ? "Now:    " : "", now);
}

static void write_sections(const struct report *report, const struct annotations *annotations)
{
    const struct view_options *options = report->options;
    bool overview = request_has_overview(options);
    write_headlines(report);
    bool is_stopped = report_stopped(report);
    report_deadlocks(report);
    CLEANUP(gaps_free) struct gaps gaps = gaps_find(report->profile, options->states);
    report_generated_code(report, &gaps);
    if (options->threads || (overview && !is_stopped && profile_has_usage(report->profile))) {
        fputc('\n', report->output.out);
        thread_table_write(report->output.out, report->profile, options);
    }
    if (overview && !is_stopped && options->states != OFF_CPU)
        report_hot_lines(report);
    if (overview && options->states != ON_CPU)
        report_waits(report);
    if (request_has_breakdown(options))
        report_breakdown(report);
    if (options->tree)
        report_tree(report, false);
    if (options->callers)
        report_tree(report, true);
    VECTOR_FOR_EACH (annotation, &annotations->list)
        report_annotation(report, annotation);
    report_footer(report, &gaps);
}

static struct error *write_report(FILE *out, const struct profile *profile,
                                  const struct view_options *options)
{
    CLEANUP(annotations_free) struct annotations annotations = {0};
    struct error *error = request_prepare(profile, options, &annotations);
    if (error)
        return error;

    struct report report = {
        {out, options->width, options->color}, profile, options, source_cache_new(&options->source)};
    write_sections(&report, &annotations);
    source_cache_free(report.sources);
    return NULL;
}

const struct format report_format = {
    .name = "report",
    .traits = FORMAT_SHOWS_SECTIONS | FORMAT_SHOWS_THREADS | FORMAT_SHOWS_DIFF | FORMAT_IS_PROSE,
    .write = write_report,
    .write_interval = interval_write_text,
    .write_runs = run_table_write_text,
    .write_events = event_list_write_text,
};
