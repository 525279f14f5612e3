/* Opens sampling perf events, and merges their ring buffers by time. */
#include "hstack/perf/event_rings.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/search.h"
#include "hstack/perf/counter.h"
#include "hstack/perf/perf_record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    SMALLEST_RING = 64 * KIB,
    ALL_RINGS = 256 * MIB,
    USUAL_FREQUENCY = 1000,
};

/* A timer's ring should hold the samples of the first time, and does hold those of the second. */
#define USUAL_BACKLOG (500 * MILLISECOND)
#define SHORTEST_BACKLOG (20 * MILLISECOND)

enum content { CHANGES, SAMPLES, CONTENTS };

struct cpu_ring {
    int cpu;
    enum content content;
    int owner;     /* an idle event of hstack's own: a ring whose event has ended would wake poll for ever */
    int cpu_event; /* that samples the whole CPU, or -1 */
    struct perf_ring ring;
    const struct perf_event_header *head;
    uint64_t head_time;
};

struct opened_event {
    int fd;
    enum content content;
};

struct event_rings {
    struct perf_event_attr attributes[CONTENTS];
    struct counter_plan plan;
    bool can_follow_threads_alone;
    VECTOR(struct cpu_ring) rings;
    VECTOR(struct pollfd) polled;
    VECTOR(struct opened_event) events;
    size_t sample_ring_size;
    struct cpu_ring *taken;
    uint64_t horizon;
    struct ring_losses losses;
};

static const struct perf_event_attr idle_event = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    .sample_id_all = true,
    .exclude_kernel = true,
    .use_clockid = true,
    .clockid = CLOCK_MONOTONIC,
};

/* 0 leaves it to the kernel, which then aims at a frequency. */
static uint64_t usual_period(const struct perf_event_attr *event)
{
    enum { FAULTS_PER_SAMPLE = 17 }; /* a prime keeps step with few loops */
    if (event->type != PERF_TYPE_SOFTWARE || event_is_clock(event))
        return event->type == PERF_TYPE_TRACEPOINT;
    bool is_frequent =
        event->config == PERF_COUNT_SW_PAGE_FAULTS || event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
    return is_frequent ? FAULTS_PER_SAMPLE : 1;
}

static void ask_for_snapshots(struct perf_event_attr *event, uint64_t period)
{
    /* The kernel's timer is never faster, whatever it is asked. */
    if (period && event_is_clock(event))
        period = MAX(period, 10 * MICROSECOND);
    period = period ? period : usual_period(event);
    event->freq = !period;
    event->sample_period = period ? period : USUAL_FREQUENCY;
    event->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                         PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    /* With this field, a software event other than a clock ignores a fixed period and samples every time. */
    if (event->freq || event->sample_period == 1 || event_is_clock(event))
        event->sample_type |= PERF_SAMPLE_PERIOD;
    event->sample_regs_user = arch_native()->perf_registers;
    event->exclude_callchain_user = true;
    event->exclude_callchain_kernel = event->exclude_kernel; /* newer kernels ask the same rights for both */
    event->exclude_idle = event_is_clock(event);
    event->sample_id_all = event->use_clockid = true;
    event->clockid = CLOCK_MONOTONIC;
}

/* Headers before Linux 5.13 have no name for this flag. The flags follow read_format. */
static void set_inherit_thread(struct perf_event_attr *event)
{
    unsigned char *flags = (unsigned char *)event + offsetof(struct perf_event_attr, read_format) + 8;
    flags[35 / 8] |= 1 << 35 % 8;
}

static bool can_open(struct perf_event_attr event)
{
    event.disabled = true;
    int fd = perf_event_open(&event, 0, -1, -1);
    guard_close(&fd);
    return fd >= 0;
}

static bool can_open_on_cpu(int cpu)
{
    AUTO_CLOSE int fd =
        perf_event_open(&(struct perf_event_attr){idle_event.type, .config = idle_event.config}, -1, cpu, -1);
    return fd >= 0;
}

/* Tries the event on hstack itself, to learn what this kernel and this user can have. */
static struct error *settle_attributes(struct event_rings *rings, const char *name, uint64_t period)
{
    struct perf_event_attr *event = &rings->attributes[SAMPLES], counted = *event;
    if (event_is_clock(event)) /* it counts both sides, but can sample one */
        counted.exclude_user = counted.exclude_kernel = false;
    rings->plan = counter_plan_make(&counted);
    if (rings->plan.unavailable)
        return error_new(0, "cannot sample on %s: %s", name, rings->plan.unavailable);
    if (rings->plan.attributes.exclude_kernel && !event->exclude_user)
        event->exclude_kernel = event->exclude_hv = true;
    event->type = rings->plan.parts[0].type;
    event->config = rings->plan.parts[0].config;

