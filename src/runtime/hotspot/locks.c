/* Finds the lock that a Java thread waits for, and its owner. Only the names of classes are read. */
#include "locks.h"

#include "hstack/base/cleanup.h"

#include <inttypes.h>

/* Bits of Thread.threadStatus, as JVMTI defines them. */
enum { STATUS_TIMED = 0x20, STATUS_IN_OBJECT_WAIT = 0x100, STATUS_PARKED = 0x200, STATUS_BLOCKED = 0x400 };

struct java_wait {
    enum wait_kind kind; /* WAIT_CALL if it is none of Java's */
    bool is_timed;
    uint64_t address, owner;
    const char *object;
};

static uint32_t read_status(struct java_heap *heap, uint64_t object)
{
    uint64_t holder = java_field(heap, object, "java/lang/Thread", "holder");
    uint64_t field = holder ? java_field(heap, java_reference(heap, holder), "java/lang/Thread$FieldHolder",
                                         "threadStatus")
                            : java_field(heap, object, "java/lang/Thread", "threadStatus");
    return field ? (uint32_t)java_number(heap, field, sizeof(uint32_t)) : 0;
}

static uint64_t monitor_object(const struct java_threads *threads, uint64_t monitor)
{
    const struct jvm *jvm = threads->jvm;
    return java_root(&threads->heap, JVM_READ(jvm, monitor, monitor_object), jvm->layout.version >= 16);
}

static bool lock_stack_holds(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
    uint64_t entries[8], stack = thread + jvm->layout.thread_lock_stack.offset;
    uint64_t start = stack + jvm->layout.lock_stack_base.offset;
    uint64_t size = thread + JVM_READ(jvm, stack, lock_stack_top) - start;
    if (!size || size > sizeof entries || !address_space_read(jvm->space, start, entries, size))
        return false;
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i] == object)
            return true;
    return false;
}

/* The owner field holds a thread or a place in its stack; from Java 24, a thread's id. It is "anonymous" if
 * the owner took the lock before it had a monitor. */
static uint64_t monitor_owner(struct java_threads *threads, uint64_t monitor, uint64_t object)
{
    enum { ANONYMOUS = 1, BEING_DEFLATED = 2 };
    const struct jvm *jvm = threads->jvm;
    uint64_t owner = JVM_READ(jvm, monitor, monitor_owner),
             locker = JVM_READ(jvm, monitor, monitor_stack_locker);
    if (!owner || owner == BEING_DEFLATED || (owner == ANONYMOUS && !locker && !object))
        return 0;
    if (owner == ANONYMOUS && locker)
        return java_thread_by_stack(threads, locker);
    if (owner != ANONYMOUS && !jvm->layout.thread_owner_id.size)
        return java_thread_tid(threads, owner) ? owner : java_thread_by_stack(threads, owner);

    /* The many waiters of one lock ask in turn, so the latest answer is tried first. */
    java_threads_list(threads);
    for (size_t i = 0, count = threads->rows.count; i < count; i++) {
        size_t row = (threads->latest_owner + i) % count;
        uint64_t thread = threads->rows.items[row].thread;
        if (owner == ANONYMOUS ? lock_stack_holds(jvm, thread, object)
                               : JVM_READ(jvm, thread, thread_owner_id) == owner) {
            threads->latest_owner = row;
            return thread;
        }
    }
    return 0;
}

/* "monitor 0x7f2c4c003a00 (com.shop.Cart)", or "(class com.shop.Cart)" for a static method's. */
static const char *name_monitor(struct java_threads *threads, uint64_t monitor, uint64_t object)
{
    const struct jvm *jvm = threads->jvm;
    AUTO_FREE char *class = object ? java_class_name(jvm, java_class_of(&threads->heap, object)) : NULL;
    AUTO_FREE char *mirrored =
        class && strcmp(class, "java/lang/Class") == 0
            ? java_class_name(jvm, jvm_word(jvm, object + JVM_READ(jvm, 0, mirror_class_offset)))
            : NULL;
    if (class)
        java_name_for_display(mirrored ?: class);
    AUTO_FREE char *text = text_format(class ? "monitor 0x%" PRIx64 " (%s%s)" : "monitor 0x%" PRIx64, monitor,
                                       mirrored ? "class " : "", mirrored ?: class);
    return text_intern(text);
}

