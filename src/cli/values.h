/* The values of options, as people type them. An error says what is wrong; the caller adds the option. */
#pragma once

#include "hstack/view/view.h"

/* "500us", "10ms", "1.5s", "2m"; and a bare number of seconds if `may_be_bare`. */
struct error *parse_time(const char *text, bool may_be_bare, uint64_t *nanoseconds);

/* A time since the start of a run, or since midnight. */
struct moment {
    const char *text; /* NULL if none was given */
    uint64_t time;
    bool is_time_of_day;
};

/* What parse_time takes, with 0; or "23:14", "23:14:19" and "23:14:19.5". */
struct error *parse_moment(const char *text, struct moment *moment);

/* What parse_time takes, with 0 and a bare number. */
struct error *parse_time_or_zero(const char *text, uint64_t *nanoseconds);

/* "99", "99Hz", "1kHz". Returns the interval. */
struct error *parse_frequency(const char *text, uint64_t *nanoseconds);

/* At least 1. */
struct error *parse_count(const char *text, uint64_t *count);

/* Commas or white space separate the ids, as pgrep and pidof print them. The caller frees the result. */
bool looks_like_ids(const char *text);
struct error *parse_ids(const char *text, pid_t **ids, size_t *count);

struct error *parse_sort_keys(const char *text, struct view_options *view);
