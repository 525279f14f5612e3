/* A perf.data, as perf writes it to a file or to a pipe: its events, and its records in time order. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/table.h"
#include "hstack/model/maps.h"

#include <linux/perf_event.h>

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

struct perf_file_event {
    struct perf_event_attr attributes;
    const char *name; /* interned */
    uint64_t samples; /* so far */
    uint64_t lost;    /* by its own PERF_RECORD_LOST_SAMPLES */
    bool chosen;      /* set by the caller */
};

/* The header's contents. In a pipe they come as records, before those of the kernel. Texts are interned, or
 * NULL. */
struct perf_facts {
    VECTOR(struct perf_file_event *) events;
    const char *machine, *host, *release; /* as uname gives them */
    bool has_more_files;                  /* it is one file of `perf record --threads` */
    TABLE(struct perf_event_id) ids;
    TABLE(struct perf_build_id) build_ids;
};

struct perf_file {
    struct perf_facts facts;
    uint64_t lost; /* by PERF_RECORD_LOST, which is for a ring buffer, not an event */
    uint64_t unknown_records, unreadable_records;
    uint32_t unknown_type; /* the first of them */
    bool has_hardware_trace;
    struct perf_reader *reader;
};

/* Where its data ends, by the header in its first bytes; 0 if it is no perf.data, or does not say. */
uint64_t perf_file_declared_size(const void *start, size_t size);

/* The magic number has been read from `fd`. Close the file after an error too. */
struct error *perf_file_open(int fd, struct perf_file *file);
void perf_file_close(struct perf_file *file);

/* The next record from the kernel, valid until the next call, and its event. At the end the record is NULL,
 * and the error says what could not be read. */
struct error *perf_file_next(struct perf_file *file, const struct perf_event_header **record,
                             struct perf_file_event **event);

/* Makes perf_file_next read ahead until the first event has a sample, for 256 MiB at most. By its first
 * record, the events' counts then say which is the first with samples. */
void perf_file_await_first_event(struct perf_file *file);

/* Such an event carries only the records of mappings and forks. */
bool perf_event_is_dummy(const struct perf_file_event *event);

/* Its size is 0 if the file has none for that path. */
struct build_id perf_facts_build_id(const struct perf_facts *facts, const char *interned_path);

/* With `perf record -e '{a,b}:S'`, the leader's samples hold the counts of the whole group. */
bool perf_event_reads_group(const struct perf_event_attr *attributes);

/* How much the chosen events have grown since the sample before. */
uint64_t perf_facts_take_counts(struct perf_facts *facts, const struct perf_event_attr *attributes,
                                const struct perf_event_header *sample);
