/* Finds spikes in the number of CPUs that are in use over time. */
#include "spikes.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"

#include <math.h>

#define SHORTEST_BIN (10 * MILLISECOND)
enum { MOST_BINS = 1 << 22, FEWEST_BINS = 7 };

/* A spike uses twice the usual CPU time, and half a CPU more. */
#define LEAST_FACTOR 2.0
#define LEAST_RISE 0.5

/* The expected number of false spikes in a run whose load is steady. */
#define CHANCE 1e-3

struct cpu_bins {
    uint64_t start, width;
    size_t count;
    double *cpus;
};

struct bin_range {
    size_t first, end;
    double sum;
};

typedef VECTOR(struct bin_range) bin_ranges;

static bool is_on_cpu(const struct sample_run *run)
{
    return run->tally->key.state == STATE_RUNNING;
}

/* `changes` holds the differences between neighbouring bins, so that a long run costs no more than a short
 * one.
 */
static void add_edge(const struct cpu_bins *bins, double *changes, uint64_t time, double sign)
{
    size_t bin = (time - bins->start) / bins->width;
    double passed = (double)((time - bins->start) % bins->width) / (double)bins->width;
    changes[bin] += sign * (1 - passed);
    changes[bin + 1] += sign * passed;
}

static struct cpu_bins bins_make(const struct profile *profile, const bool *is_left_out)
{
    uint64_t start = NEVER, end = 0;
    VECTOR_FOR_EACH (thread, &profile->threads)
        VECTOR_FOR_EACH (run, &(*thread)->timeline) {
            start = MIN(start, run->time);
            end = MAX(end, sample_run_end(run));
        }
    /* Without samples of waiting threads, the time before the first sample was idle. */
    start = profile->run.sampled_event ? 0 : MIN(start, end);
    struct cpu_bins bins = {start, MAX(MAX(SHORTEST_BIN, profile->run.interval), (end - start) / MOST_BINS)};
    bins.count = (end - start) / bins.width;
    bins.cpus = xcalloc(bins.count + 2, sizeof *bins.cpus);
    VECTOR_FOR_EACH (thread, &profile->threads)
        VECTOR_FOR_EACH (run, &(*thread)->timeline)
            if (is_on_cpu(run) && !is_left_out[(*thread)->id]) {
                add_edge(&bins, bins.cpus, run->time, 1);
                add_edge(&bins, bins.cpus, sample_run_end(run), -1);
            }
    for (size_t i = 1; i < bins.count; i++)
        bins.cpus[i] += bins.cpus[i - 1];
    return bins;
}

/* The Chernoff bound for a Poisson count, which varies more than the samples of any steady load. */
static bool is_beyond_chance(const struct cpu_bins *bins, struct bin_range range, double usual)
{
    double expected = fmax(usual, 0.02) * (double)(range.end - range.first);
    return range.end - range.first >= FEWEST_BINS &&
           range.sum * log(range.sum / expected) - (range.sum - expected) > log((double)bins->count / CHANCE);
}

/* Each range ends where its sum above the threshold is largest. It is over once that sum has fallen to 0, or
 * by as much as FEWEST_BINS of usual load take away. */
static bin_ranges find_ranges(const struct cpu_bins *bins, double usual)
{
    double threshold = fmax(LEAST_FACTOR * usual, usual + LEAST_RISE), excess = 0, best = 0;
    bin_ranges ranges = {0};
    struct bin_range range = {0};
    for (size_t i = 0; i <= bins->count; i++) {
        excess += i < bins->count ? bins->cpus[i] - threshold : -INFINITY;
        if (excess > best) {
            best = excess;
            range.end = i + 1;
        }
        if (excess > fmax(0, best - FEWEST_BINS * (threshold - usual)))
            continue;
        range.sum = best + threshold * (double)(range.end - range.first);
        if (is_beyond_chance(bins, range, usual))
            VECTOR_PUSH(&ranges, range);
        range = (struct bin_range){i + 1, i + 1};
        excess = best = 0;
    }
    return ranges;
}

static double mean_outside(const struct cpu_bins *bins, const bin_ranges *ranges)
{
    double sum = 0, count = (double)bins->count;
    for (size_t i = 0; i < bins->count; i++)
        sum += bins->cpus[i];
    VECTOR_FOR_EACH (range, ranges) {
        sum -= range->sum;
        count -= (double)(range->end - range->first);
    }
    return fmax(sum, 0) / fmax(count, 1);
}

static const struct thread *busiest_thread(const struct profile *profile, const bool *is_left_out,
                                           const struct stall *spike)
{
    const struct thread *busiest = NULL;
    uint64_t most = 0;
    sample_runs part = {0};
    VECTOR_FOR_EACH (thread, &profile->threads) {
        uint64_t used = 0;
        part.count = 0;
        timeline_cut(&(*thread)->timeline, spike->start, spike->start + spike->length, &part);
        VECTOR_FOR_EACH (run, &part)
            used += is_on_cpu(run) ? run->count * run->weight : 0;
        if (used > most && !is_left_out[(*thread)->id]) {
            most = used;
            busiest = *thread;
        }
    }
    VECTOR_FREE(&part);
    return busiest;
}

void spikes_find(const struct profile *profile, const bool *is_left_out, struct stalls *stalls)
{
    struct cpu_bins bins = bins_make(profile, is_left_out);
    bin_ranges first = find_ranges(&bins, mean_outside(&bins, &(bin_ranges){0}));
    double usual = mean_outside(&bins, &first);
    bin_ranges ranges = find_ranges(&bins, usual);
    VECTOR_FOR_EACH (range, &ranges) {
        size_t count = range->end - range->first;
        struct stall spike = {.kind = KIND_SPIKE,
                              .start = bins.start + range->first * bins.width,
                              .length = count * bins.width,
                              .is_cut = range->first == 0 || range->end == bins.count,
                              .cpu_percent = 100 * range->sum / (double)count,
                              .usual_cpu_percent = 100 * usual};
        spike.thread = busiest_thread(profile, is_left_out, &spike);
        if (spike.thread)
            VECTOR_PUSH(&stalls->list, spike);
    }
    VECTOR_FREE(&first);
    VECTOR_FREE(&ranges);
    free(bins.cpus);
}
