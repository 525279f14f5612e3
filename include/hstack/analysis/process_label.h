/* The names under which the terminal views show processes. They can hold a command line, and so secrets: they
 * are not for recordings, pages or exports. */
#pragma once

#include "hstack/model/profile.h"

/* Interned and unescaped: its title or command line, if that tells it from another process of its name; else
 * that name. */
const char *process_label(const struct profile *profile, const struct process *process);

/* For a column: without the "name: " that begins many titles, and with only the end of a long one. */
const char *process_brief_label(const struct profile *profile, const struct process *process);

/* Its process's label, unless the thread has a name of its own. */
const char *thread_label(const struct profile *profile, const struct thread *thread);
