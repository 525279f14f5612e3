/* Why the kernel would not let us read a process. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/os/procfs.h"

/* The inputs of the kernel's ptrace access check. */
struct access_facts {
    bool exists, is_kernel_thread, is_zombie;
    bool is_dumpable;
    uid_t owner, own_uid;
    bool may_trace_all; /* CAP_SYS_PTRACE */
    int yama_scope;     /* 0 without Yama */
    bool is_filtered;   /* hstack runs under seccomp */
};

/* The cause and the way out, in a new string. */
char *permission_explain(const struct access_facts *facts);

/* "cannot read process 812 (nginx): it belongs to www-data. Run with sudo." */
struct error *permission_error(struct task_id task);
