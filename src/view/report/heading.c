/* The first lines of the report: the target, the run, where and when it was, and memory. */
#include "report.h"

#include "hstack/analysis/figures.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <inttypes.h>
#include <math.h>

/* The time of ended children is counted in ticks of 10 ms. */
#define LEAST_CHILDREN_TIME (50 * MILLISECOND)
enum { IDLE_PERCENT = 5, BUSY_PERCENT = 10 };

static char *describe_target(const struct profile *profile)
{
    size_t count = profile->processes.count;
    const struct process *first = count ? profile->processes.items[0] : NULL;
    if (count == 1)
        return text_format("%s (pid %d)", first->name, first->pid);
    bool share_name = count;
    VECTOR_FOR_EACH (process, &profile->processes)
        share_name &= (*process)->name == first->name;
    return share_name ? text_format("%s (%zu processes)", first->name, count)
                      : text_format("%zu processes", count);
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

static void write_size(FILE *out, double bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    size_t unit = 0;
    double amount = bytes / 1024;
    for (; amount >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
        amount /= 1024;
    fprintf(out, "%.*f %s", unit && amount < 9.95 ? 1 : 0, amount, units[unit]);
}

static void write_memory(FILE *out, const struct profile *profile, const char *separator)
{
    double now = 0, first = 0;
    size_t count = 0;
    VECTOR_FOR_EACH (process, &profile->processes) {
        now += (double)(*process)->rss;
        first += (double)(*process)->first_rss;
        count += (*process)->rss > 0;
    }
    if (!count)
        return;
    fprintf(out, "%s%sRSS ", separator, count > 1 ? "summed " : "");
    write_size(out, now);
    if (first > 0) {
        fputs(now < first ? " (-" : " (+", out);
        write_size(out, fabs(now - first));
        fputc(')', out);
    }
}

char *describe_memory(const struct profile *profile)
{
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    write_memory(out, profile, "");
    fclose(out);
    return text;
}

char *report_circumstances(const struct profile *profile)
{
    const struct run_facts *run = &profile->run;
    char *text, date[64];
    size_t length;
    struct tm parts;
    FILE *out = text_stream(&text, &length);
    if (run->host)
        fprintf(out, "on %s", run->host);
    if (run->started_at && localtime_r(&(time_t){(time_t)(run->started_at / SECOND)}, &parts) &&
        strftime(date, sizeof date, "%F %T %Z", &parts))
        fprintf(out, "%s%s", run->host ? ", " : "", date);
    write_memory(out, profile, ftell(out) ? ", " : "");
    fclose(out);
    return text;
}

char *report_busy_children(const struct profile *profile)
{
    uint64_t children = profile->run.children_cpu_ns, own = profile->total.cpu_ns;
    double percent = 100 / (double)MAX(profile->total.wall_ns, 1);
    if (!profile->total.wall_ns || children < LEAST_CHILDREN_TIME || children / 2 < own ||
        (double)children * percent < BUSY_PERCENT)
        return NULL;
    bool is_one = profile->processes.count == 1;
    const char *idle = is_one ? "It is idle, but its" : "They are idle, but their";
    return text_format("%s children use %.0f%% CPU: add --children to see them.",
                       (double)own * percent < IDLE_PERCENT ? idle
                       : is_one                             ? "Its"
                                                            : "Their",
                       (double)children * percent);
}

static void write_run(const struct report *report, const struct profile *profile, const char *label,
                      enum text_style style)
{
    AUTO_FREE char *headline = report_headline(profile);
    AUTO_FREE char *circumstances = report_circumstances(profile);
    text_output_line(&report->output, 0, style, "%s%s", label, headline);
    if (*circumstances)
        text_output_line(&report->output, strlen(label), STYLE_PLAIN, "%s", circumstances);
}

void report_headlines(const struct report *report)
{
    const struct profile *baseline = report->options->baseline;
    if (baseline)
        write_run(report, baseline, "Before: ", STYLE_PLAIN);
    write_run(report, report->profile, baseline ? "Now:    " : "", STYLE_BOLD);
    AUTO_FREE char *children = report_busy_children(report->profile);
    if (children)
        text_output_line(&report->output, 0, STYLE_YELLOW, "%s", children);
}
