/* Reads the command line. options_check.c decides what the options mean together. */
#include "options.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/nearest.h"
#include "hstack/base/text.h"
#include "named_target.h"
#include "values.h"

#include <errno.h>
#include <getopt.h>
#include <sys/stat.h>

enum {
    POSITIONAL = 1,
    CHILDREN = 256,
    METHOD,
    STOP,
    SAMPLE_ON,
    THREADS,
    TOP,
    LIST_EVENTS,
    ON_CPU_ONLY,
    OFF_CPU_ONLY,
    GROUP,
    LINES,
    SORT,
    TREE,
    CALLERS,
    ANNOTATE,
    DIFF,
    NO_ARGS,
    STRINGS,
    NATIVE,
    TASKS,
    SOURCE_DIR,
    NO_SOURCE,
    EXE,
    SYSROOT,
    DEBUG_DIR,
    DEBUGINFOD,
    STALLS,
    FROM,
    TO,
    WHEN,
    BEFORE,
    AFTER,
    CAPTURES,
};

static const char short_options[] = "-:p:t:aG:n:i:F:d:c:f:o:I:e:r:gqhV";

static const struct option long_options[] = {
    {"pid", 1, NULL, 'p'},
    {"tid", 1, NULL, 't'},
    {"children", 0, NULL, CHILDREN},
    {"all", 0, NULL, 'a'},
    {"cgroup", 1, NULL, 'G'},
    {"count", 1, NULL, 'n'},
    {"interval", 1, NULL, 'i'},
    {"freq", 1, NULL, 'F'},
    {"duration", 1, NULL, 'd'},
    {"method", 1, NULL, METHOD},
    {"stop", 0, NULL, STOP},
    {"sample-on", 1, NULL, SAMPLE_ON},
    {"period", 1, NULL, 'c'},
    {"format", 1, NULL, 'f'},
    {"output", 1, NULL, 'o'},
    {"threads", 0, NULL, THREADS},
    {"every", 1, NULL, 'I'},
    {"top", 0, NULL, TOP},
    {"event", 1, NULL, 'e'},
    {"list-events", 0, NULL, LIST_EVENTS},
    {"repeat", 1, NULL, 'r'},
    {"on-cpu", 0, NULL, ON_CPU_ONLY},
    {"off-cpu", 0, NULL, OFF_CPU_ONLY},
    {"group", 0, NULL, GROUP},
    {"lines", 0, NULL, LINES},
    {"sort", 1, NULL, SORT},
    {"tree", 0, NULL, TREE},
    {"callers", 0, NULL, CALLERS},
    {"annotate", 1, NULL, ANNOTATE},
    {"diff", 1, NULL, DIFF},
    {"stalls", 0, NULL, STALLS},
    {"from", 1, NULL, FROM},
    {"to", 1, NULL, TO},
    {"when", 1, NULL, WHEN},
    {"before", 1, NULL, BEFORE},
    {"after", 1, NULL, AFTER},
    {"captures", 1, NULL, CAPTURES},
    {"no-args", 0, NULL, NO_ARGS},
    {"strings", 0, NULL, STRINGS},
    {"native", 0, NULL, NATIVE},
    {"tasks", 0, NULL, TASKS},
    {"source-dir", 1, NULL, SOURCE_DIR},
    {"no-source", 0, NULL, NO_SOURCE},
    {"exe", 1, NULL, EXE},
    {"sysroot", 1, NULL, SYSROOT},
    {"debug-dir", 1, NULL, DEBUG_DIR},
    {"debuginfod", 0, NULL, DEBUGINFOD},
    {"quiet", 0, NULL, 'q'},
    {"help", 0, NULL, 'h'},
    {"version", 0, NULL, 'V'},
    {0},
};

static struct error *add_ids(struct selection *selection, const char *text, bool are_threads)
{
    AUTO_FREE pid_t *ids = NULL;
    size_t count;
    struct error *error = parse_ids(text, &ids, &count);
    for (size_t i = 0; i < count; i++) {
        if (are_threads)
            VECTOR_PUSH(&selection->tids, ids[i]);
        else
            VECTOR_PUSH(&selection->pids, ids[i]);
    }
    return error;
}

