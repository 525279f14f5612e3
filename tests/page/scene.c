/* Turns a description into a recording, so that tests know every figure:
 *
 *     scene [single | counters | EVENT] <text >file
 *
 * Each line has, between tabs: TID, THREAD, run|queue|wait, COUNT, and its frames from the outermost in. A
 * frame is NAME, or NAME|LINE|FIRST_LINE of ./scene.c. A NAME with "libc:" before it is in libc, and a first
 * frame of "?" makes the stack incomplete, and a lone "!" unsampled. Each thread has a snapshot every 10 ms.
 * Each 1000 TIDs are a process. In place of "wait", a number is the TID of an earlier thread, whose mutex
 * this one waits for. A THREAD such as "db: idle" is the title of a process "db", of 2 MB. */
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/recording/writer.h"
#include "hstack/wait/wait.h"

#define INTERVAL (10 * MILLISECOND)

static struct thread *thread_of(struct profile *profile, pid_t tid, const char *name)
{
    struct process *process = NULL;
    VECTOR_FOR_EACH (thread, &profile->threads) {
        if ((*thread)->tid == tid)
            return *thread;
        if ((*thread)->tid / 1000 == tid / 1000)
            process = (*thread)->process;
    }
    AUTO_FREE char *own_name = text_format("%.*s", (int)strcspn(name, ":"), name);
    if (!process) {
        process = profile_add_process(profile, tid, own_name);
        process->title = strchr(name, ':') ? text_intern(name) : NULL;
        process->rss = process->title ? 2 << 20 : 0;
    }
    return profile_add_thread(profile, process, tid, own_name);
}

static uint32_t next_number(char **text, const char *separator)
{
    const char *field = strsep(text, separator);
    return field ? (uint32_t)strtoul(field, NULL, 10) : 0;
}

static struct frame frame_of(struct profile *profile, char *text)
{
    /* Interning gives each distinct frame an address of its own. */
    uint64_t address = (uintptr_t)text_intern(text);
    bool is_libc = text_starts_with(text, "libc:");
    struct site *site = profile_site(profile, profile->modules.items[is_libc], address);
    if (!site->locations) {
        site->location_count = 1;
        site->locations =
            NEW(struct location, text_intern(strsep(&text, "|") + (is_libc ? strlen("libc:") : 0)));
        site->locations->line = next_number(&text, "|");
        site->locations->function_line = next_number(&text, "|");
    }
    if (site->locations->line && !site->locations->file) {
        AUTO_FREE char *folder = get_current_dir_name();
        AUTO_FREE char *path = text_format("%s/scene.c", folder);
        site->locations->file = text_intern("scene.c");
        site->locations->path = text_intern(path);
    }
    return (struct frame){address, site};
}

static const struct trace *trace_of(struct profile *profile, char *text)
{
    enum trace_end end = TRACE_COMPLETE;
    VECTOR(struct frame) frames = {0};
    for (char *last = text; last;) {
        char *tab = memrchr(text, '\t', last == text ? strlen(text) : (size_t)(last - text));
        char *field = tab ? tab + 1 : text;
        if (strcmp(field, "?") == 0)
            end = TRACE_COPY_ENDED;
        else if (strcmp(field, "!") == 0)
            end = TRACE_UNSAMPLED_KERNEL;
        else
            VECTOR_PUSH(&frames, frame_of(profile, field));
        if (tab)
            *tab = '\0';
        last = tab;
    }
    const struct trace *trace = profile_trace(profile, frames.items, frames.count, end);
    VECTOR_FREE(&frames);
    return trace;
}

static void add_line(struct profile *profile, char *line)
{
    pid_t tid = (pid_t)next_number(&line, "\t");
    struct thread *thread = thread_of(profile, tid, strsep(&line, "\t"));
    struct tally_key key = {thread};
    const char *state = strsep(&line, "\t");
    key.state = *state == 'r' ? STATE_RUNNING : *state == 'q' ? STATE_RUNNABLE : STATE_WAITING;
    pid_t owner = (pid_t)strtol(state, NULL, 10);
    if (owner)
        key.wait = profile_wait(profile, &(struct wait){.kind = WAIT_MUTEX,
                                                        .object = thread->name,
                                                        .owner = thread_of(profile, owner, "")});
    else if (key.state == STATE_WAITING)
        key.wait = profile_wait(profile, &(struct wait){.kind = WAIT_CONDITION, .object = thread->name});
    uint32_t count = next_number(&line, "\t");
    key.trace = trace_of(profile, line);

    struct usage *usage = &thread->usage;
    usage->known = !profile->run.sampled_event; /* as in a perf.data */
    for (uint32_t i = 0; i < count; i++, usage->wall_ns += INTERVAL) {
        profile_add_sample(profile, key, usage->wall_ns + INTERVAL / 2, profile->run.single ? 0 : INTERVAL);
        usage->cpu_ns += key.state == STATE_RUNNING ? INTERVAL : 0;
    }
    profile->run.duration = MAX(profile->run.duration, usage->wall_ns);
}

/* Hardware counters, which few test machines have. The last is multiplexed. */
static void add_counters(struct profile *profile)
{
    static const struct {
        const char *name;
        uint64_t per_microsecond;
        double coverage;
    } given[] = {{"cycles", 3000, 1},
                 {"instructions", 4500, 1},
                 {"cache-references", 40, 1},
                 {"cache-misses", 10, 1},
                 {"branches", 900, 0.5}};
    VECTOR_FOR_EACH (thread, &profile->threads)
        (*thread)->counts = xcalloc(ARRAY_SIZE(given), sizeof *(*thread)->counts);
    for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
        struct event event = {text_intern(given[i].name), .named = true, .total = NO_COUNTS_YET};
        VECTOR_FOR_EACH (thread, &profile->threads) {
            uint64_t value = (*thread)->usage.cpu_ns / MICROSECOND * given[i].per_microsecond;
            (*thread)->counts[i] =
                (struct event_count){.known = true, .value = value, .coverage = given[i].coverage};
            event_count_add(&event.total, &(*thread)->counts[i]);
        }
        VECTOR_PUSH(&profile->events, event);
    }
}

int main(int count, char **arguments)
{
    struct profile *profile = profile_new();
    const char *kind = count > 1 ? arguments[1] : NULL;
    bool has_counters = kind && strcmp(kind, "counters") == 0;
    profile->run.single = kind && strcmp(kind, "single") == 0;
    profile->run.host = text_intern("db-3");
    if (!kind || has_counters)
        profile->run.interval = INTERVAL;
    else if (!profile->run.single)
        profile->run.sampled_event = text_intern(kind);

    struct recording_writer *writer;
    struct error *error = recording_writer_open(profile, STDOUT_FILENO, &writer);
    if (!error) {
        profile_add_module(profile, MODULE_FILE, "/nowhere/scene");
        profile_add_module(profile, MODULE_FILE, "/nowhere/libc.so.6");
        AUTO_FREE char *line = NULL;
        for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
            line[strcspn(line, "\n")] = '\0';
            add_line(profile, line);
        }
        deadlocks_find(profile, NULL, NULL);
        if (has_counters)
            add_counters(profile);
        error = recording_writer_close(writer);
    }
    if (error)
        fprintf(stderr, "%s\n", error->message);
    profile_free(profile);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
