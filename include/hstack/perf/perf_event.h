/* perf_event_open, the ring that an event writes to, and the samples in it. */
#pragma once

#include "hstack/model/snapshot.h"
#include "hstack/perf/perf_record.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* A record holds less than 64 KiB, so this is the most stack that a sample can carry. */
enum { LARGEST_STACK_COPY = 63 << 10 };

/* The descriptor is closed on exec. Gives -1 and errno. */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group);

struct perf_ring {
    struct perf_event_mmap_page *control;
    size_t size; /* of the data; a power of two */
    uint64_t next;
    uint8_t *joined; /* a record that wraps around is put together here */
};

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* The next record, valid until the next call; or NULL. */
const struct perf_event_header *perf_ring_next(struct perf_ring *ring);

/* A PERF_RECORD_SAMPLE. Fields that the event did not ask for are 0; pointers lead into the record. */
struct perf_sample {
    uint64_t id, ip, time, period;
    pid_t pid, tid;
    uint32_t cpu;
    bool in_kernel;
    const uint64_t *chain; /* with its PERF_CONTEXT marks */
    size_t chain_length;
    uint64_t cookie;                /* not 0 if the chain's user frames come in a later record */
    struct deferred_chain deferred; /* the caller fills this in */
    const uint8_t *raw;
    size_t raw_size;
    const struct perf_branch_entry *branches; /* the latest first */
    size_t branch_count;
    uint64_t abi;
    const uint64_t *registers;
    const uint8_t *stack;
    size_t stack_size;
    bool fills_stack_room; /* so the stack may go on beyond the copy */
};

/* False if the record is shorter than its fields say. */
bool perf_sample_parse(const struct perf_event_attr *attributes, const struct perf_event_header *record,
                       struct perf_sample *sample);

/* The snapshot borrows from the record. Its arch is NULL if the sample has no user registers. */
void perf_sample_snapshot(const struct perf_event_attr *attributes, const struct perf_sample *sample,
                          struct snapshot *snapshot);
