/* Walks the lists of interpreters and thread states, which other threads may be changing. */
#include "threads.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "object.h"

#include <pthread.h>

/* These also end a list that loops. */
enum { MOST_INTERPRETERS = 1024, MOST_STATES = 1 << 16, LARGEST_TID = 1 << 22 };

/* The list is read again after this many times as long as that took, but no sooner than SHORTEST_PAUSE. */
enum { PAUSE_FACTOR = 1000 };
#define SHORTEST_PAUSE (20 * MILLISECOND)

/* The main thread's tid is known, and shows which of the C libraries' layouts this is. */
static uint32_t find_tid_offset(struct object_reader *reader, uint64_t main_thread, pid_t pid)
{
    static const uint32_t offsets[] = {0x2d0 /* glibc, x86-64 */, 0xd0 /* glibc, aarch64 */,
                                       0x30 /* musl, x86-64 */, 0x20 /* musl, aarch64 */};
    for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
        if (page_cache_number(&reader->memory, main_thread + offsets[i], sizeof pid) == (uint64_t)pid)
            return offsets[i];
    return 0;
}

/* Early releases of 3.11 keep the parent's native id after a fork, so that is the second choice there. */
static pid_t tid_of(struct python_threads *threads, struct object_reader *reader, uint64_t state)
{
    const struct python_build *build = threads->build;
    const struct python_layout *at = &build->offsets;
    if (build->minor <= 11 && !threads->tid_offset)
        threads->tid_offset = find_tid_offset(
            reader, object_word(reader, build->runtime, at->runtime_main_thread), threads->space->inner_pid);
    uint64_t pthread = object_word(reader, state, at->thread_id);
    uint64_t tid = threads->tid_offset ? page_cache_number(&reader->memory, pthread + threads->tid_offset, 4)
                   : at->thread_native_id ? object_word(reader, state, at->thread_native_id)
                                          : 0;
    return tid <= LARGEST_TID ? (pid_t)tid : 0;
}

static void add_state(struct python_threads *threads, struct object_reader *reader, uint64_t state)
{
    pid_t tid = tid_of(threads, reader, state);
    if (!tid)
        return;
    struct python_thread *thread = TABLE_ROW(&threads->table, (uint64_t)tid);
    size_t slot = 0;
    while (slot < MOST_THREAD_STATES && thread->states[slot] && thread->states[slot] != state)
        slot++;
    if (slot < MOST_THREAD_STATES)
        thread->states[slot] = state;
    thread->thread_id = object_word(reader, state, threads->build->offsets.thread_id);
}

/* Brent's method: `marked` is a node that a cycle would come back to. */
static uint64_t next_node(struct object_reader *reader, uint64_t node, uint32_t offset, size_t steps,
                          uint64_t *marked)
{
    if (powerof2(steps))
        *marked = node;
    uint64_t next = object_word(reader, node, offset);
    return next == *marked ? 0 : next;
}

static void read_lists(struct python_threads *threads)
{
    const struct python_build *build = threads->build;
    const struct python_layout *at = &build->offsets;
    struct object_reader reader;
    object_reader_start(&reader, build, threads->space);
    uint64_t start = clock_now();
    hash_index_free(&threads->table.index);
    threads->table.count = threads->gils.count = 0;

    uint64_t interpreter = object_word(&reader, build->runtime, at->runtime_interpreters), marked = 0;
    for (size_t count = 0, states = 0; interpreter && count < MOST_INTERPRETERS;) {
        threads->main_interpreter = interpreter;
        VECTOR_PUSH(&threads->gils, at->runtime_gil ? build->runtime + at->runtime_gil
                                                    : object_word(&reader, interpreter, at->interpreter_gil));
        uint64_t state = object_word(&reader, interpreter, at->interpreter_threads), marked_state = 0;
        for (; state && states < MOST_STATES;
             state = next_node(&reader, state, at->thread_next, ++states, &marked_state))
            add_state(threads, &reader, state);
        interpreter = next_node(&reader, interpreter, at->interpreter_next, ++count, &marked);
    }
    uint64_t now = clock_now();
    threads->next_read = now + MAX(SHORTEST_PAUSE, MIN(PAUSE_FACTOR * (now - start), SECOND));
}

const struct python_thread *python_threads_find(struct python_threads *threads, pid_t tid)
{
    if (clock_now() >= threads->next_read)
        read_lists(threads);
    return TABLE_FIND(&threads->table, (uint64_t)tid);
}

static struct python_thread copy_of(const struct python_threads *threads, pid_t tid)
{
    const struct python_thread *thread = TABLE_FIND(&threads->table, (uint64_t)tid);
    return thread ? *thread : (struct python_thread){0};
}

bool python_threads_update(struct python_threads *threads, pid_t tid)
{
    struct python_thread before = copy_of(threads, tid);
    read_lists(threads);
    struct python_thread after = copy_of(threads, tid);
    return memcmp(&before, &after, sizeof before) != 0;
}

static uint64_t find_name(struct python_threads *threads, struct object_reader *reader, uint64_t thread_id)
{
    object_reader_start(reader, threads->build, threads->space);
    if (!threads->active) {
        uint64_t modules =
            object_word(reader, threads->main_interpreter, threads->build->offsets.interpreter_modules);
        threads->active = object_attribute(reader, object_item(reader, modules, "threading"), "_active");
    }
    return object_attribute(reader, object_item_by_number(reader, threads->active, thread_id), "_name");
}

const char *python_threads_name(struct python_threads *threads, pid_t tid)
{
    struct object_reader reader;
    const struct python_thread *thread = python_threads_find(threads, tid);
    uint64_t name = thread ? find_name(threads, &reader, thread->thread_id) : 0;
    AUTO_FREE char *text = name ? object_text(&reader, name) : NULL;
    /* Had the name been replaced meanwhile, its memory could hold any other string of the program. */
    return text && find_name(threads, &reader, thread->thread_id) == name ? text_intern(text) : NULL;
}

/* A GIL ends with two pairs of a condition variable and a mutex. */
uint64_t python_threads_gil_at(struct python_threads *threads, uint64_t address)
{
    if (!threads->next_read)
        read_lists(threads);
    VECTOR_FOR_EACH (gil, &threads->gils)
        if (*gil && address - (*gil + threads->build->offsets.gil_condition) <
                        2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)))
            return *gil;
    return 0;
}

pid_t python_threads_gil_holder(struct python_threads *threads, uint64_t gil)
{
    const struct python_layout *at = &threads->build->offsets;
    struct object_reader reader;
    object_reader_start(&reader, threads->build, threads->space);
    if (page_cache_number(&reader.memory, gil + at->gil_locked, sizeof(int)) != 1)
        return 0;
    return tid_of(threads, &reader, object_word(&reader, gil, at->gil_holder));
}

void python_threads_free(struct python_threads *threads)
{
    TABLE_FREE(&threads->table);
    VECTOR_FREE(&threads->gils);
}
