/* Writes a large recording of an imaginary server to standard output: generate [SAMPLES] > big.hstack
 * A million samples have 64 threads, 4,000 functions, and about 70,000 distinct stacks of 30 calls or so. */
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/recording/writer.h"

#include <math.h>

enum { THREADS = 64, LEVELS = 40, WIDTH = 100, CALL_SITES = 4, LINES = 12, LEAST_DEPTH = 12, PATHS = 9000 };

#define INTERVAL (10 * MILLISECOND)
#define BIAS UINT64_C(0x55d0c0a00000)

static const char *formatted(const char *format, unsigned number)
{
    AUTO_FREE char *text = text_format(format, number);
    return text_intern(text);
}

/* Below `limit`, and mostly small: a few things are hot, and many are seen once. */
static unsigned skewed(unsigned limit)
{
    return (unsigned)pow(limit + 1, drand48()) - 1;
}

static struct location location_of(unsigned function, unsigned line)
{
    unsigned start = 10 + function % 20 * 30;
    const char *name =
        function ? formatted("server::handler_%u::process_request", function) : text_intern("main");
    return (struct location){name, formatted("part_%u.cc", function / 20),
                             formatted("/src/server/part_%u.cc", function / 20), start + 1 + line, start};
}

static struct frame frame_of(struct profile *profile, unsigned function, unsigned line)
{
    uint64_t start = 0x10000 + function * 0x200;
    struct site *site = profile_site(profile, profile->modules.items[0], start + line * 8);
    if (!site->locations) {
        bool has_inlined_call = function % 4 == 1;
        site->function_start = start;
        site->locations = xcalloc(2, sizeof *site->locations);
        if (has_inlined_call)
            site->locations[site->location_count++] = location_of(LEVELS * WIDTH + function % 200, line);
        site->locations[site->location_count++] = location_of(function, line);
    }
    return (struct frame){BIAS + site->address, site};
}

/* Each path through the call graph follows from its number, and shares its beginning with many others. */
static const struct trace *trace_of(struct profile *profile, unsigned path, unsigned line)
{
    unsigned short seed[3] = {(unsigned short)path, (unsigned short)(path * 31421),
                              (unsigned short)(path * 7)};
    size_t depth = LEAST_DEPTH + (size_t)nrand48(seed) % (LEVELS - LEAST_DEPTH);
    struct frame frames[LEVELS];
    unsigned function = 0;
    for (unsigned level = 1; level < depth; level++) {
        unsigned call = nrand48(seed) % 3 == 0 && level > 3 ? (unsigned)nrand48(seed) % CALL_SITES : 0;
        frames[depth - level] = frame_of(profile, function, call);
        function = level * WIDTH + (function * 7 + call * 13) % WIDTH;
    }
    frames[0] = frame_of(profile, function, CALL_SITES + line);
    return profile_trace(profile, frames, depth, TRACE_COMPLETE);
}

static void add_sample(struct profile *profile, struct thread *thread, uint64_t time)
{
    struct tally_key key = {thread, .state = STATE_RUNNING};
    if (drand48() < 0.25) {
        key.state = STATE_WAITING;
        key.trace = trace_of(profile, PATHS + thread->id % 4, 0);
        key.wait = profile_wait(profile, &(struct wait){.kind = WAIT_CONDITION,
                                                        .call = text_intern("futex"),
                                                        .object = text_intern("jobs_ready")});
    } else {
        key.trace = trace_of(profile, skewed(PATHS), skewed(LINES));
        thread->usage.cpu_ns = thread->usage.user_ns += INTERVAL;
    }
    thread->usage.known = true;
    thread->usage.wall_ns += INTERVAL;
    profile_add_sample(profile, key, time + (uint64_t)lrand48() % INTERVAL, INTERVAL);
}

int main(int count, char **arguments)
{
    uint64_t samples = count > 1 ? strtoull(arguments[1], NULL, 10) : 1000000;
    struct profile *profile = profile_new();
    struct recording_writer *writer;
    struct error *error = recording_writer_open(profile, STDOUT_FILENO, &writer);
    if (!error) {
        profile_add_module(profile, MODULE_FILE, "/opt/server/bin/server");
        struct process *process = profile_add_process(profile, 4000, "server");
        for (unsigned i = 0; i < THREADS; i++)
            profile_add_thread(profile, process, 4000 + i, formatted("worker-%u", i));
        for (uint64_t i = 0; i < samples; i++)
            add_sample(profile, profile->threads.items[i % THREADS], i / THREADS * INTERVAL);
        uint64_t ticks = (samples + THREADS - 1) / THREADS;
        profile->run = (struct run_facts){.duration = ticks * INTERVAL, .interval = INTERVAL, .ticks = ticks};
        error = recording_writer_close(writer);
    }
    if (error)
        fprintf(stderr, "%s\n", error->message);
    else
        fprintf(stderr, "%zu stacks, %zu tallies, %zu sites\n", profile->traces.count, profile->tallies.count,
                profile->sites.count);
    profile_free(profile);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
