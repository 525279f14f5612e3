/* Recognises the pthread object behind a futex wait, from the calling function and the memory around the
 * word. */
#include "futex.h"
#include "library_function.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/symbolize/debug_info.h"
#include "hstack/symbolize/resolve.h"

#include <inttypes.h>
#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

/* Fields of glibc's pthread_mutex_t and pthread_rwlock_t, as indexes of 32-bit words. */
enum { MUTEX_LOCK = 0, MUTEX_COUNT = 1, MUTEX_OWNER = 2, MUTEX_WORDS = 5, MUTEX_CONTENDED = 2 };
enum { RWLOCK_READERS = 0, RWLOCK_PHASE = 2, RWLOCK_WRITERS = 3, RWLOCK_WORDS = 8, RWLOCK_WRITE_HELD = 3 };

enum { LARGEST_PTHREAD_OBJECT = 64, LARGEST_TID = 1 << 22 };

struct futex_wait {
    uint64_t address;
    unsigned operation;
    uint32_t expected;
};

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

/* These give 0 if the lock is free, or names no owner. */
static pid_t mutex_owner(struct code_map *map, uint64_t address)
{
    uint32_t words[MUTEX_WORDS];
    if (!address_space_read(code_map_space(map), address, words, sizeof words))
        return 0;
    /* Robust and priority-inheriting mutexes keep the owner in the lock word. So do musl's. */
    uint32_t lock = words[MUTEX_LOCK],
             owner = lock & FUTEX_WAITERS ? lock & FUTEX_TID_MASK : words[MUTEX_OWNER];
    bool is_held = lock == 1 || lock == MUTEX_CONTENDED || (lock & FUTEX_TID_MASK) == owner;
    return is_held && owner <= LARGEST_TID ? (pid_t)owner : 0;
}

static pid_t rwlock_writer(struct code_map *map, const struct arch *arch, uint64_t address)
{
    uint32_t words[RWLOCK_WORDS];
    if (!address_space_read(code_map_space(map), address, words, sizeof words) ||
        (words[RWLOCK_READERS] & RWLOCK_WRITE_HELD) != RWLOCK_WRITE_HELD)
        return 0;
    uint32_t writer = words[arch->word_size == 8 ? 6 : 7];
    return writer <= LARGEST_TID ? (pid_t)writer : 0;
}

void wait_update_owner(struct wait *wait, struct code_map *map, const struct arch *arch,
                       struct thread_finder *finder)
{
    if (!wait->address || (wait->kind != WAIT_MUTEX && wait->kind != WAIT_RWLOCK))
        return;
    pid_t owner =
        wait->kind == WAIT_MUTEX ? mutex_owner(map, wait->address) : rwlock_writer(map, arch, wait->address);
    wait->owner = owner ? finder->find(finder, owner) : NULL;
    wait->unseen_owner = wait->owner ? 0 : owner;
}

/* Without names, as in a stripped static program, every field must look like a held mutex's. */
static bool looks_like_mutex(struct code_map *map, const struct arch *arch, const struct futex_wait *futex,
                             bool is_named, struct thread_finder *finder)
{
    enum { KIND_BITS = 0x3ff, MOST_USERS = 1 << 20 };
    uint32_t words[MUTEX_WORDS];
    if (!address_space_read(code_map_space(map), futex->address, words, sizeof words) ||
        words[MUTEX_LOCK] != futex->expected)
        return false;
    uint32_t users = words[arch->word_size == 8 ? 3 : 4], kind = words[arch->word_size == 8 ? 4 : 3];
    pid_t owner = mutex_owner(map, futex->address);
    return (futex->expected == MUTEX_CONTENDED || futex->expected & FUTEX_WAITERS) && users >= 1 &&
           users < MOST_USERS && kind <= KIND_BITS && owner && (uint32_t)owner == words[MUTEX_OWNER] &&
           (is_named || finder->find(finder, owner));
}

/* musl's mutex has its type before the lock word, which holds an id unless the type is the default. */
static bool is_musl_mutex_with_owner(struct code_map *map, const struct futex_wait *futex,
                                     const char *function)
{
    enum { TYPE_BITS = 15, IS_SHARED = 128 };
    uint32_t type;
    return text_starts_with(function, "pthread_mutex_timedlock") && futex->expected & FUTEX_WAITERS &&
           address_space_read(code_map_space(map), futex->address - sizeof type, &type, sizeof type) &&
           type & TYPE_BITS && !(type & ~(TYPE_BITS | IS_SHARED));
}

