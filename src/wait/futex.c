/* Recognises the pthread object behind a futex wait, from the calling function and the memory around the
 * word. */
#include "futex.h"
#include "library_function.h"
#include "pthread_layout.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <inttypes.h>
#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum { LARGEST_PTHREAD_OBJECT = 64 };

/* The innermost pthread function among the frames; its name differs by library and by debug file. */
static const char *pthread_function(const struct trace *trace)
{
    static const char *const parts[] = {
        "pthread_mutex_",    "pthread_cond_",     "pthread_rwlock_", "pthread_barrier_wait", "pthread_join",
        "pthread_clockjoin", "pthread_timedjoin", "sem_wait",        "sem_timedwait",        "sem_clockwait"};
    const char *name;
    for (uint32_t i = 0; (name = library_function(trace, i)); i++) {
        for (size_t part = 0; part < ARRAY_SIZE(parts); part++)
            if (text_starts_with(name, parts[part]))
                return name;
    }
    return "";
}

void wait_update_owner(struct wait *wait, struct code_map *map, const struct arch *arch,
                       struct thread_finder *finder)
{
    if (!wait->address || (wait->kind != WAIT_MUTEX && wait->kind != WAIT_RWLOCK))
        return;
    struct address_space *space = code_map_space(map);
    pid_t owner = wait->kind == WAIT_MUTEX ? mutex_owner(space, wait->address)
                                           : rwlock_writer(space, arch, wait->address);
    wait->owner = owner ? finder->find(finder, owner) : NULL;
    wait->unseen_owner = wait->owner ? 0 : owner;
}

static const struct thread *joined_thread(const struct futex_wait *futex, const char *function)
{
    bool is_join = strstr(function, "join");
    const struct thread *thread = is_join || !*function ? futex_glibc_thread(futex) : NULL;
    return thread || !is_join ? thread : futex_musl_thread(futex);
}

static bool is_condition_wait(const char *function)
{
    return strstr(function, "_cond_") && strstr(function, "wait");
}

static enum wait_kind kind_by_name(const char *function, const struct futex_wait *futex)
{
    /* A condition variable's waiter ends by taking the mutex again. */
    if (strstr(function, "_mutex_") || (is_condition_wait(function) && futex->operation == FUTEX_WAIT &&
                                        futex->expected == MUTEX_CONTENDED &&
                                        !strstr(function, "timedwait") && !futex_is_old_condition(futex)))
        return WAIT_MUTEX;
    return strstr(function, "_cond_")      ? WAIT_CONDITION
           : strstr(function, "_rwlock_")  ? WAIT_RWLOCK
           : strstr(function, "_barrier_") ? WAIT_BARRIER
           : strstr(function, "sem_")      ? WAIT_SEMAPHORE
           : strstr(function, "join")      ? WAIT_JOIN
                                           : WAIT_FUTEX;
}

/* Rust's locks record no owner. The names are mangled, so this looks for their parts. */
static enum wait_kind runtime_lock_kind(const struct trace *trace)
{
    enum { LOCK_FRAMES = 4 };
    for (uint32_t i = 0; i < MIN(trace->depth, LOCK_FRAMES); i++) {
        const struct site *site = trace->frames[i].site;
        struct symbol symbol;
        if (!site->module->image || !image_find_function(site->module->image, site->address, &symbol))
            continue;
        const char *name = symbol.name;
        bool is_rust = strstr(name, "3std3sys");
        if (is_rust && strstr(name, "5Mutex14lock_contended"))
            return WAIT_MUTEX;
        if (is_rust && strstr(name, "6RwLock") && strstr(name, "_contended"))
            return WAIT_RWLOCK;
        if (is_rust && strstr(name, "7Condvar"))
            return WAIT_CONDITION;
    }
    return WAIT_FUTEX;
}

/* A goroutine that waits for a lock or a channel is on no thread. A thread sleeps only for Go's runtime. */
static bool explain_go_wait(struct wait *wait, const struct trace *trace)
{
    enum { RUNTIME_FRAMES = 7 };
    static const struct {
        const char *functions, *object;
        enum wait_kind kind;
    } waits[] = {
        {"runtime.lock runtime.lock2", "a mutex of Go's runtime", WAIT_LOCK},
        {"runtime.gcstopm runtime.stopTheWorldWithSema", "Go's runtime, which is stopping the world",
         WAIT_RUNTIME},
        {"runtime.stoplockedm", "the goroutine that is locked to it, which is parked", WAIT_RUNTIME},
        {"runtime.sysmon", "the next round of Go's monitor", WAIT_RUNTIME},
        {"runtime.templateThread", "a request for a new thread", WAIT_RUNTIME},
        {"os/signal.signal_recv", "a signal", WAIT_RUNTIME},
        {"runtime.stopm", "a goroutine to run", WAIT_RUNTIME},
    };
    size_t best = ARRAY_SIZE(waits);
    for (uint32_t i = 0; i < MIN(trace->depth, RUNTIME_FRAMES); i++) {
        const struct site *site = trace->frames[i].site;
        struct symbol symbol;
        if (!site->module->image || !image_find_function(site->module->image, site->address, &symbol) ||
            (!i && !text_starts_with(symbol.name, "runtime.futex")))
            break;
        for (size_t row = 0; row < best; row++)
            if (text_lists(waits[row].functions, symbol.name))
                best = row;
    }
    if (best == ARRAY_SIZE(waits))
        return false;
    wait->kind = waits[best].kind;
    wait->object = text_intern(waits[best].object);
    return true;
}

