/* A made-up profile with one of everything that a recording keeps. */
#pragma once

#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/model/profile.h"

#include <signal.h>

#define TEXT text_intern
#define TICK (10 * MILLISECOND)

static struct frame frame_in(struct profile *profile, struct module *module, uint64_t address,
                             const char *function, const char *inlined)
{
    struct site *site = profile_site(profile, module, address);
    site->function_start = address & ~UINT64_C(0xff);
    site->locations = xcalloc(2, sizeof *site->locations);
    if (inlined)
        site->locations[site->location_count++] =
            (struct location){TEXT(inlined), TEXT("a.h"), TEXT("/src/a.h"), 7, 5};
    if (function)
        site->locations[site->location_count] =
            (struct location){TEXT(function), TEXT("a.c"), TEXT("/src/a.c"), address % 251, 3};
    site->location_count++;
    return (struct frame){0x55d000000000 + address, site};
}

static void add_facts(struct profile *profile)
{
    profile->run = (struct run_facts){
        false, NULL, 1700000000 * SECOND, 2 * SECOND, SECOND, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    profile->total = (struct usage){true, true, 9 * SECOND, 8 * SECOND, 7, 6, 5, 4, 3, 2, 1, 11, 12};
    VECTOR_PUSH(&profile->events,
                (struct event){.name = TEXT("cycles"), .unavailable = TEXT("no PMU"), .named = true});
    VECTOR_PUSH(&profile->events, (struct event){.name = TEXT("task-clock"),
                                                 .gap = TEXT("too many"),
                                                 .user_only = true,
                                                 .is_time = true,
                                                 .total = {true, true, 99, 0.25}});
    profile_note(profile, "a note with \xff and </script>");

    struct process *server = profile_add_process(profile, 4081, "server");
    profile->run.host = TEXT("db-3");
    profile->run.children_cpu_ns = 20 * SECOND;
    profile->run.trigger = TEXT("--when cpu:80: 97% CPU");
    profile->run.triggered_at = SECOND;
    server->title = TEXT("server: idle");
    server->rss = 5 << 20;
    server->first_rss = 3 << 20;
    profile_add_thread(profile, server, 4081, "server");
    struct thread *worker = profile_add_thread(profile, server, 4082, "worker");
    profile_add_thread(profile, profile_add_process(profile, 5000, "other"), 5000, "a;\"b\"\n\xfe")->signal =
        SIGSEGV;
    worker->state_letter = 'S';
    worker->usage = (struct usage){true, true, 2 * SECOND, SECOND, 1, 2, 3, 4, 5, 6, 7, 8, 15};
    worker->counts = xcalloc(2, sizeof *worker->counts);
    worker->counts[1] = (struct event_count){true, true, UINT64_MAX, 1.0 / 3};
}

static void add_deadlock(struct profile *profile, const struct trace *trace)
{
    struct thread **threads = profile->threads.items;
    struct deadlock *deadlock = VECTOR_PUSH(&profile->deadlocks, (struct deadlock){0});
    for (size_t i = 0; i < 2; i++) {
        struct wait wait = {TEXT("futex"),      TEXT(i ? "left" : "right"),
                            TEXT("a < b"),      0x4000 + i,
                            threads[1 - i],     trace,
                            .kind = WAIT_MUTEX, i};
        struct tally_key key = {threads[i], trace, profile_wait(profile, &wait), STATE_WAITING};
        profile_add_sample(profile, key, 2 * SECOND, 7);
        VECTOR_PUSH(&deadlock->members, threads[i]->latest);
    }
}

/* A wait with a chain of other ends, in a deadlock with a process that is not in the profile. */
static void add_peer_deadlock(struct profile *profile, const struct trace *trace)
{
    struct thread *thread =
        profile_add_thread(profile, profile_add_process(profile, 6000, "job"), 6000, "job");
    const struct peer chain[] = {
        {TEXT("the pipe is full"), TEXT("reader"), TEXT("gzip\n"), TEXT("waits in wait4"), .pid = 6001, 6002},
        {NULL, TEXT("child"), TEXT("job"), TEXT("waits in write"), .depth = 1, 6000, 6000},
        {TEXT("and 2 more, not shown")},
    };
    const struct peer outsider = {NULL, NULL, chain->name, chain->activity, TEXT("reap"), TEXT("gzip.c"), 88,
                                  0,    6001, 6002};
    struct wait wait = {TEXT("write"), TEXT("fd 1 (pipe 4711)"),
                        .peers = profile_peers(profile, chain, ARRAY_SIZE(chain)), WAIT_DESCRIPTOR};
    profile_add_sample(profile,
                       (struct tally_key){thread, trace, profile_wait(profile, &wait), STATE_WAITING},
                       2 * SECOND, 7);
    struct deadlock *deadlock = VECTOR_PUSH(
        &profile->deadlocks, (struct deadlock){.outsiders = profile_peers(profile, &outsider, 1)});
    VECTOR_PUSH(&deadlock->members, thread->latest);
}

/* Five snapshots in two ticks, which a listening writer writes at once as they are far apart, and three more.
 */
static void add_everything(struct profile *profile)
{
    add_facts(profile);
    struct thread **threads = profile->threads.items;
    struct module *exe = profile_add_module(profile, MODULE_FILE, "/opt/server");
    exe->build_id = (struct build_id){3, {1, 2, 3}};
    exe->modified_at = 1600000000 * SECOND;
    struct module *libc = profile_add_module(profile, MODULE_FILE, "/lib/libc.so.6");
    struct frame busy[] = {frame_in(profile, exe, 0x1140, "parse", "peek"),
                           frame_in(profile, exe, 0x1240, "main", NULL)};
    struct frame stuck[] = {frame_in(profile, libc, 0x9010, NULL, NULL), busy[1]};
    stuck[1].pc += 0x1000; /* as in another process */
    const struct trace *running = profile_trace(profile, busy, 2, TRACE_COMPLETE);
    const struct trace *empty = profile_trace(profile, NULL, 0, TRACE_TRACED);

    profile_add_sample(profile, (struct tally_key){threads[0], running}, 500, TICK);
    profile_add_sample(profile, (struct tally_key){threads[1], running, NULL, STATE_RUNNABLE}, 400, TICK);
    profile_add_sample(profile, (struct tally_key){threads[2], empty}, 400, 3);
    error_free(profile_end_tick(profile));

    threads[1]->name = TEXT("renamed");
    threads[1]->process->name = TEXT("after-exec");
    threads[1]->usage.user_ns = 0; /* its share can fall */
    libc->problem = TEXT("its debug file is of another build");
    const struct trace *incomplete = profile_trace(profile, stuck, 1, TRACE_NO_UNWIND_INFO);
    profile_add_sample(profile, (struct tally_key){threads[2], incomplete}, SECOND, 3);
    profile_end_thread(profile, threads[2]);
    profile_add_linked_sample(profile, (struct tally_key){threads[0], running}, SECOND, TICK, LINK_NO_SLEEP);
    error_free(profile_end_tick(profile));

    threads[2]->usage = (struct usage){.known = true, .wall_ns = SECOND};
    add_deadlock(profile, profile_trace(profile, stuck, 2, TRACE_COMPLETE));
    struct call_list *detail = threads[0]->detail = NEW(struct call_list, .end = TRACE_COMPLETE);
    VECTOR_PUSH(&detail->list, (struct call){stuck[0].pc, stuck[0].site, stuck[0].site->locations});
    VECTOR_PUSH(&detail->list,
                (struct call){busy[0].pc, busy[0].site, &busy[0].site->locations[1], .kind = CALL_TAIL});
    add_peer_deadlock(profile, incomplete);
}