/* The kernel clears the word that holds a thread's id when the thread ends; joiners wait on that word. */
static const struct thread *joined_thread(const struct snapshot *snapshot, const struct trace *trace,
                                          const struct futex_wait *futex, const char *function,
                                          struct thread_finder *finder)
{
    bool is_shared = !(snapshot->call.arguments[1] & FUTEX_PRIVATE_FLAG);
    bool is_in_library = trace->depth >= 2 && trace->frames[1].site->module->is_system;
    bool may_join =
        strstr(function, "join") || (!*function && is_in_library && futex->expected > MUTEX_CONTENDED);
    return is_shared && may_join ? finder->find(finder, (pid_t)futex->expected) : NULL;
}

static bool is_condition_wait(const char *function)
{
    return strstr(function, "_cond_") && strstr(function, "wait");
}

static enum wait_kind kind_by_name(const char *function, const struct futex_wait *futex)
{
    /* A condition variable's waiter ends by taking the mutex again. */
    if (strstr(function, "_mutex_") || (is_condition_wait(function) && futex->operation == FUTEX_WAIT &&
                                        futex->expected == MUTEX_CONTENDED && !strstr(function, "timedwait")))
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

/* The address of the pthread object, or 0 if the futex word's offset in it is not known. */
static uint64_t object_start(enum wait_kind kind, const struct futex_wait *futex, const char *function,
                             bool is_glibc_mutex)
{
    enum { PHASE_HAS_WAITERS = 2, TAKEN_AND_HAS_WAITERS = 3 };
    if (kind == WAIT_MUTEX)
        return is_glibc_mutex || futex->expected == MUTEX_CONTENDED ? futex->address : 0;
    if (kind == WAIT_RWLOCK &&
        (futex->expected == PHASE_HAS_WAITERS || futex->expected == TAKEN_AND_HAS_WAITERS)) {
        bool behind_writer = strstr(function, "wrlock") && futex->expected == TAKEN_AND_HAS_WAITERS;
        return futex->address - sizeof(uint32_t) * (behind_writer ? RWLOCK_WRITERS : RWLOCK_PHASE);
    }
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
    struct futex_wait futex = {arguments[0], (unsigned)arguments[1] & FUTEX_CMD_MASK, (uint32_t)arguments[2]};
    const char *function = pthread_function(trace);
    bool inherits_priority = futex.operation == FUTEX_LOCK_PI || futex.operation == FUTEX_LOCK_PI2;
    /* restart_syscall keeps the arguments of its call, which is a futex wait if a pthread function made it.
     */
    if ((strcmp(wait->call, "futex") != 0 && !*function) ||
        (futex.operation != FUTEX_WAIT && futex.operation != FUTEX_WAIT_BITSET && !inherits_priority))
        return;

    bool may_be_mutex = !*function || strstr(function, "_mutex_") || is_condition_wait(function);
    bool is_glibc_mutex = inherits_priority ||
                          (may_be_mutex && looks_like_mutex(map, snapshot->arch, &futex, *function, finder));
    wait->call = text_intern("futex");
    wait->timed = arguments[3] != 0;
    wait->kind = is_glibc_mutex ? WAIT_MUTEX : kind_by_name(function, &futex);
    wait->owner = is_glibc_mutex ? NULL : joined_thread(snapshot, trace, &futex, function, finder);
    if (wait->owner)
        wait->kind = WAIT_JOIN;
    if (wait->kind == WAIT_JOIN)
        return;

    enum wait_kind runtime_kind = wait->kind == WAIT_FUTEX ? runtime_lock_kind(trace) : WAIT_FUTEX;
    if (runtime_kind == WAIT_FUTEX)
        wait->address = object_start(wait->kind, &futex, function, is_glibc_mutex);
    else
        wait->kind = runtime_kind;
    AUTO_FREE char *object = name_object(map, wait->address, futex.address);
    wait->object = text_intern(object);
    if (!wait->address && is_musl_mutex_with_owner(map, &futex, function))
        wait->address = futex.address;
    wait_update_owner(wait, map, snapshot->arch, finder);
}
