#include "quiet.h"

#include "hstack/base/clock.h"

enum { FEWEST_THREADS = 32 };

/* Busy threads move on between the clock's reading and their own, which can hide a few microseconds. */
#define SCAN_INTERVAL SECOND

uint64_t quiet_clock(const struct watched_process *process)
{
    return process->live_count >= FEWEST_THREADS && !process->only.ids.count ? clock_read(process->clock) : 0;
}

bool quiet_explains(const struct watched_process *process, uint64_t clock, uint64_t known_cpu, uint64_t now)
{
    return clock && now - process->scanned_at < SCAN_INTERVAL &&
           (int64_t)(clock - known_cpu) <= process->cpu_of_others;
}

void quiet_calibrate(struct watched_process *process, uint64_t clock, uint64_t now)
{
    uint64_t known_cpu = 0;
    VECTOR_FOR_EACH (thread, &process->threads)
        known_cpu += (*thread)->thread ? (*thread)->progress.cpu_ns : 0;
    /* Threads that have ended only add to it, and an estimate can only be too low. */
    if (clock && !process->has_lost_thread)
        process->cpu_of_others = MAX(process->cpu_of_others, (int64_t)(clock - known_cpu));
    process->scanned_at = now;
}
