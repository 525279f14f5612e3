/* The command line, checked and complete. */
#pragma once

#include "condition.h"
#include "formats.h"
#include "hstack/base/clock.h"
#include "hstack/model/selection.h"
#include "hstack/source/sampler.h"
#include "hstack/symbolize/debug_search.h"
#include "hstack/view/view.h"
#include "values.h"

enum { EXIT_UNREAD = 1, EXIT_USAGE = 2 };

#define USUAL_INTERVAL (10 * MILLISECOND)
#define SHORTEST_INTERVAL (50 * MICROSECOND)

enum action { ACTION_SHOW, ACTION_HELP, ACTION_VERSION, ACTION_LIST_EVENTS };

struct options {
    enum action action;

    struct selection selection;
    char **command;             /* ends with NULL */
    VECTOR(const char *) words; /* the targets that are not ids; each becomes one of the next two */
    const char *file;
    const char *process_name; /* the last one; its processes are in the selection */

    bool sampling; /* else one snapshot */
    struct sampler_options sampler;
    uint64_t duration; /* 0 for no limit */
    const char *sample_on;
    uint64_t period;
    struct moment from, to;
    struct watch_options watch;

    const struct format *format; /* NULL until it is chosen by the target and the terminal */
    const char *output;
    struct view_options view;
    const char *diff;
    const char *events;
    uint64_t every;
    uint64_t table_count; /* -n beside -I; 0 for no limit */
    uint64_t repeat;
    bool top;
    bool quiet;
    bool adds_report; /* on standard error, beside stacks that were not asked for by name */

    const char *exe, *sysroot;
    struct debug_search debug;
};

/* Every error is a usage error, but for ESRCH: a name that matches nothing. */
struct error *options_parse(int count, char **arguments, struct options *options);
void options_free(struct options *options);

/* Whether any process is selected beside the command. */
bool options_select_processes(const struct options *options);

/* Refuses options that contradict each other, and fills in what they imply. */
struct error *options_check(struct options *options);
