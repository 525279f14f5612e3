/* Gathers the signs that a thread makes calls which a stop could cut short. */
#include "hstack/capture/stop_risk.h"

#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/memory.h"
#include "hstack/os/process_list.h"

#include <limits.h>
#include <signal.h>

/* A verdict holds this long, and a sign of harm that long. */
#define VERDICT_LASTS (10 * MILLISECOND)
#define HARM_LASTS (5 * SECOND)
/* A listing of descriptors that is older than this says nothing of a stop's premise. */
#define LISTING_LASTS SECOND
/* A program that is starting up may turn to its real work at any moment, so its verdicts are shorter. */
#define STARTING_TIME SECOND
#define STARTING_VERDICT_LASTS (MILLISECOND / 2)
/* A program that is just starting, or a thread, has yet to show what it does. */
#define YOUNGEST_PROCESS_CPU (10 * MILLISECOND)
#define YOUNGEST_THREAD (20 * MILLISECOND)
/* Most children end within this time, or last. */
#define CHILD_YOUTH (SECOND / 2)
/* A thread that does no I/O sleeps less than once in this much CPU time. */
#define LONG_RUN (100 * MILLISECOND)
/* A thread that begins to sleep after this long may have turned to long transfers, and loses the stops that
 * were planned. A shorter time would skew the shares of one that computes and sleeps by turns. */
#define LONG_WITHOUT_SLEEP SECOND
/* Looks come slowly on a crowded machine, where fewer must do after this time. */
#define LONGEST_WATCH (40 * MILLISECOND)
/* Only its sleeps show what a thread does with a blocking socket, and it may work this long between them. */
#define SOCKET_WATCH (100 * MILLISECOND)

enum {
    LOOKS = 200,
    FEWEST_LOOKS = 20,
    /* A shorter write to a pipe or a socket is cut only if it has to wait, and waits are seen. */
    LONG_WRITE = 32 << 10,
    /* A loop of read and write mostly has a smaller buffer. */
    LONG_COPY = 32 << 10,
    /* Listing a thread's descriptors takes this part of the time at most, and more while a program starts. */
    LISTING_SHARE = 100,
    STARTING_LISTING_SHARE = 2,
    /* The dynamic loader may sleep for the disk. */
    STARTING_SLEEPS = 2,
    /* A write of any size counts the whole folio that it dirties. */
    LARGEST_FOLIO = 2 << 20,
    FEW_BYTES = 1 << 20,
    USER_TICKS_PER_SYSTEM_TICK = 20,
};

static uint64_t age_of(const struct task_stat *stat)
{
    uint64_t now = clock_read(CLOCK_BOOTTIME), born = stat->start_ticks * procfs_tick_ns();
    return now - MIN(now, born);
}

static bool ignores_children_by_default(struct task_id task)
{
    static const char *const sets[] = {"SigCgt", "SigBlk", "SigIgn"};
    AUTO_FREE char *status = procfs_read_all(task, "status");
    bool by_default = status;
    for (size_t i = 0; i < ARRAY_SIZE(sets) && by_default; i++)
        by_default = !(strtoull(procfs_field(status, sets[i]), NULL, 16) >> (SIGCHLD - 1) & 1);
    return by_default;
}

static bool has_young_child(struct task_id task)
{
    struct id_list children = {0};
    process_list_children(task.pid, task.tid, &children);
    pid_t youngest = children.ids.count ? children.ids.items[children.ids.count - 1] : 0;
    VECTOR_FREE(&children.ids);
    struct task_stat child;
    return youngest && procfs_stat((struct task_id){youngest, youngest}, &child) &&
           age_of(&child) < CHILD_YOUTH;
}

/* The kernel drops an ignored signal unless its thread is being traced. If a child ends during a stop, its
 * SIGCHLD fails another thread's call with EINTR. */
static bool awaits_ignored_signal(const struct stop_risk *risk, struct task_id task)
{
    return (clock_now() < risk->forks_until || has_young_child(task)) && ignores_children_by_default(task);
}

bool stop_risk_is_known(const struct stop_risk *risk, struct task_id task, bool has_siblings)
{
    return clock_now() < risk->harmful_until || (has_siblings && awaits_ignored_signal(risk, task));
}

