/* What lies behind a process's file descriptors. */
#pragma once

#include "hstack/os/procfs.h"

/* In a new string such as "/var/log/app.log", "pipe 4711" or "tcp 10.0.0.1:80 to 10.0.0.2:5120"; or NULL. */
char *descriptor_describe(struct task_id task, int fd);
