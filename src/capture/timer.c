#include "hstack/capture/timer.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/memory.h"
#include "hstack/base/text.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

/* Long enough for the thread to be back in its own work after the interrupt that arms the timer. */
#define DELAY (40 * MICROSECOND)
#define PROMPT (100 * MICROSECOND)
#define SWITCH_OFF_TIME (200 * MICROSECOND)

enum { ONE_SHOT_RING_SIZE = 128 << 10, REPEATING_RING_SIZE = 512 << 10 };

struct timer {
    struct perf_event_attr attributes;
    int fd;
    struct perf_ring ring;
    bool is_armed;
    uint64_t armed_at, shot_at, extra_delay;
    bool has_full_delay, was_late;
};

/* On these kernels PERF_EVENT_IOC_REFRESH cancels the hrtimer from its own handler, and the CPU locks up. */
static bool one_shot_locks_up(void)
{
    struct utsname system;
    return uname(&system) || text_starts_with(system.release, "6.16.") ||
           text_starts_with(system.release, "6.17.");
}

struct timer *timer_open(pid_t tid, struct timer_options options)
{
    if (!options.period && one_shot_locks_up()) {
        errno = ENOTSUP;
        return NULL;
    }
    size_t ring_size = options.period ? REPEATING_RING_SIZE : ONE_SHOT_RING_SIZE;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = options.period ? options.period : DELAY,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       (options.kernel_frames ? PERF_SAMPLE_CALLCHAIN : 0),
        .sample_regs_user = arch_native()->perf_registers,
        .sample_stack_user = options.period ? REPEATING_STACK_SIZE : TIMER_STACK_SIZE,
        .disabled = !options.period,
        .exclude_kernel = options.user_only,
        .exclude_callchain_user = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        /* Nobody sleeps on the ring, and a wake-up would cost the thread another interrupt. */
        .watermark = true,
        .wakeup_watermark = ring_size,
    };
    AUTO_CLOSE int fd = file_keep_if_spare(perf_event_open(&attributes, tid, -1, -1));
    struct perf_ring ring;
    if (fd < 0 || !perf_ring_map(&ring, fd, ring_size))
        return NULL;
    return NEW(struct timer, attributes, take_fd(&fd), ring, .has_full_delay = options.period);
}

void timer_close(struct timer *timer)
{
    if (!timer)
        return;
    /* The holder may have inherited the descriptor, which would keep the timer going. */
    if (timer->is_armed || !timer->attributes.disabled)
        ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
    perf_ring_unmap(&timer->ring);
    close(timer->fd);
    free(timer);
}

void timer_set_period(struct timer *timer, uint64_t period)
{
    ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &period);
}

void timer_arm(struct timer *timer, uint64_t extra_delay)
{
    /* A shot that came too late to be used is dropped. */
    while (timer_take(timer, &(struct timer_shot){0}))
        continue;
    if (timer->is_armed)
        return;
    /* The kernel switches the timer off a moment after a shot, which would undo arming it within that moment.
     */
    if (clock_now() - timer->shot_at < SWITCH_OFF_TIME)
        ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
    /* After a shot the kernel cuts the delay to 10 us, less than a switch back to a preempted thread can
     * take. Setting it again costs an interrupt, so only a thread that had to wait last time gets that. */
    bool sets_delay = timer->was_late || extra_delay || timer->extra_delay;
    timer->has_full_delay = !timer->armed_at || sets_delay;
    timer->extra_delay = extra_delay;
    if (sets_delay)
        timer_set_period(timer, DELAY + extra_delay);
    timer->is_armed = ioctl(timer->fd, PERF_EVENT_IOC_REFRESH, 1) == 0;
    timer->armed_at = clock_now();
}

bool timer_take(struct timer *timer, struct timer_shot *shot)
{
    for (const struct perf_event_header *record; (record = perf_ring_next(&timer->ring));) {
        struct perf_sample sample;
        if (record->type != PERF_RECORD_SAMPLE || !perf_sample_parse(&timer->attributes, record, &sample))
            continue;
        timer->is_armed = false;
        shot->time = timer->shot_at = sample.time;
        shot->is_late = timer->was_late = sample.time > timer->armed_at + timer->extra_delay + PROMPT;
        perf_sample_snapshot(&timer->attributes, &sample, &shot->snapshot);
        shot->in_kernel = sample.in_kernel && (!shot->is_late || timer->has_full_delay);
        if (!shot->in_kernel)
            shot->snapshot.kernel_depth = 0;
        return true;
    }
    return false;
}