static void note_harm(struct stop_risk *risk, uint64_t until)
{
    risk->harmful_until = MAX(risk->harmful_until, until);
    risk->safety = SAFETY_HARMFUL;
    risk->looks = 0;
    risk->was_seen_asleep = false;
}

static void note_call(struct stop_risk *risk, const struct snapshot *snapshot)
{
    if (call_concerns_child(snapshot)) {
        risk->forks_until = clock_now() + CHILD_YOUTH;
        risk->judged_at = 0;
    }
}

static bool seldom_sleeps(const struct stop_risk *risk, uint64_t now)
{
    return !risk->slept_at || now - risk->slept_at > LONG_WITHOUT_SLEEP;
}

void stop_risk_note_switch(struct stop_risk *risk, uint64_t now)
{
    if (risk->safety == SAFETY_TOO_YOUNG)
        return;
    if (seldom_sleeps(risk, now))
        risk->judged_at = 0;
    risk->slept_at = now;
}

void stop_risk_note_sleep(struct stop_risk *risk, struct task_id task, const struct snapshot *asleep)
{
    if (!asleep->arch)
        return;
    note_call(risk, asleep);
    risk->was_seen_asleep |= asleep->call.active;
    if (sleeper_stop_effect(task, asleep) == STOP_HARMS)
        note_harm(risk, clock_now() + HARM_LASTS);
}

void stop_risk_note_stop(struct stop_risk *risk, const struct snapshot *stopped, enum call_repair repair)
{
    if (stopped->arch)
        note_call(risk, stopped);
    if (repair == REPAIR_REPEAT || repair == REPAIR_IMPOSSIBLE)
        note_harm(risk, repair == REPAIR_REPEAT ? clock_now() + HARM_LASTS : NEVER);
}

static void list_descriptors(struct stop_risk *risk, struct task_id task, unsigned share)
{
    uint64_t start = clock_now();
    if (start < risk->listed_at + share * risk->listing_time)
        return;
    bool had_no_socket = risk->listed_at && !risk->descriptors.uncounted;
    risk->descriptors = cuttable_descriptors_find(task);
    risk->listed_at = start;
    risk->listing_time = clock_now() - start;
    /* Earlier looks say nothing of what it does with that socket. */
    if (had_no_socket && risk->descriptors.uncounted) {
        risk->socket_since = start;
        risk->was_seen_asleep = false;
    }
}

static struct cuttable_descriptors descriptors_of(struct stop_risk *risk, struct task_id task)
{
    list_descriptors(risk, task, LISTING_SHARE);
    return risk->descriptors;
}

static bool has_new_socket(const struct stop_risk *risk)
{
    return risk->descriptors.uncounted && clock_now() - risk->socket_since <= SOCKET_WATCH;
}

static bool is_watched(struct stop_risk *risk, struct task_id task)
{
    uint64_t watched_for = clock_now() - risk->first_look;
    if (risk->looks < (watched_for > LONGEST_WATCH ? FEWEST_LOOKS : LOOKS))
        return false;
    return risk->was_seen_asleep || (watched_for > SOCKET_WATCH && !has_new_socket(risk)) ||
           !descriptors_of(risk, task).uncounted;
}

bool stop_risk_watch(struct stop_risk *risk, struct proc_files *proc, const struct arch *arch)
{
    struct snapshot snapshot;
    if (risk->looks++ == 0)
        risk->first_look = clock_now();
    enum proc_state state = proc_files_registers(proc, arch, &snapshot);
    if (state == PROC_ASLEEP)
        stop_risk_note_sleep(risk, proc->task, &snapshot);
    if (risk->safety == SAFETY_UNWATCHED && is_watched(risk, proc->task))
        risk->judged_at = 0;
    return state <= PROC_RUNNING && risk->safety == SAFETY_UNWATCHED && !is_watched(risk, proc->task);
}

/* They differ by no more than one part in `parts`. */
static bool are_alike(uint64_t a, uint64_t b, unsigned parts)
{
    return MAX(a, b) - MIN(a, b) <= MAX(a, b) / parts;
}

static struct task_io io_since(const struct task_io *now, const struct task_io *before)
{
    return (struct task_io){now->bytes_read - before->bytes_read, now->bytes_written - before->bytes_written,
                            now->read_calls - before->read_calls, now->write_calls - before->write_calls,
                            now->bytes_to_disk - before->bytes_to_disk};
}