    /* The records of all CPUs are merged by CLOCK_MONOTONIC, and use_clockid is the newest field in use. */
    if (!can_open(idle_event) && errno == EINVAL)
        return error_new(0, "cannot sample on %s: that needs Linux 4.1. Count it with -e.", name);
    ask_for_snapshots(event, period);
    if (!can_open(*event)) {
        bool only_counts = errno == EOPNOTSUPP || errno == EINVAL;
        return error_new(0, "cannot sample on %s: %s", name,
                         only_counts ? "it can only be counted here. Use -e."
                                     : event_explain_error(event, errno));
    }

    struct perf_event_attr newer = *event;
    newer.read_format = FORMAT_LOST;
    if (can_open(newer))
        *event = newer;
    newer = idle_event;
    newer.inherit = true;
    set_inherit_thread(&newer);
    rings->can_follow_threads_alone = can_open(newer);

    struct perf_event_attr *changes = &rings->attributes[CHANGES];
    *changes = idle_event;
    changes->mmap = changes->mmap2 = changes->comm = changes->comm_exec = changes->task = true;
    return NULL;
}

static void list_cpus(struct event_rings *rings)
{
    AUTO_FREE char *text = file_read_all(AT_FDCWD, "/sys/devices/system/cpu/online", MIB, NULL);
    if (!text)
        text = text_format("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    for (char *at = text;; at++) {
        long cpu = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : cpu;
        for (; cpu <= last; cpu++)
            for (enum content content = 0; content < CONTENTS; content++)
                VECTOR_PUSH(&rings->rings,
                            (struct cpu_ring){(int)cpu, content, .owner = -1, .cpu_event = -1});
        if (*at != ',')
            return;
    }
}

static void unmap_rings(struct event_rings *rings)
{
    VECTOR_FOR_EACH (ring, &rings->rings) {
        perf_ring_unmap(&ring->ring);
        guard_close(&ring->owner);
        ring->owner = -1;
    }
}

static bool is_timer(const struct perf_event_attr *event)
{
    return event_is_clock(event) && !event->freq;
}

static bool map_rings(struct event_rings *rings, size_t sample_bytes)
{
    VECTOR_FOR_EACH (ring, &rings->rings) {
        size_t size =
            ring->content == SAMPLES ? sample_bytes : MIN(MAX(sample_bytes / 16, SMALLEST_RING), MIB);
        struct perf_event_attr owner = idle_event;
        owner.disabled = owner.watermark = true;
        /* A new process is looked at while it still lives. A timer's reader comes often enough by itself. */
        owner.wakeup_watermark = is_timer(&rings->attributes[SAMPLES]) ? size / 4
                                 : ring->content == SAMPLES            ? MIN(size / 8, MIB)
                                                                       : 1;
        ring->owner = perf_event_open(&owner, 0, ring->cpu, -1);
        if (ring->owner < 0 || !perf_ring_map(&ring->ring, ring->owner, size))
            return false;
    }
    return true;
}

/* A sample takes the full size in the ring, however short its stack. */
static uint32_t stack_size_for(const struct perf_event_attr *event, size_t ring_size)
{
    enum { FEWEST_SAMPLES = 8 };
    if (is_timer(event)) {
        size_t room = ring_size / MAX(FEWEST_SAMPLES, SHORTEST_BACKLOG / event->sample_period);
        return MAX(8 * KIB, MIN(room / KIB * KIB, LARGEST_STACK_COPY));
    }
    bool is_sparse = event->freq || event->sample_period >= 100;
    return ring_size < MIB ? 8 * KIB : is_sparse && ring_size >= 4 * MIB ? 32 * KIB : 16 * KIB;
}

