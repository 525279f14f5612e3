/* Opens a fast cpu-clock event on one thread, and takes its first sample. */
#include "hstack/capture/timer.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/memory.h"

#include <errno.h>

/* Long enough for the thread to be back in its own work after the interrupt that starts the timer. */
#define PERIOD (100 * MICROSECOND)

enum { RING_SIZE = 64 << 10 };

struct timer {
    struct perf_event_attr attributes;
    int fd;
    struct perf_ring ring;
};

struct timer *timer_open(pid_t tid)
{
    /* It runs freely until it is closed: PERF_EVENT_IOC_REFRESH locks up the CPU on Linux 6.16 and 6.17. */
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_native()->perf_registers,
        .sample_stack_user = LARGEST_STACK_COPY,
        /* Nobody sleeps on the ring, and a wake-up would cost the thread another interrupt. */
        .watermark = true,
        .wakeup_watermark = RING_SIZE,
    };
    AUTO_CLOSE int fd = perf_event_open(&attributes, tid, -1, -1);
    if (fd < 0 && errno == EACCES) {
        attributes.exclude_kernel = true;
        fd = perf_event_open(&attributes, tid, -1, -1);
    }
    struct perf_ring ring;
    if (fd < 0 || !perf_ring_map(&ring, fd, RING_SIZE))
        return NULL;
    return NEW(struct timer, attributes, take_fd(&fd), ring);
}

void timer_close(struct timer *timer)
{
    if (!timer)
        return;
    perf_ring_unmap(&timer->ring);
    close(timer->fd);
    free(timer);
}

bool timer_take(struct timer *timer, struct snapshot *snapshot)
{
    for (const struct perf_event_header *record; (record = perf_ring_next(&timer->ring));) {
        struct perf_sample sample;
        if (record->type == PERF_RECORD_SAMPLE && perf_sample_parse(&timer->attributes, record, &sample)) {
            perf_sample_snapshot(&timer->attributes, &sample, snapshot);
            return true;
        }
    }
    return false;
}