/* "ReentrantLock 0xc5a1e2f8" for a ReentrantLock$NonfairSync. */
static const char *name_blocker(struct java_threads *threads, uint64_t blocker)
{
    AUTO_FREE char *class = java_class_name(threads->jvm, java_class_of(&threads->heap, blocker));
    if (!class)
        return NULL;
    char *name = class + (lbasename(class) - class), *inner = strrchr(name, '$');
    java_name_for_display(name);
    if (inner && text_ends_with(inner, "Sync"))
        *inner = '\0';
    else if (inner && inner[1] >= 'A' && inner[1] <= 'Z')
        name = inner + 1;
    AUTO_FREE char *text = text_format("%s 0x%" PRIx64, name, blocker);
    return text_intern(text);
}

static struct java_wait read_park(struct java_threads *threads, uint64_t self, uint32_t status)
{
    struct java_heap *heap = &threads->heap;
    uint64_t blocker = java_reference(heap, java_field(heap, self, "java/lang/Thread", "parkBlocker"));
    const char *name = blocker ? name_blocker(threads, blocker) : NULL;
    if (!name)
        return (struct java_wait){WAIT_CALL};
    uint64_t field = java_field(heap, blocker, "java/util/concurrent/locks/AbstractOwnableSynchronizer",
                                "exclusiveOwnerThread");
    uint64_t owner = field ? java_reference(heap, field) : 0;
    return (struct java_wait){owner || strstr(name, "Lock ") ? WAIT_LOCK : WAIT_CONDITION,
                              status & STATUS_TIMED, blocker, java_thread_of_object(threads, owner), name};
}

/* Without `reads_heap`, it finds only the monitors that threads try to enter. */
static struct java_wait read_wait(struct java_threads *threads, uint64_t thread, bool reads_heap)
{
    const struct jvm *jvm = threads->jvm;
    uint64_t self = reads_heap ? java_thread_object(threads, thread) : 0;
    uint32_t status = read_status(&threads->heap, self);
    uint64_t entering = JVM_READ(jvm, thread, thread_entering),
             monitor = entering ?: JVM_READ(jvm, thread, thread_waiting);
    uint64_t object = monitor && reads_heap ? monitor_object(threads, monitor) : 0;

    /* A thread that was notified needs the monitor back. A timeout here only makes the VM look again. */
    if (entering || (monitor && status & STATUS_BLOCKED))
        return (struct java_wait){WAIT_LOCK, false, monitor, monitor_owner(threads, monitor, object),
                                  name_monitor(threads, monitor, object)};
    if (monitor && status & STATUS_IN_OBJECT_WAIT) {
        uint64_t joined = java_thread_of_object(threads, object);
        /* Some threads wait on their own Thread. */
        joined = joined == thread ? 0 : joined;
        return (struct java_wait){joined ? WAIT_JOIN : WAIT_CONDITION, status & STATUS_TIMED, monitor, joined,
                                  name_monitor(threads, monitor, object)};
    }
    return status & STATUS_PARKED ? read_park(threads, self, status) : (struct java_wait){WAIT_CALL};
}

bool java_explain_wait(struct java_threads *threads, uint64_t thread, struct wait *wait, pid_t *owner)
{
    uint64_t epoch = java_heap_epoch(&threads->heap);
    struct java_wait found = read_wait(threads, thread, epoch);
    if (epoch && found.kind != WAIT_CALL && java_heap_epoch(&threads->heap) != epoch)
        found = read_wait(threads, thread, false);
    /* Of a stopped thread, only a lock says more than that it is stopped. */
    if (found.kind == WAIT_CALL || (wait->kind == WAIT_STOPPED && found.kind != WAIT_LOCK))
        return false;
    wait->kind = found.kind;
    wait->timed = found.is_timed;
    wait->address = found.address;
    wait->object = found.object;
    /* A thread that has just got the lock still names it as the one that it waits for. */
    *owner = found.owner && found.owner != thread ? java_thread_tid(threads, found.owner) : 0;
    return true;
}
