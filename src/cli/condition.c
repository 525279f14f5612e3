/* Parses the conditions of --when, and checks that they can apply to the target. */
#include "hstack/analysis/stalls.h"
#include "hstack/base/cleanup.h"
#include "options.h"
#include "values.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#define EXAMPLES "--when stall:200ms, --when cpu:80 or --when deadlock"
#define LONGEST_CAPTURE (600 * SECOND)

/* A stall's first and last samples may each be missed. */
enum { INTERVALS_PER_STALL = FEWEST_STALL_SAMPLES + 1 };

static struct error *add_stall(struct condition *known, const char *text, const char *value)
{
    uint64_t length;
    struct error *error = parse_time(value, false, &length);
    if (error) {
        error_free(error);
        return error_new(EINVAL, "a stall needs a length with a unit, as in --when stall:200ms");
    }
    if (!known->text || length < known->length)
        *known = (struct condition){text, length};
    return NULL;
}

static struct error *add_cpu(struct condition *known, const char *text, const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    end += strspn(end, " %");
    if (*end || !(percent >= 1) || strpbrk(value, "xX"))
        return error_new(EINVAL, "expected 1 or more percent of one CPU, as in --when cpu:80");
    if (!known->text || percent < known->percent)
        *known = (struct condition){text, .percent = percent};
    return NULL;
}

struct error *condition_add(struct watch_options *watch, const char *text)
{
    const char *start = text + strspn(text, " "), *colon = strchr(start, ':');
    AUTO_FREE char *name = xstrndup(start, strcspn(start, ": "));
    const char *value = colon ? colon + 1 : "";
    watch->is_wanted = true;
    if (strcasecmp(name, "stall") == 0)
        return add_stall(&watch->conditions[WHEN_STALL], text, value);
    if (strcasecmp(name, "cpu") == 0)
        return add_cpu(&watch->conditions[WHEN_CPU], text, value);
    if (strcasecmp(name, "deadlock") != 0 || start[strlen(name) + strspn(start + strlen(name), " ")])
        return error_new(EINVAL, "unknown condition (use " EXAMPLES ")");
    watch->conditions[WHEN_DEADLOCK].text = text;
    return NULL;
}

static struct error *check_stall(const struct condition *stall, uint64_t *interval)
{
    uint64_t longest_interval = stall->length / INTERVALS_PER_STALL;
    if (longest_interval < SHORTEST_INTERVAL)
        return error_new(EINVAL, "--when %s: that is too short to be sampled. Try --when stall:20ms.",
                         stall->text);
    if (*interval > longest_interval)
        return error_new(EINVAL,
                         "--when %s: a stall must last %d intervals. Leave out -i and -F, or give -i %" PRIu64
                         "us.",
                         stall->text, INTERVALS_PER_STALL, longest_interval / MICROSECOND);
    if (!*interval && longest_interval < USUAL_INTERVAL)
        *interval = longest_interval;
    return NULL;
}

static struct error *check_cpu(const struct condition *cpu, const struct selection *selection)
{
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF), threads = selection->tids.count;
    size_t most = 100 * (threads ? MIN(threads, cpus) : cpus);
    if (cpu->percent <= (double)most)
        return NULL;
    return error_new(EINVAL, "--when %s: this target can use %zu%% at most. Try --when cpu:%zu.", cpu->text,
                     most, most * 4 / 5);
}

static const char *find_conflict(const struct options *options)
{
    const struct watch_options *watch = &options->watch;
    if (options->file)
        return "--when watches a live target, as in hstack --when stall:200ms PID. For a file, use --stalls.";
    if (options->sample_on || options->events)
        return "--when samples by time, and counts no events: leave out --sample-on and -e";
    if (options->every || options->top || options->repeat)
        return "--when writes captures: leave out -I, -r and --top";
    if (options->sampler.count)
        return "--when runs until its condition holds: in place of -n, give --captures 3 or -d 10m";
    if (watch->before + watch->after + watch->conditions[WHEN_STALL].length > LONGEST_CAPTURE)
        return "--before, --after and the stall's length may be 10m together. For more, record: -o "
               "run.hstack";
    if (watch->captures != 1 && !options->output && options->format &&
        format_has(options->format, FORMAT_IS_BINARY))
        return "several captures in this format need a file each: give -o, as in -o stall.hstack";
    return NULL;
}

struct error *watch_options_check(struct options *options)
{
    const struct watch_options *watch = &options->watch;
    if (!watch->is_wanted)
        return watch->other_option ? error_new(EINVAL, "%s needs a condition: " EXAMPLES, watch->other_option)
                                   : NULL;
    const char *conflict = find_conflict(options);
    if (conflict)
        return error_new(EINVAL, "%s", conflict);
    const struct condition *stall = &watch->conditions[WHEN_STALL], *cpu = &watch->conditions[WHEN_CPU];
    struct error *error = stall->text ? check_stall(stall, &options->sampler.interval) : NULL;
    options->sampler.interval = options->sampler.interval ?: USUAL_INTERVAL;
    return error ?: check_cpu(cpu, &options->selection);
}
