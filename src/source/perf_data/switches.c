/* Pairs each switch out of a thread with its next switch in. */
#include "switches.h"

#include "hstack/symbolize/resolve.h"

#include <inttypes.h>

enum { MOST_PIECES = 4096 };

struct switch_state {
    uint64_t key;     /* the tid */
    uint64_t left_at; /* 0 while it runs */
    enum thread_state state;
    const struct trace *trace; /* NULL unless this switch was sampled */
    uint64_t runs_since, run_time;
};

struct trace_wait {
    const struct trace *key;
    const struct wait *wait; /* NULL if unknown */
};

/* The fields of the tracepoint sched:sched_switch on a 64-bit kernel. */
struct sched_switch {
    uint64_t common;
    char prev_comm[16];
    int32_t prev_pid, prev_prio;
    int64_t prev_state;
    char next_comm[16];
    int32_t next_pid, next_prio;
};

/* A higher bit of prev_state marks preemption. */
enum { SLEEPING_STATES = 0xff };

static bool is_sched_switch(const struct perf_file_event *event)
{
    return event->attributes.type == PERF_TYPE_TRACEPOINT &&
           text_starts_with(event->name, "sched:sched_switch");
}

bool switches_are_sampled_by(const struct perf_file_event *event)
{
    return is_sched_switch(event) || (event->attributes.type == PERF_TYPE_SOFTWARE &&
                                      event->attributes.config == PERF_COUNT_SW_CONTEXT_SWITCHES);
}

bool switches_have_records(const struct perf_facts *facts)
{
    VECTOR_FOR_EACH (event, &facts->events)
        if ((*event)->attributes.context_switch)
            return true;
    return false;
}

bool switches_give_waits(const struct perf_facts *facts)
{
    VECTOR_FOR_EACH (event, &facts->events)
        if (is_sched_switch(*event) && (*event)->attributes.sample_type & PERF_SAMPLE_RAW)
            return true;
    return switches_have_records(facts);
}

/* NULL for the idle task, for one that has exited, and for one that is not selected. */
static struct task *find_task(struct switches *switches, pid_t pid, pid_t tid)
{
    struct task_table *table = &switches->replay->table;
    if (pid <= 0 || tid <= 0)
        return NULL;
    struct task *task = task_table_add_task(table, task_table_add_program(table, pid), tid);
    return task->selected && !task->ended ? task : NULL;
}

/* The kernel's function for a system call has its name: __x64_sys_read, __arm64_sys_read, __do_sys_read. */
static const char *system_call_of(const struct trace *trace)
{
    for (size_t i = 0; i < trace->depth && trace->frames[i].site->module->kind == MODULE_KERNEL; i++) {
        struct site *site = trace->frames[i].site;
        site_resolve(site);
        const char *function = site->locations[0].function;
        const char *name = function && text_starts_with(function, "__") ? strstr(function, "_sys_") : NULL;
        if (name && text_lists("x64 ia32 arm64 se do",
                               text_intern_length(function + 2, (size_t)MAX(name - function - 2, 0)))) {
            name += strlen("_sys_");
            return text_intern_length(name, strcspn(name, "."));
        }
    }
    return NULL;
}

static const struct wait *wait_of(struct switches *switches, const struct trace *trace)
{
    size_t known = switches->waits_by_trace.count;
    struct trace_wait *row = TABLE_ROW(&switches->waits_by_trace, trace);
    const char *call = switches->waits_by_trace.count > known ? system_call_of(trace) : NULL;
    if (call)
        row->wait = profile_wait(switches->replay->profile, &(struct wait){.call = call});
    return row->wait;
}

static void add_wait(struct switches *switches, const struct switch_state *thread, uint64_t end)
{
    struct replay *replay = switches->replay;
    struct task *task = task_table_task(&replay->table, (pid_t)thread->key);
    if (!task || task->ended || end <= thread->left_at)
        return;
    /* Among lost records, the thread may have run and left again from elsewhere. */
    const struct trace *trace = thread->trace && switches->lost_at < thread->left_at
                                    ? thread->trace
                                    : profile_trace(replay->profile, NULL, 0, TRACE_NOT_RECORDED);
    struct tally_key key = {task_table_show(&replay->table, task), trace, .state = thread->state};
    if (thread->state == STATE_WAITING)
        key.wait = wait_of(switches, trace);
    uint64_t time = thread->left_at - MIN(thread->left_at, replay->start_time), left = end - thread->left_at;
    uint64_t piece = replay->profile->run.interval;
    piece *= piece ? left / piece / MOST_PIECES + 1 : 0;
    while (left) {
        uint64_t weight = piece ? MIN(left, piece - time % piece) : left;
        profile_add_sample(replay->profile, key, time, weight);
        time += weight;
        left -= weight;
    }
    switches->waits++;
    replay->samples++;
}

