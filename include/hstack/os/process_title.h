/* What /proc/PID/cmdline says of a process: its arguments, or the title that it wrote over them. */
#pragma once

#include "hstack/model/profile.h"

/* Sets the process's title and command line. Leaves them alone if it has gone. */
void process_title_read(struct process *process);

/* The same from the file's content, which a NUL follows. */
void process_title_parse(struct process *process, const char *content, size_t size);