/* Its long writes are taken to go to its clients, and not to its stdout or to a pipe of its own. */
static bool is_nonblocking_server(struct stop_risk *risk, struct task_id task)
{
    struct cuttable_descriptors descriptors = descriptors_of(risk, task);
    return descriptors.nonblocking_socket && !descriptors.uncounted;
}

/* sendfile and copy_file_range are cut even between files, and need not sleep. Each counts as a read and a
 * write of the same size. Until it returns, only the pages that it has dirtied show. */
static bool seems_to_copy(struct stop_risk *risk, struct task_id task, struct task_io io,
                          bool is_mostly_in_kernel)
{
    if (is_mostly_in_kernel && io.bytes_to_disk > io.bytes_written + (io.write_calls + 1) * LARGEST_FOLIO)
        return true;
    uint64_t per_call = io.bytes_written / MAX(MIN(io.read_calls, io.write_calls), 1);
    bool is_long = per_call >= LONG_COPY && are_alike(io.bytes_read, io.bytes_written, 32);
    bool is_frequent = is_mostly_in_kernel && per_call > PIPE_BUF &&
                       are_alike(io.bytes_read, io.bytes_written, 8) &&
                       are_alike(io.read_calls, io.write_calls, 8);
    bool fills_files = per_call >= FEW_BYTES && io.bytes_to_disk > io.bytes_written / 2;
    return (is_long || is_frequent) && (fills_files || !is_nonblocking_server(risk, task));
}

/* A cut read is repeated, which only wastes time. But on Arm its first argument is lost, so there any such
 * read counts, and so does time in the kernel that could be getrandom's. */
static bool seems_to_read_generator(struct stop_risk *risk, struct task_id task, struct task_io io,
                                    bool is_mostly_in_kernel)
{
    bool can_repeat = !arch_native()->find_call;
    if (io.bytes_read / MAX(io.read_calls, 1) > GENERATOR_PIECE && (is_mostly_in_kernel || !can_repeat) &&
        descriptors_of(risk, task).generator)
        return true;
    return !can_repeat && is_mostly_in_kernel && !io.write_calls && risk->looks >= FEWEST_LOOKS &&
           !risk->was_seen_asleep && !is_nonblocking_server(risk, task);
}

static bool moves_cuttable_amounts(struct stop_risk *risk, struct task_id task, struct task_io io,
                                   bool is_mostly_in_kernel)
{
    uint64_t per_write =
        (io.bytes_written - MIN(io.bytes_written, io.bytes_to_disk)) / MAX(io.write_calls, 1);
    bool writes_stream = (per_write > TERMINAL_PIECE && descriptors_of(risk, task).terminal) ||
                         (per_write > LONG_WRITE && descriptors_of(risk, task).stream);
    return seems_to_read_generator(risk, task, io, is_mostly_in_kernel) ||
           (writes_stream && !is_nonblocking_server(risk, task)) ||
           seems_to_copy(risk, task, io, is_mostly_in_kernel);
}

static bool hardly_enters_kernel(struct stop_risk *risk, struct proc_files *proc,
                                 struct stop_risk_facts facts)
{
    const struct task_stat *stat = facts.stat;
    /* One tick can fall into the kernel while any program starts. */
    uint64_t system_ticks = stat->system_ticks > 1 ? stat->system_ticks : 0;
    if (USER_TICKS_PER_SYSTEM_TICK * system_ticks >= stat->user_ticks || facts.is_mostly_in_kernel ||
        risk->io.bytes_read + risk->io.bytes_written >= FEW_BYTES)
        return false;
    uint64_t cpu = (stat->user_ticks + stat->system_ticks) * procfs_tick_ns(),
             sleeps = proc_files_sleeps(proc);
    /* A few ticks can all miss the calls on a socket, which `io` does not count. */
    return (sleeps <= facts.own_stops + STARTING_SLEEPS && cpu >= SOCKET_WATCH && !has_new_socket(risk)) ||
           (sleeps <= facts.own_stops + FEWEST_LOOKS + cpu / LONG_RUN &&
            !descriptors_of(risk, proc->task).uncounted);
}

