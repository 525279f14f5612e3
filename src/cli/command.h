/* The program behind `--`. */
#pragma once

#include "hstack/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum { EXIT_BY_SIGNAL = 128 }; /* plus the number of the signal, as in the shell */

struct command {
    char **arguments;
    pid_t pid; /* 0 if there is none */
    int gate;  /* a byte opens it; an errno comes back if exec fails */
};

/* Forks. The child waits, so that counters can be attached to it first. */
struct error *command_prepare(struct command *command, char **arguments);

/* Lets it exec. If it cannot, the error says why, and it ends with the shell's 126 or 127. */
struct error *command_start(struct command *command);

/* Waits for its end; one that was never started ends at once. Gives its status as the shell would. If hstack
 * alone is told to end, the command is left running. */
int command_wait(struct command *command);