static struct error *add_target(struct options *options, const char *text)
{
    if (looks_like_ids(text))
        return error_wrap(add_ids(&options->selection, text, false), "%s", text);
    if (!*text)
        return error_new(EINVAL, "the target is empty. Did pidof or pgrep find nothing?");
    VECTOR_PUSH(&options->words, text);
    return NULL;
}

static struct error *check_path(const char *path, bool is_folder)
{
    struct stat status;
    if (stat(path, &status))
        return error_new(errno, "%s", strerror(errno));
    return S_ISDIR(status.st_mode) == is_folder
               ? NULL
               : error_new(EINVAL, is_folder ? "that is not a folder" : "that is a folder");
}

static struct error *set_method(struct options *options, const char *name)
{
    static const char *const names[] = {
        [METHOD_AUTO] = "auto", [METHOD_PTRACE] = "ptrace", [METHOD_TIMER] = "timer"};
    for (options->sampler.method = 0; options->sampler.method < ARRAY_SIZE(names); options->sampler.method++)
        if (strcasecmp(name, names[options->sampler.method]) == 0)
            return NULL;
    return error_new(EINVAL, "unknown method (use auto, ptrace or timer)");
}

static struct error *set_interval(struct options *options, int key, const char *text)
{
    uint64_t before = options->sampler.interval, *interval = &options->sampler.interval;
    struct error *error = key == 'F' ? parse_frequency(text, interval) : parse_time(text, false, interval);
    if (!error && before && before != *interval)
        return error_new(EINVAL, "the rate is given twice; -i and -F are two ways to say it");
    if (!error && *interval < SHORTEST_INTERVAL)
        return error_new(EINVAL, "the fastest rate is -i 50us, or -F 20000");
    return error;
}

static struct error *set_states(struct options *options, enum state_filter states)
{
    if (options->view.states != ALL_STATES && options->view.states != states)
        return error_new(EINVAL,
                         "--on-cpu and --off-cpu exclude each other; without either, all snapshots count");
    options->view.states = states;
    return NULL;
}

static void add_events(struct options *options, const char *list)
{
    AUTO_FREE char *joined = options->events ? text_format("%s,%s", options->events, list) : xstrdup(list);
    options->events = text_intern(joined);
}

static struct error *take_value(struct options *options, int key, const char *value)
{
    switch (key) {
    case 'p':
    case 't':
        return add_ids(&options->selection, value, key == 't');
    case 'n':
        return parse_count(value, &options->sampler.count);
    case 'i':
    case 'F':
        return set_interval(options, key, value);
    case 'd':
        return parse_time(value, true, &options->duration);
    case 'c':
        return parse_count(value, &options->period);
    case 'f':
        return format_by_name(value, &options->format);
    case 'I':
        return parse_time(value, false, &options->every);
    case 'r':
        return parse_count(value, &options->repeat);
    case FROM:
    case TO:
        return parse_moment(value, key == FROM ? &options->from : &options->to);
    case WHEN:
        return condition_add(&options->watch, value);
    case BEFORE:
    case AFTER:
        options->watch.other_option = key == BEFORE ? "--before" : "--after";
        return parse_time_or_zero(value, key == BEFORE ? &options->watch.before : &options->watch.after);
    case CAPTURES:
        options->watch.other_option = "--captures";
        options->watch.captures = 0;
        return strcmp(value, "0") == 0 ? NULL : parse_count(value, &options->watch.captures);
    case METHOD:
        return set_method(options, value);
    case SORT:
        return parse_sort_keys(value, &options->view);
    case SOURCE_DIR:
        return check_path(*VECTOR_PUSH(&options->view.source.folders, value), true);
    case DEBUG_DIR:
        return check_path(*VECTOR_PUSH(&options->debug.folders, value), true);
    case SYSROOT:
        return check_path(options->sysroot = value, true);
    case EXE:
        return check_path(options->exe = value, false);
    case 'e':
        add_events(options, value);
        break;
    default:
        *(key == 'G'         ? &options->selection.cgroup
          : key == 'o'       ? &options->output
          : key == SAMPLE_ON ? &options->sample_on
          : key == DIFF      ? &options->diff
                             : &options->view.annotate) = value;
    }
    return *value ? NULL : error_new(EINVAL, "the value is empty");
}

