/* Opens perf events, reads their ring buffers, and parses samples. */
#include "hstack/perf/perf_event.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cursor.h"
#include "hstack/base/memory.h"
#include "hstack/perf/perf_record.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group)
{
    attributes->size = sizeof *attributes;
    /* PERF_FLAG_FD_CLOEXEC needs Linux 3.14. A command is forked before any event is opened, so this is as
     * good. */
    int fd = (int)syscall(SYS_perf_event_open, attributes, tid, cpu, group, 0);
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    void *pages = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (struct perf_ring){.control = pages == MAP_FAILED ? NULL : pages, .size = size};
    return ring->control;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    free(ring->joined);
    *ring = (struct perf_ring){0};
}

const struct perf_event_header *perf_ring_next(struct perf_ring *ring)
{
    /* Only now may the kernel reuse the record that was given out before. */
    __atomic_store_n(&ring->control->data_tail, ring->next, __ATOMIC_RELEASE);
    if (ring->next == __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE))
        return NULL;

    /* The page's data_offset says the same, but is 0 before Linux 4.1. */
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    size_t offset = ring->next & (ring->size - 1), until_end = ring->size - offset;
    const struct perf_event_header *record = (const struct perf_event_header *)(data + offset);
    ring->next += record->size;
    if (record->size <= until_end)
        return record;
    if (!ring->joined)
        ring->joined = xmalloc(UINT16_MAX);
    memcpy(ring->joined, record, until_end);
    memcpy(ring->joined + until_end, data, record->size - until_end);
    return (const struct perf_event_header *)ring->joined;
}

static uint64_t take_if(struct cursor *cursor, uint64_t present)
{
    return present ? cursor_number(cursor, 8) : 0;
}

static void skip_counts(struct cursor *cursor, uint64_t format)
{
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_number(cursor, 8) : 1;
    take_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    take_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    cursor_array(cursor, members,
                 8 * (1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST))));
}

static void read_branches(struct cursor *cursor, uint64_t type, struct perf_sample *sample)
{
    enum { BRANCH_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 }; /* since Linux 5.7 and 6.8 */
    sample->branch_count = cursor_number(cursor, 8);
    take_if(cursor, type & BRANCH_INDEX);
    sample->branches = cursor_array(cursor, sample->branch_count, sizeof *sample->branches);
    cursor_array(cursor, sample->branch_count, type & BRANCH_COUNTERS ? 8 : 0);
}

bool perf_sample_parse(const struct perf_event_attr *attributes, const struct perf_event_header *record,
                       struct perf_sample *sample)
{
    if (record->size < sizeof *record)
        return false;
    struct cursor cursor = record_body(record);
    uint64_t type = attributes->sample_type;
    *sample = (struct perf_sample){.in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                                PERF_RECORD_MISC_KERNEL};

    sample->id = take_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_if(&cursor, type & PERF_SAMPLE_IP);
    uint64_t ids = take_if(&cursor, type & PERF_SAMPLE_TID);
    sample->pid = (pid_t)ids;
    sample->tid = (pid_t)(ids >> 32);
    sample->time = take_if(&cursor, type & PERF_SAMPLE_TIME);
    take_if(&cursor, type & PERF_SAMPLE_ADDR);
    sample->id |= take_if(&cursor, type & PERF_SAMPLE_ID);
    take_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    sample->cpu = (uint32_t)take_if(&cursor, type & PERF_SAMPLE_CPU);
    sample->period = take_if(&cursor, type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        skip_counts(&cursor, attributes->read_format);
    sample->chain_length = take_if(&cursor, type & PERF_SAMPLE_CALLCHAIN);
    sample->chain = cursor_array(&cursor, sample->chain_length, 8);
    if (sample->chain && sample->chain_length >= 2 &&
        sample->chain[sample->chain_length - 2] == CONTEXT_USER_DEFERRED)
        sample->cookie = sample->chain[sample->chain_length - 1];
    if (type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_number(&cursor, 4);
        sample->raw = cursor_bytes(&cursor, sample->raw_size);
        cursor.failed |=
            (sample->raw_size + 4) % 8 != 0; /* the kernel pads it, and later fields rely on that */
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&cursor, attributes->branch_sample_type, sample);
    sample->abi = take_if(&cursor, type & PERF_SAMPLE_REGS_USER);
    if (sample->abi)
        sample->registers =
            cursor_array(&cursor, (uint64_t)__builtin_popcountll(attributes->sample_regs_user), 8);

    uint64_t room = take_if(&cursor, type & PERF_SAMPLE_STACK_USER);
    sample->stack = cursor_array(&cursor, room, 1);
    uint64_t filled = take_if(&cursor, room);
    sample->stack_size = MIN(filled, room);
    sample->fills_stack_room = room && filled >= room;
    return !cursor.failed;
}

void perf_sample_snapshot(const struct perf_event_attr *attributes, const struct perf_sample *sample,
                          struct snapshot *snapshot)
{
    bool is_monotonic = attributes->use_clockid && attributes->clockid == CLOCK_MONOTONIC;
    *snapshot = (struct snapshot){.time = is_monotonic ? sample->time : 0};
    snapshot->arch =
        !sample->registers ? NULL : arch_for_word_size(sample->abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
    if (!snapshot->arch)
        return;
    snapshot->arch->read_perf_registers(attributes->sample_regs_user, sample->registers,
                                        &snapshot->registers);
    uint64_t sp;
    if (registers_get(&snapshot->registers, snapshot->arch->sp, &sp))
        snapshot->ranges[snapshot->range_count++] =
            (struct memory_range){sp, sample->stack_size, sample->stack};
}