/* Rings count against locked memory, so take the largest that are granted. */
static struct error *make_rings(struct event_rings *rings)
{
    struct perf_event_attr *event = &rings->attributes[SAMPLES];
    list_cpus(rings);
    size_t size = event->freq || is_timer(event) ? 8 * MIB : 64 * MIB;
    /* Only an ordinary user's timer may have to run faster later on. */
    bool has_fixed_rate = is_timer(event) && can_open_on_cpu(rings->rings.items->cpu);
    size_t enough = has_fixed_rate ? 2 * LARGEST_STACK_COPY * (USUAL_BACKLOG / event->sample_period) : size;
    while (size > MIB && (size > enough || size * event_rings_cpu_count(rings) > ALL_RINGS))
        size /= 2;
    while (!map_rings(rings, size)) {
        if (errno != EPERM && errno != ENOMEM)
            return error_from_errno("cannot make a ring for the samples");
        unmap_rings(rings);
        size /= 2;
        if (size < SMALLEST_RING)
            return error_new(EPERM,
                             "too little locked memory is left for the samples. Raise ulimit -l, or end "
                             "this user's other profilers.");
    }
    rings->sample_ring_size = size;
    event->sample_stack_user = stack_size_for(event, size);
    VECTOR_FOR_EACH (ring, &rings->rings)
        VECTOR_PUSH(&rings->polled, (struct pollfd){ring->owner, POLLIN});
    return NULL;
}

struct error *event_rings_open(const char *event, uint64_t period, struct event_rings **out)
{
    /* The commas of a PMU's terms stand between slashes. */
    if (strchr(event, ',') && !strchr(event, '/'))
        return error_new(EINVAL, "--sample-on takes one event, not %s. -e counts others beside it.", event);
    struct event_rings *rings = xcalloc(1, sizeof *rings);
    struct error *error = event_name_parse(event, &rings->attributes[SAMPLES]);
    if (!error)
        error = settle_attributes(rings, event, period);
    if (!error)
        error = make_rings(rings);
    if (error)
        event_rings_close(rings);
    else
        *out = rings;
    return error;
}

static void close_events_from(struct event_rings *rings, size_t first)
{
    while (rings->events.count > first)
        close(rings->events.items[--rings->events.count].fd);
}

void event_rings_close(struct event_rings *rings)
{
    if (!rings)
        return;
    close_events_from(rings, 0);
    unmap_rings(rings);
    VECTOR_FREE(&rings->rings);
    VECTOR_FREE(&rings->polled);
    VECTOR_FREE(&rings->events);
    free(rings);
}

const struct perf_event_attr *event_rings_attributes(const struct event_rings *rings)
{
    return &rings->attributes[SAMPLES];
}

/* Where there are several kinds of core, only the event of this CPU's kind opens. */
static int open_sampling(const struct counter_plan *plan, struct perf_event_attr event, pid_t tid, int cpu)
{
    int fd = -1;
    for (size_t i = 0; i < plan->part_count && fd < 0 && (i == 0 || errno == ENOENT); i++) {
        event.type = plan->parts[i].type;
        event.config = plan->parts[i].config;
        fd = perf_event_open(&event, tid, cpu, -1);
    }
    return fd;
}

static int feed_ring(struct event_rings *rings, const struct cpu_ring *ring, pid_t tid, struct watch watch)
{
    struct perf_event_attr event = rings->attributes[ring->content];
    event.inherit = tid >= 0 && (ring->content == CHANGES || watch.new_threads);
    if (event.inherit && !watch.children && rings->can_follow_threads_alone)
        set_inherit_thread(&event);
    event.disabled = event.enable_on_exec = watch.from_exec;
    if (ring->content == SAMPLES && watch.period)
        event.sample_period = watch.period;
    int fd = ring->content == SAMPLES ? open_sampling(&rings->plan, event, tid, ring->cpu)
                                      : perf_event_open(&event, tid, ring->cpu, -1);
    if (fd < 0 && errno == ENOENT && rings->plan.attributes.type != PERF_TYPE_SOFTWARE) {
        rings->losses.misses_cores = true;
        return 0;
    }
    fd = file_keep_if_room(fd);
    if (fd < 0)
        return errno;
    VECTOR_PUSH(&rings->events, (struct opened_event){fd, ring->content});
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner))
        return errno == ENODEV ? ESRCH : errno;
    return 0;
}

int event_rings_watch(struct event_rings *rings, pid_t tid, struct watch watch)
{
    size_t first = rings->events.count;
    VECTOR_FOR_EACH (ring, &rings->rings) {
        int code = (ring->content == CHANGES ? watch.changes : watch.samples)
                       ? feed_ring(rings, ring, tid, watch)
                       : 0;
        if (code) {
            close_events_from(rings, first);
            return code;
        }
    }
    return 0;
}

