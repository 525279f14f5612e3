/* Describes a wait in words. */
#include "hstack/base/cleanup.h"
#include "hstack/model/profile.h"

static char *describe_object(const struct wait *wait)
{
    static const char *const phrases[WAIT_KIND_COUNT] = {
        [WAIT_MUTEX] = "for mutex",
        [WAIT_RWLOCK] = "for rwlock",
        [WAIT_CONDITION] = "on condition variable",
        [WAIT_SEMAPHORE] = "on semaphore",
        [WAIT_BARRIER] = "at barrier",
        [WAIT_FUTEX] = "on futex",
        [WAIT_LOCK] = "for",
        [WAIT_RUNTIME] = "for",
    };
    const char *call = wait->call ? wait->call : "an unknown system call";
    const char *object = wait->object ? wait->object : "??";
    switch (wait->kind) {
    case WAIT_CALL:
        return text_format("in %s", call);
    case WAIT_DESCRIPTOR:
        return text_format("in %s on %s", call, object);
    case WAIT_JOIN:
        return xstrdup(wait->owner ? "to join thread" : "to join a thread");
    case WAIT_STOPPED:
        return xstrdup("to be continued: it is stopped");
    case WAIT_KERNEL:
        return xstrdup("in the kernel, outside any system call");
    default:
        return text_format("%s %s", phrases[wait->kind], object);
    }
}

char *wait_describe(const struct wait *wait)
{
    AUTO_FREE char *object = describe_object(wait);
    if (wait->unseen_owner && wait->peers)
        return text_format("%s, held by %d \"%s\"", object, wait->peers->items[0].tid,
                           wait->peers->items[0].name ?: "??");
    if (wait->unseen_owner)
        return text_format("%s, held by thread %d, which has ended or is not shown", object,
                           wait->unseen_owner);
    if (!wait->owner)
        return TAKE(object);
    AUTO_FREE char *owner = thread_title(wait->owner);
    return text_format("%s%s %s", object, wait->kind == WAIT_JOIN ? "" : ", held by", owner);
}
