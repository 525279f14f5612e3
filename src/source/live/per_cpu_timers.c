/* Starts the timers on CPUs, and varies their periods. */
#include "per_cpu_timers.h"

#include "hstack/base/clock.h"

enum { MOST_CHANGES_PER_TICK = 2 }; /* of period; each interrupts a CPU, and waits for it */

static void sample_cpus_of(struct per_cpu_timers *timers, pid_t tid, int last_cpu)
{
    cpu_set_t cpus;
    bool is_known = sched_getaffinity(tid, sizeof cpus, &cpus) == 0;
    if (is_known && last_cpu < CPU_SETSIZE)
        CPU_SET((size_t)last_cpu, &cpus);
    event_rings_sample_cpus(timers->rings, is_known ? &cpus : NULL);
}

static struct timed_cpu *cpu_at(struct per_cpu_timers *timers, size_t cpu)
{
    while (timers->cpus.count <= cpu)
        VECTOR_PUSH(&timers->cpus, (struct timed_cpu){thinning_start_early(timers->rate)});
    return &timers->cpus.items[cpu];
}

void per_cpu_timers_cover_process(struct per_cpu_timers *timers, pid_t pid)
{
    sample_cpus_of(timers, pid, CPU_SETSIZE);
}

void per_cpu_timers_cover(struct per_cpu_timers *timers, const struct live_thread *thread)
{
    /* Its affinity may change at any time. */
    if (!thread->has_met_timer || !event_rings_samples_cpu(timers->rings, thread->stat.cpu))
        sample_cpus_of(timers, thread->proc.task.tid, thread->stat.cpu);
    if (!live_thread_is_steady(thread))
        cpu_at(timers, (size_t)thread->stat.cpu)->has_sleeper = true;
}

void per_cpu_timers_vary(struct per_cpu_timers *timers)
{
    unsigned changes = 0;
    for (size_t left = timers->cpus.count; left && changes < MOST_CHANGES_PER_TICK; left--) {
        size_t number = timers->next_varied++ % timers->cpus.count;
        struct timed_cpu *cpu = &timers->cpus.items[number];
        uint64_t period = timer_phase_next(&cpu->phase, timers->rate, clock_now(), cpu->has_sleeper);
        if (period)
            event_rings_restart_cpu(timers->rings, (int)number, period);
        changes += period != 0;
        cpu->has_sleeper &= !period;
    }
}

bool per_cpu_timers_keep(struct per_cpu_timers *timers, const struct live_sample *sample)
{
    return thinning_keeps(&cpu_at(timers, sample->cpu)->thinning, timers->rate);
}
