/* Reads the descriptors that a call on several was given. */
#include "watched.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <limits.h>

enum { MOST_WATCHED = 1 << 16 };

static void add_polled(watched_list *watched, struct address_space *space, uint64_t address, uint32_t count)
{
    if (count > MOST_WATCHED)
        return;
    AUTO_FREE struct pollfd *polled = xmalloc(count * sizeof *polled);
    if (address_space_read(space, address, polled, count * sizeof *polled))
        for (uint32_t i = 0; i < count; i++)
            if (polled[i].fd >= 0)
                VECTOR_PUSH(watched, polled[i]);
}

static void add_selected(watched_list *watched, struct address_space *space, const uint64_t *arguments)
{
    uint32_t count = MIN((uint32_t)arguments[0], MOST_WATCHED), size = howmany(count, CHAR_BIT);
    AUTO_FREE uint8_t *readable = xcalloc(2, size);
    uint8_t *writable = readable + size;
    address_space_read(space, arguments[1], readable, size);
    address_space_read(space, arguments[2], writable, size);
    for (uint32_t fd = 0; fd < count; fd++) {
        short events = (short)((isset(readable, fd) ? POLLIN : 0) | (isset(writable, fd) ? POLLOUT : 0));
        if (events)
            VECTOR_PUSH(watched, (struct pollfd){(int)fd, events});
    }
}

watched_list watched_in_memory(struct address_space *space, const struct system_call *call,
                               enum syscall_object object)
{
    watched_list watched = {0};
    if (object == ON_POLL_ARRAY)
        add_polled(&watched, space, call->arguments[0], (uint32_t)call->arguments[1]);
    else if (object == ON_DESCRIPTOR_SETS)
        add_selected(&watched, space, call->arguments);
    return watched;
}

/* "tfd:        5 events:       19 data: ..." */
watched_list watched_by_epoll(const char *info)
{
    enum { EDGE_TRIGGERED_BIT = 31 };
    watched_list watched = {0};
    for (const char *line = info; line && (line = strstr(line, "\ntfd:")); line++) {
        char *rest;
        int fd = (int)strtol(line + strlen("\ntfd:"), &rest, 10);
        rest = strchr(rest, ':');
        unsigned long events = rest ? strtoul(rest + 1, NULL, 16) : 0;
        /* An edge-triggered descriptor can be ready while the call sleeps. */
        VECTOR_PUSH(&watched, (struct pollfd){fd, (short)(events >> EDGE_TRIGGERED_BIT ? 0 : events)});
    }
    return watched;
}

struct spliced spliced_descriptors(const char *name, const struct system_call *call)
{
    int first = (int)call->arguments[0], second = (int)call->arguments[1];
    return text_lists("sendfile sendfile64", name) ? (struct spliced){second, first}
           : text_lists("splice", name)            ? (struct spliced){first, (int)call->arguments[2]}
           : text_lists("tee", name)               ? (struct spliced){first, second}
           : text_lists("vmsplice", name)          ? (struct spliced){first, first}
                                                   : (struct spliced){-1, -1};
}