/* The address of the pthread object, or 0 if the futex word's offset in it is not known. */
static uint64_t object_start(enum wait_kind kind, const struct futex_wait *futex, bool is_glibc_mutex)
{
    if (kind == WAIT_MUTEX)
        return is_glibc_mutex || futex->expected == MUTEX_CONTENDED ? futex->address : 0;
    if (kind == WAIT_RWLOCK)
        return futex_rwlock(futex);
    return kind == WAIT_SEMAPHORE || kind == WAIT_FUTEX ? futex->address : 0;
}

static char *name_object(struct code_map *map, uint64_t start, uint64_t word)
{
    uint64_t bias, address = start ? start : word;
    struct module *module = code_map_data_module(map, address, &bias);
    struct symbol variable;
    if (!module || !image_find_variable(module->image, address - bias, &variable))
        return text_format(start ? "%#" PRIx64 : "(futex %#" PRIx64 ")", address);

    const char *name = symbol_display_name(variable.name);
    uint64_t offset = address - bias - variable.address;
    if (start)
        return offset ? text_format("%s+%#" PRIx64, name, offset) : xstrdup(name);
    return variable.size <= LARGEST_PTHREAD_OBJECT ? xstrdup(name) : text_format("in %s", name);
}

void futex_explain(struct wait *wait, struct code_map *map, const struct snapshot *snapshot,
                   const struct trace *trace, struct thread_finder *finder)
{
    const uint64_t *arguments = snapshot->call.arguments;
    struct futex_wait futex = {code_map_space(map),
                               snapshot->arch,
                               finder,
                               .address = arguments[0],
                               .operation = (unsigned)arguments[1] & FUTEX_CMD_MASK,
                               .expected = (uint32_t)arguments[2],
                               .is_shared = !(arguments[1] & FUTEX_PRIVATE_FLAG)};
    const char *function = pthread_function(trace);
    bool inherits_priority = futex.operation == FUTEX_LOCK_PI || futex.operation == FUTEX_LOCK_PI2;
    /* restart_syscall keeps the arguments of its call, which is a futex wait if a pthread function made it.
     */
    if ((strcmp(wait->call, "futex") != 0 && !*function) ||
        (futex.operation != FUTEX_WAIT && futex.operation != FUTEX_WAIT_BITSET && !inherits_priority))
        return;

    bool may_be_mutex = !*function || strstr(function, "_mutex_") || is_condition_wait(function);
    bool is_glibc_mutex = inherits_priority || (may_be_mutex && futex_is_glibc_mutex(&futex, *function));
    wait->call = text_intern("futex");
    wait->timed = arguments[3] != 0;
    wait->kind = is_glibc_mutex ? WAIT_MUTEX : kind_by_name(function, &futex);
    wait->owner = is_glibc_mutex ? NULL : joined_thread(&futex, function);
    if (wait->owner)
        wait->kind = WAIT_JOIN;
    if (!wait->owner && !is_glibc_mutex && wait->kind != WAIT_CONDITION && trace->depth)
        note_unknown_glibc(code_map_profile(map), trace->frames[0].site->module);
    if (wait->kind == WAIT_JOIN || (wait->kind == WAIT_FUTEX && explain_go_wait(wait, trace)))
        return;

    enum wait_kind runtime_kind = wait->kind == WAIT_FUTEX ? runtime_lock_kind(trace) : WAIT_FUTEX;
    if (runtime_kind == WAIT_FUTEX)
        wait->address = object_start(wait->kind, &futex, is_glibc_mutex);
    else
        wait->kind = runtime_kind;
    AUTO_FREE char *object = name_object(map, wait->address, futex.address);
    wait->object = text_intern(object);
    if (!wait->address && text_starts_with(function, "pthread_mutex_timedlock") &&
        futex_is_musl_mutex_with_owner(&futex))
        wait->address = futex.address;
    wait_update_owner(wait, map, snapshot->arch, finder);
}
