/* The report's last lines: the method, incomplete stacks, code without names, and notes. */
#include "report.h"

#include "hstack/analysis/gaps.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/library.h"
#include "hstack/base/text.h"

#include <inttypes.h>

enum { MOST_REASONS = 3, MOST_BARE_MODULES = 2, MOST_PROBLEMS = 10, LEAST_BARE_PERCENT = 10 };

/* Few readers can change a packaged program, so its names matter only if its own code is busy. */
enum { LEAST_PACKAGED_PERCENT = 33 };

static void write_fact(FILE *out, const char *format, ...) PRINTF_LIKE(2);
static void write_fact(FILE *out, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    fprintf(out, "%s%s", ftell(out) ? "; " : "", text);
}

static bool fell_behind(const struct run_facts *run)
{
    return run->ticks && !run->single &&
           (run->missed_ticks > run->ticks / 50 ||
            (run->interval && run_mean_lateness(run) > run->interval / 2));
}

static void write_facts(FILE *out, const struct run_facts *run)
{
    if (run_method_name(run))
        write_fact(out, "Method: %s", run_method_name(run));
    if (run->ticks && !run->single && !run->ptrace_reads)
        write_fact(out, "no thread was held");
    if (run->ptrace_reads == 1)
        write_fact(out, "1 stop held a thread for %s", duration_format(run->longest_hold).text);
    if (run->ptrace_reads > 1)
        write_fact(out, "%" PRIu64 " stops held a thread for %s on average, %s at most", run->ptrace_reads,
                   duration_format(run->total_hold / run->ptrace_reads).text,
                   duration_format(run->longest_hold).text);
    if (fell_behind(run))
        write_fact(out, "ticks were %s late on average, %s at most, and %" PRIu64 " missed%s",
                   duration_format(run_mean_lateness(run)).text, duration_format(run->longest_lateness).text,
                   run->missed_ticks, run->missed_ticks && !run->drops_missed_ticks ? " (filled in)" : "");
    if (run->lost_samples)
        write_fact(out, "%" PRIu64 " sample%s lost", run->lost_samples, plural(run->lost_samples));
    if (run->unreadable_processes)
        write_fact(out, "%" PRIu64 " process%s could not be read", run->unreadable_processes,
                   run->unreadable_processes == 1 ? "" : "es");
}

static void write_run(const struct report *report)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = text_stream(&text, &length);
    write_facts(out, &report->profile->run);
    fclose(out);
    if (length)
        text_output_line(&report->output, 0, STYLE_FAINT, "%s.", text);
}

static void write_incomplete(const struct report *report, const struct gaps *gaps)
{
    if (!gaps->incomplete.count)
        return;
    text_output_line(&report->output, 0, STYLE_YELLOW,
                     "%s of stacks are incomplete (%" PRIu64 " of %" PRIu64 "):",
                     percent_format(100 * (double)gaps->incomplete.count / (double)gaps->total.count).text,
                     gaps->incomplete.count, gaps->total.count);
    struct grid grid = {"rw"};
    for (size_t i = 0; i < MIN(gaps->reasons.count, MOST_REASONS); i++) {
        grid_cell(&grid, STYLE_PLAIN, "%" PRIu64, gaps->reasons.items[i].amount.count);
        grid_cell(&grid, STYLE_PLAIN, "%s", gaps->reasons.items[i].key);
    }
    grid_write(&grid, &report->output);
}

static void write_unsampled(const struct report *report)
{
    CLEANUP(unsampled_free) struct unsampled unsampled = unsampled_find(report->profile);
    VECTOR_FOR_EACH (cause, &unsampled.causes)
        text_output_line(&report->output, 0, STYLE_YELLOW, "%s of the time on CPU is [unsampled]: %s.",
                         percent_format(amount_share(cause->amount, unsampled.on_cpu)).text, cause->key);
}

/* Names are worth fetching for code that the reader is about to look into. */
static bool deserves_hint(const struct report *report, const struct gaps *gaps,
                          const struct bare_module *bare)
{
    const struct profile *profile = report->profile;
    if (report->options->states == OFF_CPU || (profile->deadlocks.count && bare->lacks_names))
        return amount_share(bare->amount, gaps->total) >= LEAST_BARE_PERCENT;
    int least = text_starts_with(bare->key->path, "/usr/") ? LEAST_PACKAGED_PERCENT : LEAST_BARE_PERCENT;
    return amount_share(bare->on_cpu, gaps->on_cpu) >= least &&
           (profile->run.single || supports_share(gaps->on_cpu));
}

void report_generated_code(const struct report *report, const struct gaps *gaps)
{
    VECTOR_FOR_EACH (bare, &gaps->modules) {
        if (bare->key->kind != MODULE_ANONYMOUS || !deserves_hint(report, gaps, bare))
            continue;
        fputc('\n', report->output.out);
        text_output_line(&report->output, 0, STYLE_YELLOW,
                         "No names for generated code, shown as %s: have the runtime write /tmp/perf-%d.map. "
                         "For node, add --perf-basic-prof --interpreted-frames-native-stack; for Java, run "
                         "jcmd %d Compiler.perfmap.",
                         module_name(bare->key), bare->key->inner_pid, bare->key->inner_pid);
        return;
    }
}

static void write_bare_module(const struct report *report, const struct bare_module *bare)
{
    const struct module *module = bare->key;
    const char *what = bare->lacks_names ? "names" : "lines";
    if (module->build_id.size)
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "No %s for %s (build id %s): try %sits debug package or --debug-dir.", what,
                         module->path, build_id_format(&module->build_id).text,
                         build_is_static ? "" : "--debuginfod, ");
    else
        text_output_line(&report->output, 0, STYLE_PLAIN,
                         "No %s for %s, which has no build id: build it with -g.", what, module->path);
}

static void write_bare_modules(const struct report *report, const struct gaps *gaps)
{
    size_t count = 0;
    VECTOR_FOR_EACH (bare, &gaps->modules)
        if (bare->key->kind == MODULE_FILE && deserves_hint(report, gaps, bare) &&
            count++ < MOST_BARE_MODULES)
            write_bare_module(report, bare);
}

static void write_problems(const struct report *report)
{
    size_t count = 0;
    VECTOR_FOR_EACH (module, &report->profile->modules)
        if ((*module)->problem && count++ < MOST_PROBLEMS)
            text_output_line(&report->output, 0, STYLE_YELLOW, "%s: %s", (*module)->path, (*module)->problem);
    if (count > MOST_PROBLEMS)
        text_output_line(&report->output, 0, STYLE_YELLOW,
                         "-f json lists all %zu modules with such problems.", count);
}

static void write_footer(const struct report *report, const struct gaps *gaps)
{
    write_run(report);
    /* The hot lines of the overview have given the causes already. */
    if (!request_has_overview(report->options) && report->options->states != OFF_CPU)
        write_unsampled(report);
    write_incomplete(report, gaps);
    write_bare_modules(report, gaps);
    write_problems(report);
    VECTOR_FOR_EACH (note, &report->profile->notes)
        text_output_line(&report->output, 0, STYLE_PLAIN, "%s", *note);
}

void report_footer(const struct report *report, const struct gaps *gaps)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    struct report buffered = *report;
    buffered.output.out = text_stream(&text, &length);
    write_footer(&buffered, gaps);
    fclose(buffered.output.out);
    if (length)
        fprintf(report->output.out, "\n%s", text);
}
