/* The side-band records (mappings, names, forks and exits), from a perf.data or from a ring buffer. */
#pragma once

#include "hstack/base/cursor.h"
#include "hstack/model/maps.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Of read_format, since Linux 6.0: each event counts its lost samples. */
enum { FORMAT_LOST = 1 << 4 };

/* Since Linux 6.19. */
enum { RECORD_CALLCHAIN_DEFERRED = 22 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct deferred_chain {
    uint64_t cookie;
    const uint64_t *items; /* in the record; it has no PERF_CONTEXT mark */
    size_t count;
};

struct record_task {
    pid_t pid, tid;
};

enum change_kind {
    CHANGE_MAPPING,
    CHANGE_KERNEL_MAPPING,
    CHANGE_NAME,
    CHANGE_EXEC,
    CHANGE_BIRTH,
    CHANGE_EXIT,
};

/* Inode numbers are reused at once, so the upper half of a mapping's device holds its inode's generation. */
enum { GENERATION_SHIFT = 32 };

struct perf_change {
    enum change_kind kind;
    pid_t pid, tid;
    pid_t parent_pid, parent_tid; /* of a fork */
    bool was_running;             /* perf synthesized the fork, for a thread that already ran */
    const char *name;             /* interned */
    struct mapping mapping;
};

/* What follows the header. */
static inline struct cursor record_body(const struct perf_event_header *record)
{
    return (struct cursor){(const uint8_t *)(record + 1), record->size - sizeof *record};
}

/* False for a record of any other type, and for one that is too short. */
bool perf_change_parse(const struct perf_event_header *record, struct perf_change *change);

/* The count in a PERF_RECORD_LOST or a PERF_RECORD_LOST_SAMPLES. */
uint64_t perf_record_lost(const struct perf_event_header *record);

/* Empty if the record is too short. */
struct deferred_chain perf_record_deferred_chain(const struct perf_event_header *record);

/* Of any record from the kernel; 0 if it has none. */
uint64_t perf_record_time(const struct perf_event_attr *attributes, const struct perf_event_header *record);
uint64_t perf_record_id(const struct perf_event_attr *attributes, const struct perf_event_header *record);
struct record_task perf_record_task(const struct perf_event_attr *attributes,
                                    const struct perf_event_header *record);
