/* The command that follows `--`. */
#pragma once

#include "hstack/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum { EXIT_BY_SIGNAL = 128 }; /* plus the number of the signal, as in the shell */

struct command {
    char **arguments;
    pid_t pid;               /* 0 if there is none */
    int start_socket;        /* a byte lets the child exec; an errno comes back if that fails */
    bool is_read_by_sibling; /* set it before command_prepare */
};

/* Forks. The child waits, so that counters can be attached to it first. */
struct error *command_prepare(struct command *command, char **arguments);

/* Lets the child exec. If that fails, the error says why, and the child exits with 126 or 127 as in the
 * shell. */
struct error *command_start(struct command *command);

/* Waits for the command, and returns its status as the shell would. One that was never started exits at once.
 * If only hstack got a signal, the command is left running. */
int command_wait(struct command *command);