/* The looks can miss short sleeps. With a blocking socket, those may be parts of one long call. */
static void watch_again_if_it_slept(struct stop_risk *risk, struct proc_files *proc, uint64_t own_stops)
{
    if (risk->was_seen_asleep ||
        (risk->looks && !(is_watched(risk, proc->task) && descriptors_of(risk, proc->task).uncounted)))
        return;
    uint64_t sleeps = proc_files_sleeps(proc);
    sleeps -= MIN(sleeps, own_stops);
    if (!risk->looks || sleeps > risk->sleeps + STOPS_UNDER_WAY) {
        risk->sleeps = sleeps;
        risk->looks = 0;
    }
}

static enum stop_safety judge(struct stop_risk *risk, struct proc_files *proc, struct stop_risk_facts facts)
{
    struct task_io io = risk->io;
    proc_files_io(proc, &io);
    struct task_io recent = io_since(&io, &risk->io);
    risk->io = io;
    if (moves_cuttable_amounts(risk, proc->task, recent, facts.is_mostly_in_kernel))
        note_harm(risk, clock_now() + HARM_LASTS);
    /* The next verdict may fall between two children, or within posix_spawn, which blocks every signal. */
    if (facts.has_siblings && awaits_ignored_signal(risk, proc->task))
        note_harm(risk, clock_now() + CHILD_YOUTH);
    if (clock_now() < risk->harmful_until)
        return SAFETY_HARMFUL;
    watch_again_if_it_slept(risk, proc, facts.own_stops);
    uint64_t age = age_of(facts.stat), process_cpu = clock_read(facts.process_clock);
    if (age < YOUNGEST_THREAD || process_cpu < YOUNGEST_PROCESS_CPU) {
        /* Its sleeps so far were those of starting up. */
        risk->was_seen_asleep = false;
        return SAFETY_TOO_YOUNG;
    }
    if (risk->is_starting && process_cpu < STARTING_TIME)
        list_descriptors(risk, proc->task, STARTING_LISTING_SHARE);
    if (!is_watched(risk, proc->task) && hardly_enters_kernel(risk, proc, facts))
        return SAFETY_CERTAIN;
    return is_watched(risk, proc->task) ? SAFETY_LIKELY : SAFETY_UNWATCHED;
}

enum stop_safety stop_risk_judge(struct stop_risk *risk, struct proc_files *proc,
                                 struct stop_risk_facts facts)
{
    uint64_t now = clock_now();
    risk->is_starting = age_of(facts.stat) < STARTING_TIME;
    uint64_t lasts = risk->is_starting ? STARTING_VERDICT_LASTS : VERDICT_LASTS;
    if (!risk->judged_at || now - risk->judged_at > lasts) {
        risk->safety = judge(risk, proc, facts);
        risk->judged_at = now;
    }
    return risk->safety;
}

struct stop_premise stop_risk_premise(const struct stop_risk *risk, uint64_t voluntary_switches,
                                      uint64_t due_at)
{
    uint64_t now = clock_now();
    uint64_t most_sleeps = seldom_sleeps(risk, now) ? voluntary_switches + STOPS_UNDER_WAY : UINT64_MAX;
    bool is_listed = now < risk->listed_at + LISTING_LASTS + LISTING_SHARE * risk->listing_time;
    /* A starting program may open a blocking socket, which only the next verdict would find. */
    return (struct stop_premise){.is_set = true,
                                 .expires_at = risk->is_starting ? due_at : NEVER,
                                 .io = risk->io,
                                 .descriptors = is_listed ? risk->descriptors : ALL_CUTTABLE_DESCRIPTORS,
                                 .most_sleeps = most_sleeps};
}

bool stop_premise_holds(const struct stop_premise *premise, struct proc_files *proc)
{
    if (premise->most_sleeps != UINT64_MAX && proc_files_sleeps(proc) > premise->most_sleeps)
        return false;
    struct task_io io = premise->io;
    proc_files_io(proc, &io);
    /* The caller keeps the thread off its CPU, so there is no time for a new listing. */
    struct stop_risk risk = {.descriptors = premise->descriptors, .listed_at = NEVER};
    return !moves_cuttable_amounts(&risk, proc->task, io_since(&io, &premise->io), false) &&
           clock_now() <= premise->expires_at;
}
