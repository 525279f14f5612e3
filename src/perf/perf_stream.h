/* Splits the data of a perf.data into records, and decompresses those of `perf record -z`. */
#pragma once

#include "hstack/base/error.h"
#include "perf_block.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* The record types that perf adds to the kernel's. */
enum {
    RECORD_ATTRIBUTES = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
    RECORD_LAST_KNOWN = 84,
};

struct perf_stream;

/* Reads `size` bytes from the position of `fd`, which is `offset`; UINT64_MAX means all. */
struct perf_stream *perf_stream_new(int fd, uint64_t offset, uint64_t size);
void perf_stream_free(struct perf_stream *stream);

/* The record is aligned, and valid until the next call. It is NULL at the end, and with an error. */
struct error *perf_stream_next(struct perf_stream *stream, const struct perf_event_header **record);

/* Keeps the last record valid until the result is released, which must come before the stream is freed. */
struct perf_block *perf_stream_retain(struct perf_stream *stream);
