/* The report: which sections it has, and their order. */
#include "report.h"

#include "hstack/analysis/figures.h"
#include "hstack/base/cleanup.h"
#include "hstack/view/event_list.h"
#include "hstack/view/run_table.h"
#include "hstack/view/thread_table.h"
#include "tasks.h"

static void write_sections(const struct report *report, const struct annotations *annotations)
{
    const struct view_options *options = report->options;
    bool overview = request_has_overview(options);
    bool is_capture = report->profile->run.trigger;
    report_trigger(report);
    report_headlines(report);
    bool is_stopped = report_stopped(report);
    report_deadlocks(report);
    if (options->stalls || (overview && is_capture))
        report_stalls(report);
    CLEANUP(gaps_free) struct gaps gaps = gaps_find(report->profile, options->states);
    report_generated_code(report, &gaps);
    if (options->threads || (overview && !is_stopped && profile_has_usage(report->profile))) {
        fputc('\n', report->output.out);
        thread_table_write(report->output.out, report->profile, options);
    }
    if (overview && !is_stopped && options->states != OFF_CPU)
        report_hot_lines(report);
    if (overview && !is_capture)
        report_stalls(report);
    if (overview && options->states != ON_CPU)
        report_waits(report);
    if (overview)
        report_tasks(report);
    if (request_has_breakdown(options))
        report_breakdown(report);
    if (options->tree)
        report_tree(report, false);
    if (options->callers)
        report_tree(report, true);
    VECTOR_FOR_EACH (annotation, &annotations->list)
        report_annotation(report, annotation);
    report_task_stacks(report);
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
