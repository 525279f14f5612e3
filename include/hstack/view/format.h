/* An output format, and the table of all of them. */
#pragma once

#include "hstack/view/view.h"

struct event_list;
struct run_table;

enum format_trait {
    /* What it needs. */
    FORMAT_NEEDS_SAMPLES = 1 << 0,    /* `write` reads profile->samples, not only the tallies */
    FORMAT_IS_BINARY = 1 << 1,        /* it must not go to a terminal */
    FORMAT_WRITTEN_IN_PLACE = 1 << 2, /* the file is readable during the run, and after a kill */
    FORMAT_NEEDS_COUNTERS = 1 << 3,   /* it holds every thread's counters, even without --threads */

    /* What it can show. */
    FORMAT_SHOWS_SECTIONS = 1 << 4, /* --tree, --callers, --sort and --annotate */
    FORMAT_SHOWS_THREADS = 1 << 5,  /* --threads */
    FORMAT_SHOWS_DIFF = 1 << 6,     /* --diff */
    FORMAT_IS_FLAME_GRAPH = 1 << 7, /* waiting threads can fill most of it */
    FORMAT_IS_PROSE = 1 << 8,       /* it includes the profile's notes, and may go to standard error */
    FORMAT_HAS_TIME_AXIS = 1 << 15, /* it shows, or keeps, what each thread did when */
};

/* Output that is written while the profile fills. */
struct view_stream {
    /* Writes the rest, and frees the stream. */
    struct error *(*close)(struct view_stream *stream);
};

/* Write errors on `out` are left to the caller. */
struct format {
    const char *name;
    const char *extensions[2];
    const char *magic; /* the first bytes of a binary format */
    unsigned traits;

    /* Writes a finished profile. NULL if the format is always streamed. */
    struct error *(*write)(FILE *out, const struct profile *profile, const struct view_options *options);

    /* The rest are optional. */

    /* Replaces `write` while a live target is sampled. The profile must still be empty. */
    struct error *(*open_stream)(FILE *out, struct profile *profile, const struct view_options *options,
                                 struct view_stream **stream);
    const struct format *grouped; /* replaces this format under --group */

    /* -I and -r: a format has both or neither. */
    void (*write_interval)(FILE *out, const struct profile *interval, uint64_t elapsed,
                           const struct view_options *options);
    void (*write_runs)(FILE *out, const struct run_table *runs, const struct view_options *options);

    void (*write_events)(FILE *out, const struct event_list *events); /* --list-events */
};

/* Each row is defined in the format's own file. Messages list the formats in this order. */
#define FORMAT_TABLE(ROW) \
    ROW(stacks_format) \
    ROW(report_format) \
    ROW(folded_format) \
    ROW(json_format) \
    ROW(html_format) \
    ROW(svg_format) \
    ROW(pprof_format) \
    ROW(speedscope_format) \
    ROW(perf_script_format) \
    ROW(recording_format)

#define FORMAT_DECLARATION(row) extern const struct format row;
FORMAT_TABLE(FORMAT_DECLARATION)

/* False for a NULL format. */
static inline bool format_has(const struct format *format, enum format_trait trait)
{
    return format && format->traits & trait;
}