static void switch_out(struct switches *switches, struct switch_state *thread, uint64_t time,
                       bool is_preempted)
{
    switches->unended += thread->left_at != 0;
    if (thread->runs_since && time > thread->runs_since)
        thread->run_time += time - thread->runs_since;
    thread->runs_since = 0;
    thread->left_at = time;
    thread->state = is_preempted ? STATE_RUNNABLE : STATE_WAITING;
}

static void switch_in(struct switches *switches, struct switch_state *thread, uint64_t time)
{
    if (thread->left_at)
        add_wait(switches, thread, time);
    *thread = (struct switch_state){thread->key, .runs_since = time, .run_time = thread->run_time};
}

void switches_take_record(struct switches *switches, const struct perf_event_attr *attributes,
                          const struct perf_event_header *record)
{
    struct record_task id = perf_record_task(attributes, record);
    if (!find_task(switches, id.pid, id.tid))
        return;
    struct switch_state *thread = TABLE_ROW(&switches->threads, (uint64_t)id.tid);
    uint64_t time = perf_record_time(attributes, record);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        switch_out(switches, thread, time, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    else
        switch_in(switches, thread, time);
}

/* False if this kernel has another layout, or its ids are those of another PID namespace. */
static bool read_sched_switch(const struct perf_sample *sample, struct sched_switch *fields)
{
    if (sample->raw_size < sizeof *fields || sample->raw_size >= sizeof *fields + sizeof(uint64_t))
        return false;
    memcpy(fields, sample->raw, sizeof *fields);
    return fields->prev_pid == sample->tid || sample->tid < 0;
}

void switches_take_sample(struct switches *switches, const struct perf_file_event *event,
                          const struct perf_sample *sample)
{
    struct sched_switch fields;
    bool is_switch =
        !switches->has_switch_records && is_sched_switch(event) && read_sched_switch(sample, &fields);
    struct task *task = find_task(switches, sample->pid, sample->tid);
    if (task) {
        struct switch_state *thread = TABLE_ROW(&switches->threads, (uint64_t)sample->tid);
        thread->trace = replay_trace(switches->replay, task->program, &event->attributes, sample);
        if (is_switch)
            switch_out(switches, thread, sample->time, !(fields.prev_state & SLEEPING_STATES));
    }
    struct switch_state *next = is_switch ? TABLE_FIND(&switches->threads, (uint64_t)fields.next_pid) : NULL;
    if (next)
        switch_in(switches, next, sample->time);
}

uint64_t switches_take_run_time(struct switches *switches, const struct perf_sample *sample)
{
    struct switch_state *thread = TABLE_ROW(&switches->threads, (uint64_t)sample->tid);
    uint64_t time = thread->run_time;
    if (thread->runs_since && sample->time > thread->runs_since)
        time += sample->time - thread->runs_since;
    switches->unended += thread->left_at != 0;
    *thread = (struct switch_state){thread->key, .runs_since = sample->time};
    return time;
}

void switches_forget(struct switches *switches, pid_t tid)
{
    struct switch_state *thread = TABLE_FIND(&switches->threads, (uint64_t)tid);
    if (!thread)
        return;
    switches->unended += thread->left_at != 0;
    TABLE_REMOVE(&switches->threads, thread);
}

void switches_finish(struct switches *switches, uint64_t end_time)
{
    /* Where switches in are missing, a thread that seems to wait may have been running. */
    bool sees_all = switches->has_switch_records || (switches->waits && !switches->unended);
    VECTOR_FOR_EACH (thread, &switches->threads)
        if (thread->left_at && sees_all)
            add_wait(switches, thread, end_time);
    TABLE_FREE(&switches->threads);
    TABLE_FREE(&switches->waits_by_trace);
    if (switches->unended)
        profile_note(switches->replay->profile,
                     "%" PRIu64 " of %" PRIu64 " waits are left out, as the file lacks their end%s",
                     switches->unended, switches->unended + switches->waits,
                     switches->has_switch_records ? "" : "; perf record --switch-events saves it");
}