bool event_rings_watch_cpus(struct event_rings *rings)
{
    return event_rings_watch(rings, -1, (struct watch){.changes = true}) == 0;
}

void event_rings_sample_cpus(struct event_rings *rings, const cpu_set_t *cpus)
{
    VECTOR_FOR_EACH (ring, &rings->rings)
        if (ring->content == SAMPLES && ring->cpu_event < 0 && (!cpus || CPU_ISSET(ring->cpu, cpus))) {
            size_t before = rings->events.count;
            if (feed_ring(rings, ring, -1, (struct watch){0}) == 0 && rings->events.count > before)
                ring->cpu_event = rings->events.items[before].fd;
        }
}

static int event_of_cpu(const struct event_rings *rings, int cpu)
{
    size_t at = SEARCH_FIRST(rings->rings.count, i, rings->rings.items[i].cpu >= cpu) + SAMPLES;
    return at < rings->rings.count && rings->rings.items[at].cpu == cpu ? rings->rings.items[at].cpu_event
                                                                        : -1;
}

bool event_rings_samples_cpu(const struct event_rings *rings, int cpu)
{
    return event_of_cpu(rings, cpu) >= 0;
}

void event_rings_restart_cpu(struct event_rings *rings, int cpu, uint64_t period)
{
    ioctl(event_of_cpu(rings, cpu), PERF_EVENT_IOC_PERIOD, &period);
}

void event_rings_change_period(struct event_rings *rings, uint64_t period)
{
    /* PERF_EVENT_IOC_PERIOD would not reach the copies that other threads have inherited. */
    size_t kept = 0;
    VECTOR_FOR_EACH (event, &rings->events) {
        if (event->content == SAMPLES)
            close(event->fd);
        else
            rings->events.items[kept++] = *event;
    }
    rings->events.count = kept;
    struct perf_event_attr *event = &rings->attributes[SAMPLES];
    event->sample_period = period;
    event->sample_stack_user = stack_size_for(event, rings->sample_ring_size);
}

void event_rings_pause(struct event_rings *rings, bool is_paused)
{
    VECTOR_FOR_EACH (event, &rings->events)
        if (event->content == SAMPLES)
            ioctl(event->fd, is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

size_t event_rings_cpu_count(const struct event_rings *rings)
{
    return rings->rings.count / CONTENTS;
}

bool event_rings_wait(struct event_rings *rings, uint64_t until)
{
    uint64_t now = clock_now();
    struct timespec timeout = clock_timespec(until - MIN(now, until));
    return ppoll(rings->polled.items, rings->polled.count, &timeout, NULL) >= 0;
}

static void load_head(struct event_rings *rings, struct cpu_ring *ring)
{
    ring->head = perf_ring_next(&ring->ring);
    if (ring->head)
        ring->head_time = perf_record_time(&rings->attributes[ring->content], ring->head);
}

/* Whatever led to a record from before the horizon was in its own ring by then. So an empty ring needs
 * another look only for a new horizon. */
struct ring_record event_rings_next(struct event_rings *rings, uint64_t horizon)
{
    struct cpu_ring *oldest = NULL;
    VECTOR_FOR_EACH (ring, &rings->rings) {
        if (ring == rings->taken || (!ring->head && horizon != rings->horizon))
            load_head(rings, ring);
        if (ring->head && ring->head_time <= horizon && (!oldest || ring->head_time < oldest->head_time))
            oldest = ring;
    }
    rings->horizon = horizon;
    rings->taken = oldest;
    if (!oldest)
        return (struct ring_record){0};

    uint32_t type = oldest->head->type;
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        *(oldest->content == SAMPLES ? &rings->losses.samples : &rings->losses.changes) +=
            perf_record_lost(oldest->head);
    rings->losses.throttled |= type == PERF_RECORD_THROTTLE;
    return (struct ring_record){oldest->head, (size_t)oldest->cpu};
}

struct ring_losses event_rings_losses(const struct event_rings *rings)
{
    return rings->losses;
}

uint64_t event_rings_stop(struct event_rings *rings)
{
    uint64_t lost = 0;
    event_rings_pause(rings, true);
    VECTOR_FOR_EACH (event, &rings->events) {
        if (event->content != SAMPLES)
            continue;
        uint64_t count_and_lost[2];
        if (read(event->fd, count_and_lost, sizeof count_and_lost) == sizeof count_and_lost)
            lost += count_and_lost[1];
    }
    return lost;
}
