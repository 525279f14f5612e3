/* Names the system call that a thread waits in, and the descriptors or the path that it waits on. */
#include "futex.h"
#include "library_function.h"
#include "watched.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/syscall_table.h"

#include <limits.h>

enum { DESCRIPTORS_SHOWN = 3 };

struct descriptor_list {
    int shown[DESCRIPTORS_SHOWN];
    size_t count;
};

static void add_descriptor(struct descriptor_list *descriptors, int fd)
{
    if (fd >= 0 && descriptors->count++ < DESCRIPTORS_SHOWN)
        descriptors->shown[descriptors->count - 1] = fd;
}

static struct descriptor_list descriptors_of(struct address_space *space, const struct snapshot *snapshot,
                                             const char *call, enum syscall_object object)
{
    const uint64_t *arguments = snapshot->call.arguments;
    struct descriptor_list descriptors = {0};
    uint32_t first;
    if (arch_is_socketcall(snapshot->arch, &snapshot->call)) {
        if (address_space_read(space, arguments[1], &first, sizeof first))
            add_descriptor(&descriptors, (int)first);
    } else if (object == ON_DESCRIPTOR) {
        add_descriptor(&descriptors, (int)arguments[0]);
        if (text_lists("splice tee", call))
            add_descriptor(&descriptors, spliced_descriptors(call, &snapshot->call).output);
    } else {
        watched_list watched = watched_in_memory(space, &snapshot->call, object);
        VECTOR_FOR_EACH (item, &watched)
            add_descriptor(&descriptors, item->fd);
        VECTOR_FREE(&watched);
    }
    return descriptors;
}

static char *name_descriptors(struct address_space *space, const struct descriptor_list *descriptors)
{
    char *text = xstrdup("");
    for (size_t i = 0; i < MIN(descriptors->count, DESCRIPTORS_SHOWN); i++) {
        int fd = descriptors->shown[i];
        AUTO_FREE char *what =
            space->operations->describe_descriptor ? space->operations->describe_descriptor(space, fd) : NULL;
        AUTO_FREE char *before = text;
        text = text_format(what ? "%s%sfd %d (%s)" : "%s%sfd %d", before, i ? ", " : "", fd, what);
    }
    if (descriptors->count <= DESCRIPTORS_SHOWN)
        return text;
    AUTO_FREE char *shown = text;
    return text_format("%s and %zu more", shown, descriptors->count - DESCRIPTORS_SHOWN);
}

/* An open waits for a FIFO's other end, or for a file server. */
static char *name_opened_path(struct address_space *space, const struct snapshot *snapshot,
                              enum syscall_object object)
{
    char path[PATH_MAX] = "";
    if ((object != ON_PATH && object != ON_PATH_AT) || !space->operations->read)
        return NULL;
    space->operations->read(space, snapshot->call.arguments[object == ON_PATH_AT], path, sizeof path - 1);
    return *path ? xstrdup(path) : NULL;
}

/* After a stop, a sleep with a timeout goes on as restart_syscall, with its arguments still in place. The C
 * library's function tells which call that was. NULL if it does not. */
static const char *restarted_call(const struct trace *trace)
{
    static const char *const calls[] = {"poll", "clock_nanosleep", "nanosleep"};
    const char *function;
    for (uint32_t i = 0; (function = library_function(trace, i)); i++) {
        for (size_t call = 0; call < ARRAY_SIZE(calls); call++)
            if (strcspn(function, "@") == strlen(calls[call]) && text_starts_with(function, calls[call]))
                return calls[call];
        /* glibc 2.41 and musl make cancellable calls through helpers, which may have no symbol. */
        if (*function && !strstr(function, "syscall_c"))
            break;
    }
    return NULL;
}

struct wait wait_explain(struct code_map *map, const struct snapshot *snapshot, const struct trace *trace,
                         struct thread_finder *finder)
{
    const char *call = arch_call_name(snapshot->arch, &snapshot->call);
    if (text_lists("restart_syscall", call))
        call = restarted_call(trace) ?: call;
    struct wait wait = {.kind = WAIT_CALL, .call = text_intern(call)};
    if (!call)
        return wait;
    const struct syscall_row *row = syscall_table_find_name(call);
    enum syscall_object object = row ? row->object : ON_NOTHING;
    if (object == ON_FUTEX) {
        futex_explain(&wait, map, snapshot, trace, finder);
        return wait;
    }

    struct address_space *space = code_map_space(map);
    struct descriptor_list descriptors = descriptors_of(space, snapshot, call, object);
    AUTO_FREE char *name =
        descriptors.count ? name_descriptors(space, &descriptors) : name_opened_path(space, snapshot, object);
    if (name) {
        wait.kind = WAIT_DESCRIPTOR;
        wait.object = text_intern(name);
    }
    return wait;
}
