/* The descriptors that poll, select or epoll_wait watches, and the two of splice and its like. */
#pragma once

#include "hstack/base/vector.h"
#include "hstack/model/address_space.h"
#include "hstack/model/snapshot.h"
#include "hstack/os/syscall_table.h"

#include <poll.h>

typedef VECTOR(struct pollfd) watched_list;

/* From the arguments of poll or select. Empty if they cannot be read. The caller frees the vector. */
watched_list watched_in_memory(struct address_space *space, const struct system_call *call,
                               enum syscall_object object);

/* From the fdinfo of an epoll descriptor, which may be NULL. */
watched_list watched_by_epoll(const char *info);

struct spliced {
    int input, output;
};

/* Of splice, tee, vmsplice or sendfile; -1 for any other call. */
struct spliced spliced_descriptors(const char *name, const struct system_call *call);