static struct error *take_flag(struct options *options, int key)
{
    const struct {
        int key;
        bool *flag;
    } flags[] = {
        {'a', &options->selection.all},
        {CHILDREN, &options->selection.children},
        {STOP, &options->sampler.may_harm},
        {THREADS, &options->view.threads},
        {TOP, &options->top},
        {GROUP, &options->view.group},
        {LINES, &options->view.lines},
        {STALLS, &options->view.stalls},
        {TREE, &options->view.tree},
        {CALLERS, &options->view.callers},
        {STRINGS, &options->sampler.detail.strings},
        {NATIVE, &options->debug.native_only},
        {TASKS, &options->view.tasks},
        {NO_SOURCE, &options->view.source.disabled},
        {DEBUGINFOD, &options->debug.debuginfod},
        {'q', &options->quiet},
    };
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        *flags[i].flag |= flags[i].key == key;
    if (key == NO_ARGS)
        options->sampler.detail.arguments = false;
    if (key == 'h' || key == 'V' || key == LIST_EVENTS)
        options->action = key == 'h' ? ACTION_HELP : key == 'V' ? ACTION_VERSION : ACTION_LIST_EVENTS;
    return key == ON_CPU_ONLY || key == OFF_CPU_ONLY
               ? set_states(options, key == ON_CPU_ONLY ? ON_CPU : OFF_CPU)
               : NULL;
}

static struct error *unknown_option(const char *word)
{
    if (!text_starts_with(word, "--"))
        return error_new(EINVAL, "%s: unknown option -%c (see hstack --help)", word, optopt);
    if (optopt)
        return error_new(EINVAL, "%s: this option takes no value", word);
    AUTO_FREE char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    struct nearest nearest = {.wanted = name};
    for (const struct option *option = long_options; option->name; option++)
        nearest_offer(&nearest, option->name);
    AUTO_FREE char *similar = nearest_list(&nearest);
    return error_new(EINVAL,
                     similar ? "%s: unknown option (nearest: %s)" : "%s: unknown option (see hstack --help)",
                     word, similar);
}

static struct error *take_option(struct options *options, int key, int long_index, const char *word)
{
    if (key == POSITIONAL)
        return add_target(options, word);
    if (key == '?')
        return unknown_option(word);
    if (key == ':')
        return error_new(EINVAL, "%s needs a value (see hstack --help)", word);
    if (!optarg)
        return take_flag(options, key);
    struct error *error = take_value(options, key, optarg);
    return long_index < 0 ? error_wrap(error, "-%c %s", key, optarg)
                          : error_wrap(error, "--%s %s", long_options[long_index].name, optarg);
}

static struct error *complete(struct options *options)
{
    VECTOR_FOR_EACH (word, &options->words) {
        struct error *error = named_target_add(options, *word);
        if (error)
            return error;
    }
    return options_check(options);
}

static struct error *complete_list_events(struct options *options)
{
    if (options->output)
        return error_new(EINVAL, "--list-events writes to standard output: redirect it, in place of -o");
    if (options->command || options_select_processes(options))
        return error_new(EINVAL,
                         "--list-events takes words to look for, and no target. For a number, use -e.");
    VECTOR_FOR_EACH (word, &options->words)
        add_events(options, *word);
    return NULL;
}

struct error *options_parse(int count, char **arguments, struct options *options)
{
    *options = (struct options){.sampler.detail.arguments = true,
                                .watch = {.before = 5 * SECOND, .after = 2 * SECOND, .captures = 1},
                                .view.as_gstack = text_lists("gstack pstack", basename(arguments[0]))};
    options->debug.native_only = options->view.as_gstack;
    optind = 0;
    for (;;) {
        int long_index = -1;
        const char *word = arguments[MAX(optind, 1)];
        optarg = NULL;
        int key = getopt_long(count, arguments, short_options, long_options, &long_index);
        if (key == -1) {
            options->command = word && strcmp(word, "--") == 0 ? arguments + optind : NULL;
            if (options->action == ACTION_LIST_EVENTS)
                return complete_list_events(options);
            return options->action == ACTION_SHOW ? complete(options) : NULL;
        }
        struct error *error = take_option(options, key, long_index, word);
        if (error)
            return error;
    }
}

void options_free(struct options *options)
{
    VECTOR_FREE(&options->words);
    VECTOR_FREE(&options->selection.pids);
    VECTOR_FREE(&options->selection.tids);
    VECTOR_FREE(&options->view.source.folders);
    VECTOR_FREE(&options->debug.folders);
}
